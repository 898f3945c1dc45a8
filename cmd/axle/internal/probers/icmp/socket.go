package icmp

import (
	"errors"
	"math"
	"net/netip"
	"os"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/probers/datagram"
)

// socketOptions are what probes must have in common to share a socket.
type socketOptions struct {
	v6, dontFragment bool
	ttl              int
	source           netip.Addr

	replaced int // 0 for the socket that new probes get; see replace
}

// maxReplaced bounds the sockets of one kind that stay open for the probes that they still have.
const maxReplaced = 4

// sockets are those of one loop.
type sockets map[socketOptions]*socket

// A socket sends the requests of many probes, and hands each its replies.
type socket struct {
	datagram.Socket

	all sockets
	key socketOptions

	awaited    map[requestKey]request
	identifier uint16 // unless the kernel writes its own, which is also one for each socket
	sequence   uint16
	token      uint64
	heard      time.Time // when a reply was last taken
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
		s, err = all.open(loop, o)
		if err != nil {
			return nil, err
		}
		all[o] = s
	}
	return s, nil
}

func (all sockets) open(loop *axle.Loop, o socketOptions) (*socket, error) {
	token := loop.Rand().Uint64()
	s := &socket{all: all, key: o, awaited: map[requestKey]request{}, token: token, identifier: uint16(token >> 32), sequence: uint16(token >> 48)}
	network, source := "icmp4", ""
	if o.v6 {
		network = "icmp6"
	}
	if o.source.IsValid() {
		source = o.source.String()
	}
	err := s.Open(loop, datagram.Options{
		Network: network, Address: source, TTL: o.ttl, Received: s.received, Unsent: s.unsent, Closed: func() { delete(all, s.key) },
		Tune: func(descriptor uintptr) error { return tune(descriptor, o) },
	})
	if errors.Is(err, os.ErrPermission) {
		return nil, errForbidden
	}
	return s, err
}

// replace gives later probes a new socket, and so a new identifier. An address translator knows a flow of pings by that, and
// keeps it mapped to an address that it has lost for as long as the pings go on.
func (s *socket) replace() {
	if s.all[s.key] != s || s.key.replaced > 0 {
		return
	}
	for key := s.key; key.replaced < maxReplaced; {
		key.replaced++
		if s.all[key] == nil {
			delete(s.all, s.key)
			s.key, s.all[key] = key, s
			s.Drain()
			return
		}
	}
}

// submit sends the next request of p, once there is room.
func (s *socket) submit(p *ping) {
	if !s.Admit(p) {
		return
	}
	if err := s.send(p); err != nil {
		p.Stop(err)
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
	if err := s.Send(p.echo.fill(s.identifier, key.sequence, p.token), netip.AddrPortFrom(p.to, 0)); err != nil {
		return err
	}
	s.awaited[key] = request{p, len(p.packets)}
	p.sent(key.sequence, s.Loop.Now(), s.Batches())
	return nil
}

var errCrowded = errors.New("too many requests to this address await a reply")

func (s *socket) received(message []byte, from netip.AddrPort, ttl int) {
	if len(message) < payloadAt {
		return
	}
	key := requestKey{from.Addr().As16(), sequenceOf(message)}
	if r, ok := s.awaited[key]; ok && r.ping.echo.isAnsweredBy(message, r.ping.token) {
		delete(s.awaited, key)
		s.heard = s.Loop.Now()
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
	p.socket, p.token = s, s.token
	s.Join(p)
}

// abandon stops waiting for the replies that p lacks.
func (s *socket) abandon(p *ping) {
	if p.replies == 0 && p.waiting > 0 && p.run.TimeLeft() <= 0 {
		s.replace()
	}
	s.Leave(p)
	for _, packet := range p.packets {
		if packet.state == awaited {
			delete(s.awaited, requestKey{p.to.As16(), packet.sequence})
		}
	}
}
