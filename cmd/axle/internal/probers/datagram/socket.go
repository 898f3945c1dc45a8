package datagram

import (
	"cmp"
	"container/list"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
)

const (
	// Burst is how many requests may wait for the kernel. A loop reads at least
	// as many replies in a turn, so that they do not pile up in the socket.
	Burst = 32
	// BufferSize is asked of the kernel in each direction, which may give less.
	// A request to a neighbour that is down takes up room for some seconds.
	BufferSize = 4 << 20
	// DropsLife is how long a count of the socket's drops serves the probes that start.
	DropsLife = 100 * time.Millisecond
	// IdleLife is the least time for which a socket is kept without a probe.
	IdleLife = 5 * time.Minute
)

// Options say how to open a Socket.
type Options struct {
	Network string
	Address string // to listen on; may be empty
	TTL     int

	Tune     func(descriptor uintptr) error // sets further options; may be nil
	Received func(message []byte, from netip.AddrPort, ttl int)
	Unsent   func(message []byte, to netip.AddrPort, err error)
	Closed   func() // called once, when the socket is of no more use
}

// A Sender is a probe that uses a Socket. It embeds a Member.
type Sender interface {
	// Proceed is called when the socket has room again for a sender that Admit refused.
	Proceed()
	// Stop is called when the socket fails.
	Stop(cause error)

	// Membership returns the embedded Member.
	Membership() *Member
}

// Member is what a Socket knows of a Sender.
type Member struct {
	place  int           // among the socket's senders
	inLine *list.Element // while the sender waits for room
}

// Membership implements Sender.
func (m *Member) Membership() *Member { return m }

// A Socket sends the requests of many probes. It is for its loop alone.
type Socket struct {
	Loop *axle.Loop
	Port *port.Port

	options Options
	senders []Sender

	line    list.List // the senders that wait for the next batch
	queued  int       // requests in the present batch
	batches uint64    // that have gone to the kernel

	drops     int
	dropsRead time.Time

	idle     axle.Timer
	used     bool // since idle last ran
	draining bool
	closed   bool
}

// Open makes the zero Socket ready for use.
func (s *Socket) Open(loop *axle.Loop, o Options) (err error) {
	s.Loop, s.options = loop, o
	s.Port, err = port.Listen(loop, o.Network, o.Address, s.Handle, port.Options{
		TTL: o.TTL, WriteTimeout: port.Forever, OnUnsent: o.Unsent, Control: s.tune,
	})
	if err != nil {
		return err
	}
	s.idle = loop.Every(IdleLife, s.closeIfIdle)
	return s.Port.SetReceiving(true)
}

func (s *Socket) tune(_, _ string, c syscall.RawConn) error {
	var refusal error
	err := c.Control(func(descriptor uintptr) {
		enlargeBuffers(descriptor)
		if s.options.Tune != nil {
			refusal = s.options.Tune(descriptor)
		}
	})
	return cmp.Or(err, refusal)
}

func (s *Socket) closeIfIdle() {
	if !s.used {
		s.closeIfEmpty()
	}
	s.used = false
}

func (s *Socket) closeIfEmpty() {
	if len(s.senders) == 0 && !s.closed {
		s.retire()
		s.Port.Abort()
	}
}

// Drain has the socket close when its last sender leaves. It must have one.
func (s *Socket) Drain() { s.draining = true }

func (s *Socket) retire() {
	if !s.closed {
		s.closed = true
		s.idle.Cancel()
		s.options.Closed()
	}
}

// Handle is the handler of the socket's port.
func (s *Socket) Handle(e port.Event) bool {
	switch e.Kind {
	case port.Read:
		s.options.Received(s.Port.Data(), e.From, e.TTL)
	case port.Wrote:
		s.batches++
		s.queued = 0
		s.startBatch()
	case port.Close, port.Failed:
		s.retire()
		for _, sender := range slices.Clone(s.senders) {
			sender.Stop(cmp.Or(e.Err, axle.ErrClosed))
		}
	case port.Lookup, port.Connect, port.Accept, port.EOF:
	}
	return false
}

// startBatch lets the senders that have waited longest into a new batch.
func (s *Socket) startBatch() {
	for s.line.Len() > 0 && s.queued < Burst {
		sender, _ := s.line.Remove(s.line.Front()).(Sender)
		sender.Membership().inLine = nil
		sender.Proceed()
	}
}

// Join makes sender one of the socket's, until it leaves.
func (s *Socket) Join(sender Sender) {
	s.used = true
	sender.Membership().place = len(s.senders)
	s.senders = append(s.senders, sender)
}

// Leave undoes Join.
func (s *Socket) Leave(sender Sender) {
	place, last := sender.Membership().place, len(s.senders)-1
	s.senders[place], s.senders[last].Membership().place = s.senders[last], place
	s.senders = slices.Delete(s.senders, last, last+1)
	s.Withdraw(sender)
	if s.draining {
		s.closeIfEmpty()
	}
}

// Admit reports whether there is room to Send now. If there is none, sender waits in line.
func (s *Socket) Admit(sender Sender) bool {
	if s.queued == Burst {
		sender.Membership().inLine = s.line.PushBack(sender)
	}
	return s.queued < Burst
}

// Withdraw takes sender out of the line, if it waits there.
func (s *Socket) Withdraw(sender Sender) {
	if m := sender.Membership(); m.inLine != nil {
		s.line.Remove(m.inLine)
		m.inLine = nil
	}
}

// Send adds a request to the present batch.
func (s *Socket) Send(message []byte, to netip.AddrPort) error {
	_, err := s.Port.WriteToAddrPort(message, to)
	if err == nil {
		s.queued++
	}
	return err
}

// Batches returns how many batches have gone to the kernel. While it is what it was after Send, the request has not left.
func (s *Socket) Batches() uint64 { return s.batches }

// Dropped returns how many messages the socket had no room for, by a count no older than age.
func (s *Socket) Dropped(now time.Time, age time.Duration) int {
	if now.Sub(s.dropsRead) >= age {
		s.drops, s.dropsRead = s.Port.Dropped(), now
	}
	return s.drops
}
