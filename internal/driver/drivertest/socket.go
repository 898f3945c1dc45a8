package drivertest

import (
	"bytes"
	"errors"
	"net/netip"
	"slices"

	"github.com/axle/axle/internal/driver"
)

// socket is what a loop knows of one of its sockets.
type socket struct {
	l        *loop
	id       driver.Socket
	datagram bool

	connecting bool
	connectErr error
	peer       netip.AddrPort // of an accepted socket
	children   []*socket

	receiving  bool
	overrun    int // bytes that may yet arrive; negative if nothing may
	data       []byte
	messages   []message
	receiveErr error

	scratch []byte // holds unsent
	unsent  []byte
	to      netip.AddrPort
	pending bool
	sendErr error
}

type message struct {
	data string
	from netip.AddrPort
	ttl  uint8
}

func (s *socket) complete(c *driver.Completion) {
	switch c.Op {
	case driver.Connected:
		if !s.connecting {
			s.l.Fatal("Connected, for a socket that is not connecting")
		}
		s.connecting, s.connectErr = false, c.Err
	case driver.Accepted, driver.Received:
		s.arrive(c)
	case driver.Sent, driver.Writable:
		s.resume(c)
	default:
		s.l.Fatalf("a completion of the unknown operation %d", c.Op)
	}
}

func (s *socket) arrive(c *driver.Completion) {
	if !s.receiving {
		s.overrun -= len(c.Data)
		if s.overrun < 0 {
			s.l.Fatalf("with receiving off, too much arrived: %d bytes more, error %v", len(c.Data), c.Err)
		}
	}
	switch {
	case c.Err != nil:
		s.receiveErr, s.receiving, s.overrun = c.Err, false, -1
	case c.Op == driver.Accepted:
		child := s.l.add(c.Child, driver.TCP)
		child.peer = c.Peer
		s.children = append(s.children, child)
	case s.datagram:
		s.messages = append(s.messages, message{string(c.Data), c.Peer, c.TTL})
	case len(c.Data) == 0 || len(c.Data) > driver.MaxReceive:
		s.l.Fatalf("a stream received %d bytes in one completion", len(c.Data))
	default:
		s.data = append(s.data, c.Data...)
	}
}

func (s *socket) resume(c *driver.Completion) {
	if !s.pending {
		s.l.Fatalf("operation %d completed with no send pending", c.Op)
	}
	s.pending = false
	s.sendErr = c.Err
	if c.Err != nil {
		return
	}
	if c.Op == driver.Sent {
		if c.N < 0 || c.N > len(s.unsent) || s.datagram && c.N != len(s.unsent) {
			s.l.Fatalf("Sent %d of %d bytes", c.N, len(s.unsent))
		}
		s.spend(c.N)
		if len(s.unsent) == 0 {
			return
		}
	}
	s.push()
}

// spend overwrites bytes that have gone, as a port that recycles them would.
func (s *socket) spend(n int) {
	clear(s.unsent[:n])
	s.unsent = s.unsent[n:]
}

func (s *socket) push() {
	n, err := s.l.Driver.Send(s.id, s.unsent, s.to)
	if n < 0 || n > len(s.unsent) || err == nil && n < len(s.unsent) || err != nil && s.datagram && n > 0 {
		s.l.Fatalf("Send of %d bytes = %d, %v", len(s.unsent), n, err)
	}
	s.spend(n)
	s.pending = errors.Is(err, driver.ErrPending)
	if !s.pending {
		s.sendErr = err
	}
}

// start begins sending b, which later turns carry on.
func (s *socket) start(b []byte) {
	s.scratch = append(s.scratch[:0], b...)
	s.unsent = s.scratch
	s.push()
}

// try sends all of b, unless that fails.
func (s *socket) try(b []byte) error {
	s.l.Helper()
	s.start(b)
	s.l.until("a send to end", func() bool { return !s.pending })
	return s.sendErr
}

func (s *socket) send(text string) {
	s.l.Helper()
	if err := s.try([]byte(text)); err != nil {
		s.l.Fatalf("sending: %v", err)
	}
}

func (s *socket) receive(on bool) {
	if s.receiving && !on {
		s.overrun = driver.Overrun
	}
	s.receiving = on
	s.l.Driver.Receive(s.id, on)
}

func (s *socket) accept() *socket {
	s.l.Helper()
	s.receive(true)
	s.l.until("Accepted", func() bool { return len(s.children) > 0 || s.receiveErr != nil })
	if len(s.children) == 0 {
		s.l.Fatalf("accepting: %v", s.receiveErr)
	}
	child := s.children[0]
	s.children = s.children[1:]
	return child
}

func (s *socket) expect(want string) {
	s.l.Helper()
	s.expectBytes([]byte(want))
}

// expectBytes receives from a stream exactly want, and no more so far.
func (s *socket) expectBytes(want []byte) {
	s.l.Helper()
	s.data = slices.Grow(s.data, max(len(want)-len(s.data), 0))
	if s.receiveErr == nil {
		s.receive(true)
	}
	s.l.until("data", func() bool { return len(s.data) >= len(want) || s.receiveErr != nil })
	if !bytes.Equal(s.data, want) {
		s.l.Fatalf("received %d bytes, %.40q, and error %v; want %d bytes, %.40q",
			len(s.data), s.data, s.receiveErr, len(want), want)
	}
	s.data = nil
}

// end receives until there is an error, and returns it.
func (s *socket) end() error {
	s.l.Helper()
	if s.receiveErr == nil {
		s.receive(true)
	}
	s.l.until("receiving to end", func() bool { return s.receiveErr != nil })
	return s.receiveErr
}

func (s *socket) release(reset bool) {
	delete(s.l.sockets, s.id)
	s.l.Driver.Release(s.id, reset)
}
