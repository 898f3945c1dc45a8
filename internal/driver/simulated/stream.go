package simulated

import (
	"fmt"
	"io"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/axle/axle/internal/driver"
)

// stream is one end of a connection. This file has the calls that its driver
// makes; wire.go has what its kernel does.
type stream struct {
	handle
	far       netip.AddrPort
	remote    *Machine
	peer      *stream   // nil until the first packet of a dial arrives
	listener  *listener // for the answering end, during the handshake
	keepAlive time.Duration
	index     int // in machine.streams

	unix, dialled bool
	established   bool
	announce      bool // Connected is due
	orphaned      bool // released, and still sending
	dead          bool // its kernel has forgotten it

	out     pipe
	blocked bool   // a send is pending
	kept    []byte // the rest of that send, if the socket is eager
	shut    bool   // no more will be written
	inEnded bool   // the peer's end of stream has arrived

	// pending is reported once, by whichever read or write comes first. After
	// it, reads find the end of the stream and writes a broken pipe.
	pending syscall.Errno

	wire wire
}

// pipe holds what one end has written and the other has not read: first what
// has arrived, then what is on its way, then what waits for room.
type pipe struct {
	bytes         []byte
	read          int // where they begin
	arrived, sent int // counted from there
}

func (p *pipe) len() int { return len(p.bytes) - p.read }

func (p *pipe) write(b []byte) {
	if p.read > p.len() {
		p.bytes, p.read = p.bytes[:copy(p.bytes, p.bytes[p.read:])], 0
	}
	p.bytes = append(p.bytes, b...)
}

// take removes n bytes that have arrived. They are valid until the next write.
func (p *pipe) take(n int) []byte {
	p.read, p.arrived, p.sent = p.read+n, p.arrived-n, p.sent-n
	return p.bytes[p.read-n : p.read]
}

func (m *Machine) newStream(local, far netip.AddrPort, remote *Machine) *stream {
	s := &stream{handle: m.newHandle(local), far: far, remote: remote, index: len(m.streams)}
	s.wire.alarm.ring = s.arrive
	m.streams = append(m.streams, s)
	return s
}

func (s *stream) String() string {
	if s.unix {
		return fmt.Sprintf("%s unix #%d", s.machine, s.id)
	}
	return fmt.Sprintf("%s:%d -> %s:%d", s.machine, s.local.Port(), s.remote, s.far.Port())
}

// outward returns the faults of what the stream sends.
func (s *stream) outward() *Faults { return s.machine.toward(s.remote) }

func (s *stream) unread() int {
	if s.peer == nil {
		return 0
	}
	return s.peer.out.arrived
}

// unacknowledged counts the bytes that have not reached the peer's kernel.
func (s *stream) unacknowledged() int { return s.out.len() - s.out.arrived }

func (s *stream) room() int { return max(s.outward().bufferSize()-s.unacknowledged(), 0) }

func (s *stream) hasInput() bool { return s.established && (s.unread() > 0 || s.inEnded || s.dead) }

func (s *stream) canResume() bool { return s.blocked && (s.dead || s.room() > 0) }

func (s *stream) isDue() bool { return s.announce || s.canResume() || s.wants() && s.hasInput() }

func (s *stream) complete(c *driver.Completion) {
	switch {
	case s.announce:
		s.announce, c.Op = false, driver.Connected
		if !s.established {
			c.Err = s.failure("connect")
		}
	case s.canResume() && (!s.eager || !s.wants() || !s.hasInput() || s.machine.world.coin()):
		s.completeSend(c)
	default:
		s.completeReceive(c)
		s.tookInput(c)
	}
}

func (s *stream) completeSend(c *driver.Completion) {
	rest := s.kept
	s.blocked, s.kept = false, nil
	switch {
	case !s.eager:
		c.Op = driver.Writable
	case s.dead:
		c.Op, c.Err = driver.Sent, s.failure("write")
	default:
		c.Op, c.N = driver.Sent, s.put(rest)
	}
}

func (s *stream) completeReceive(c *driver.Completion) {
	w := s.machine.world
	c.Op = driver.Received
	switch {
	case s.unread() > 0:
		c.Data = w.lend(s.peer.out.take(w.piece(s.peer.outward(), min(s.unread(), driver.MaxReceive))))
		w.note(read, s, len(c.Data))
		s.peer.transmit()
	case s.pending != 0 && !s.inEnded:
		c.Err = s.failure("read")
	default:
		c.Err = io.EOF
	}
}

func (s *stream) failure(call string) error {
	errno := s.pending
	if s.pending = 0; errno == 0 {
		errno = syscall.EPIPE
	}
	return os.NewSyscallError(call, errno)
}

func (s *stream) send(b []byte) (int, error) {
	switch {
	case s.blocked:
		panic("simulated driver: Send while a send is pending")
	case s.dead || s.shut:
		return 0, s.failure("write")
	case !s.established:
		panic("simulated driver: Send before Connected")
	}
	n := s.put(b)
	if n == len(b) {
		return n, nil
	}
	if s.blocked = true; s.eager {
		s.kept = b[n:]
	}
	notify(s)
	return n, driver.ErrPending
}

// put takes some of b into the send buffer.
func (s *stream) put(b []byte) int {
	w := s.machine.world
	n := w.piece(s.outward(), min(len(b), s.room()))
	if n > 0 {
		s.out.write(b[:n])
		w.note(wrote, s, n)
		w.history.mixBytes(b[:n])
		s.transmit()
	}
	return n
}

func (s *stream) shutdown() {
	if s.blocked {
		panic("simulated driver: Shutdown while a send is pending")
	}
	if !s.shut {
		s.shut = true
		s.machine.world.note(shutDown, s, 0)
		s.transmit()
	}
}

func (s *stream) settled() bool {
	return !s.eager && !s.blocked && s.unacknowledged() == 0 && s.unread() == 0 && (!s.shut || s.outEnded())
}

// outEnded reports that the end of the stream has reached the peer.
func (s *stream) outEnded() bool { return s.peer != nil && s.peer.inEnded }

// release closes the stream. Unread input makes that a reset, and on a unix
// socket nothing else does.
func (s *stream) release(reset bool) {
	w := s.machine.world
	s.blocked, s.kept = false, nil
	switch {
	case s.dead:
		w.note(closed, s, 0)
	case reset && !s.unix || s.unread() > 0 || !s.established:
		w.note(aborted, s, 0)
		s.abort()
	default:
		w.note(closed, s, 0)
		s.orphaned, s.shut = true, true
		if s.transmit(); s.outEnded() {
			s.die()
		}
	}
}
