package loops

import (
	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/sim/kernel"
)

// socket is a kernel's socket as its driver sees it.
type socket struct {
	kernel.Socket
	stream *kernel.Stream // the same, if it is one
	driver *Driver
	number driver.Socket

	released bool
	listed   bool // in the driver's due or batch
	taken    int  // completions in this turn

	connecting bool   // Connected is still to come
	blocked    bool   // a send is pending
	kept       []byte // the rest of that send, if the socket is eager

	// eager sockets take the liberties that the seam allows a driver whose
	// operations run in the background: they keep the bytes of a pending send,
	// receive once more when told to stop, and cannot tell if they are settled.
	eager              bool
	receiving, overrun bool
}

// SocketChanged queues the socket for its driver's next Wait, if it is due.
func (s *socket) SocketChanged() {
	if !s.released && !s.listed && s.isDue() {
		s.listed = true
		s.driver.due = append(s.driver.due, s)
		s.driver.guest.Enlist()
	}
}

// isDue reports that complete has something to say.
func (s *socket) isDue() bool { return s.hasConnected() || s.canResume() || s.canReceive() }

func (s *socket) hasConnected() bool {
	return s.connecting && (s.stream == nil || s.stream.Established() || s.stream.Dead())
}

func (s *socket) canResume() bool {
	switch {
	case !s.blocked:
		return false
	case s.stream != nil:
		return s.stream.Dead() || s.stream.Room() > 0
	}
	return s.Socket.(interface{ CanSend() bool }).CanSend()
}

func (s *socket) canReceive() bool { return (s.receiving || s.overrun) && s.HasInput() }

func (s *socket) complete(c *driver.Completion) {
	switch {
	case s.hasConnected():
		s.connecting, c.Op = false, driver.Connected
		if s.stream != nil && !s.stream.Established() {
			c.Err = s.stream.Failure("connect")
		}
	case s.canResume() && (s.kept == nil || !s.canReceive() || s.driver.world.Coin()):
		s.completeSend(c)
	default:
		s.completeReceive(c)
	}
}

func (s *socket) completeSend(c *driver.Completion) {
	rest := s.kept
	s.blocked, s.kept = false, nil
	if rest == nil {
		c.Op = driver.Writable
		return
	}
	c.Op = driver.Sent
	c.N, c.Err = s.stream.Write(rest)
}

func (s *socket) completeReceive(c *driver.Completion) {
	d := s.driver
	c.Op = driver.Received
	switch k := s.Socket.(type) {
	case *kernel.Stream:
		c.Data, c.Err = k.Read(driver.MaxReceive)
	case *kernel.Serial:
		c.Data, c.Err = k.Read()
	case *kernel.DatagramSocket:
		var g kernel.Datagram
		g, c.Err = k.Receive()
		c.Data, c.Peer, c.TTL = g.Data, g.From, g.TTL
	case *kernel.Listener:
		c.Op, c.Err = driver.Accepted, d.admit("accept")
		if c.Err == nil {
			child := k.Accept()
			c.Child, c.Peer = d.adopt(child).number, child.Far()
		}
	}
	if c.Data != nil {
		c.Data = d.lend(c.Data)
	}
	s.overrun = false
	s.receiving = s.receiving && c.Err == nil
}
