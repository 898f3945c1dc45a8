package icmp

import (
	"cmp"
	"container/list"
	"errors"
	"math"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
)

const (
	// burst is how many requests may wait for the kernel. A loop reads at least
	// as many replies in a turn, so that they do not pile up in the socket.
	burst = 32
	// bufferSize is asked of the kernel in each direction, which may give less.
	// A request to a neighbour that is down takes up room for some seconds.
	bufferSize = 4 << 20
	// dropsLife is how long a count of the socket's drops serves the probes that start.
	dropsLife = 100 * time.Millisecond
	// idleLife is how long a socket is kept without a probe, at least.
	idleLife = 5 * time.Minute
)

// socketOptions are what probes must have in common to share a socket.
type socketOptions struct {
	v6, dontFragment bool
	ttl              int
	source           netip.Addr
}

// sockets are those of one loop.
type sockets map[socketOptions]*socket

// A socket sends the requests of many probes, and hands each its replies.
type socket struct {
	loop *axle.Loop
	port *port.Port

	pings    []*ping
	awaited  map[requestKey]request
	sequence uint16
	token    uint64

	line    list.List // the pings that wait for the next batch
	queued  int       // requests in the present batch
	batches uint64    // that have gone to the kernel

	drops     int
	dropsRead time.Time
	heard     time.Time // when a reply was last taken

	idle   axle.Timer
	forget func()
	used   bool // since idle last ran
	closed bool
}

type requestKey struct {
	address  [16]byte
	sequence uint16
}

// A request is one of a ping's.
type request struct {
	ping  *ping
	index int
}

func (all sockets) get(loop *axle.Loop, o socketOptions) (*socket, error) {
	s := all[o]
	if s == nil {
		var err error
		if s, err = openSocket(loop, o, func() { delete(all, o) }); err != nil {
			return nil, err
		}
		all[o] = s
	}
	s.used = true
	return s, nil
}

// openSocket calls forget once the socket is of no more use.
func openSocket(loop *axle.Loop, o socketOptions, forget func()) (*socket, error) {
	token := loop.Rand().Uint64()
	s := &socket{loop: loop, awaited: map[requestKey]request{}, token: token, sequence: uint16(token >> 48)}
	network, source := "icmp4", ""
	if o.v6 {
		network = "icmp6"
	}
	if o.source.IsValid() {
		source = o.source.String()
	}
	var err error
	s.port, err = port.Listen(loop, network, source, s.handle, port.Options{
		TTL: o.ttl, WriteTimeout: port.Forever, OnUnsent: s.unsent,
		Control: func(_, _ string, c syscall.RawConn) error {
			var refusal error
			err := c.Control(func(fd uintptr) { refusal = tune(fd, o) })
			return cmp.Or(err, refusal)
		},
	})
	if errors.Is(err, os.ErrPermission) {
		return nil, errForbidden
	} else if err != nil {
		return nil, err
	}
	s.forget, s.idle = forget, loop.Every(idleLife, s.closeIfIdle)
	return s, s.port.SetReceiving(true)
}

func (s *socket) closeIfIdle() {
	if !s.used && len(s.pings) == 0 {
		s.retire()
		s.port.Abort()
	}
	s.used = false
}

func (s *socket) retire() {
	if !s.closed {
		s.closed = true
		s.idle.Cancel()
		s.forget()
	}
}

func (s *socket) handle(e port.Event) bool {
	switch e.Kind {
	case port.Read:
		s.received(s.port.Data(), e.From.Addr(), e.TTL)
	case port.Wrote:
		s.batches, s.queued = s.batches+1, 0
		s.admit()
	case port.Close, port.Failed:
		s.retire()
		for _, p := range slices.Clone(s.pings) {
			p.Stop(cmp.Or(e.Err, axle.ErrClosed))
		}
	case port.Lookup, port.Connect, port.Accept, port.EOF:
	}
	return false
}

// submit sends the next request of p, once there is room.
func (s *socket) submit(p *ping) {
	if s.queued == burst {
		p.inLine = s.line.PushBack(p)
	} else if err := s.send(p); err != nil {
		p.Stop(err)
	}
}

// admit lets the pings that have waited longest into a new batch.
func (s *socket) admit() {
	for s.line.Len() > 0 && s.queued < burst {
		p, _ := s.line.Remove(s.line.Front()).(*ping)
		p.inLine = nil
		p.proceed()
	}
}

func (s *socket) send(p *ping) error {
	key := requestKey{address: p.to.As16()}
	for taken, tried := true, 0; taken; tried++ {
		if tried > math.MaxUint16 {
			return errCrowded
		}
		s.sequence++
		key.sequence = s.sequence
		_, taken = s.awaited[key]
	}
	if _, err := s.port.WriteToAddrPort(p.echo.fill(key.sequence, p.token), netip.AddrPortFrom(p.to, 0)); err != nil {
		return err
	}
	s.queued++
	s.awaited[key] = request{p, len(p.packets)}
	p.sent(key.sequence, s.loop.Now(), s.batches)
	return nil
}

var errCrowded = errors.New("too many requests to this address await a reply")

func (s *socket) received(message []byte, from netip.Addr, ttl int) {
	if len(message) < payloadAt {
		return
	}
	key := requestKey{from.As16(), sequenceOf(message)}
	if r, ok := s.awaited[key]; ok && r.ping.echo.isAnsweredBy(message, r.ping.token) {
		delete(s.awaited, key)
		s.heard = s.loop.Now()
		r.ping.answered(r.index, s.heard, ttl)
	}
}

func (s *socket) unsent(message []byte, to netip.AddrPort, err error) {
	key := requestKey{to.Addr().As16(), sequenceOf(message)}
	if r, ok := s.awaited[key]; ok {
		delete(s.awaited, key)
		r.ping.refused(r.index, err)
	}
}

// adopt makes p one of the socket's pings, until it is abandoned.
func (s *socket) adopt(p *ping) {
	s.token++
	p.socket, p.token, p.place = s, s.token, len(s.pings)
	s.pings = append(s.pings, p)
}

// abandon stops waiting for the replies that p lacks.
func (s *socket) abandon(p *ping) {
	last := len(s.pings) - 1
	s.pings[p.place], s.pings[last].place = s.pings[last], p.place
	s.pings = slices.Delete(s.pings, last, last+1)
	if p.inLine != nil {
		s.line.Remove(p.inLine)
	}
	for _, packet := range p.packets {
		if packet.state == awaited {
			delete(s.awaited, requestKey{p.to.As16(), packet.sequence})
		}
	}
}

// dropped returns how many messages the socket had no room for, by a count no older than age.
func (s *socket) dropped(now time.Time, age time.Duration) int {
	if now.Sub(s.dropsRead) >= age {
		s.drops, s.dropsRead = s.port.Dropped(), now
	}
	return s.drops
}
