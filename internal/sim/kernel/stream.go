package kernel

import (
	"cmp"
	"fmt"
	"io"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/sim/trace"
	"github.com/axle/axle/internal/sim/world"
)

// Stream is one end of a connection. This file has the calls that its guest
// makes, and transmit.go has what happens on the network.
type Stream struct {
	handle
	far       netip.AddrPort
	remote    *Kernel
	peer      *Stream   // nil until the first packet of a dial arrives
	listener  *Listener // for the answering end, during the handshake
	keepAlive time.Duration
	patience  time.Duration // with a peer that is out of reach; 0 for the default
	index     int           // in kernel.streams

	unix, dialled bool
	established   bool
	unwanted      bool // its listener was closed before it was accepted
	orphaned      bool // closed, and still sending
	dead          bool // its kernel has forgotten it

	out     pipe
	shut    bool // no more will be written
	inEnded bool // the peer's end of stream has arrived

	// pending is reported once, by whichever read or write comes first. After
	// it, reads find the end of the stream and writes a broken pipe.
	pending syscall.Errno

	flight flight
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

func (k *Kernel) newStream(local, far netip.AddrPort, remote *Kernel) *Stream {
	s := &Stream{handle: k.newHandle(local), far: far, remote: remote, index: len(k.streams)}
	s.flight.alarm.Ring = s.arrive
	k.streams = append(k.streams, s)
	return s
}

func (s *Stream) String() string {
	if s.unix {
		return fmt.Sprintf("%s unix #%d", s.kernel, s.id)
	}
	return fmt.Sprintf("%s:%d -> %s:%d", s.kernel, s.local.Port(), s.remote, s.far.Port())
}

// IsConnection implements trace.Connection.
func (*Stream) IsConnection() {}

// Far is the peer's address. That of a unix socket is a driver.PathPeer.
func (s *Stream) Far() netip.AddrPort { return s.far }

// Established reports that the handshake has succeeded, whatever came later.
func (s *Stream) Established() bool { return s.established }

// Dead reports that the dial or the connection has failed.
func (s *Stream) Dead() bool { return s.dead }

// Shut reports that Shutdown has been called.
func (s *Stream) Shut() bool { return s.shut }

// InputEnded reports that the peer's end of the stream has arrived.
func (s *Stream) InputEnded() bool { return s.inEnded }

// PeerClosed reports that the other end of a unix socket has been closed.
func (s *Stream) PeerClosed() bool { return s.unix && (s.peer.orphaned || s.peer.dead) }

// SetKeepAlive sets the idle time before, and between, probes; 0 for none.
func (s *Stream) SetKeepAlive(d time.Duration) { s.keepAlive = d }

// SetPatience is TCP_USER_TIMEOUT: how long what is sent may go unacknowledged; 0 for
// the default.
func (s *Stream) SetPatience(d time.Duration) { s.patience = d }

// SetName tells the peer of a unix stream what this end is bound to.
func (s *Stream) SetName(path string) { s.peer.far = driver.PathPeer(path) }

// outward returns the faults of what the stream sends.
func (s *Stream) outward() *world.Faults { return s.kernel.Toward(s.remote.Host) }

// BufferSize is what the stream holds of its output.
func (s *Stream) BufferSize() int { return s.outward().BufferSize() }

// Unread counts the bytes that have arrived.
func (s *Stream) Unread() int {
	if s.peer == nil {
		return 0
	}
	return s.peer.out.arrived
}

// Unacknowledged counts the bytes that have not reached the peer's kernel.
func (s *Stream) Unacknowledged() int { return s.out.len() - s.out.arrived }

// Room is how many bytes the send buffer can still take.
func (s *Stream) Room() int { return max(s.BufferSize()-s.Unacknowledged(), 0) }

// HasInput implements Socket.
func (s *Stream) HasInput() bool { return s.established && (s.Unread() > 0 || s.inEnded || s.dead) }

// Peek returns the bytes that have arrived, which are valid until the peer writes.
func (s *Stream) Peek() []byte {
	if s.peer == nil {
		return nil
	}
	return s.peer.out.bytes[s.peer.out.read:][:s.Unread()]
}

// Read takes some of the input, which the stream must have. The bytes are valid
// until the peer writes. The end of the stream is io.EOF.
func (s *Stream) Read(most int) ([]byte, error) {
	switch w := s.world; {
	case s.Unread() > 0:
		b := s.peer.out.take(w.Piece(s.peer.outward(), min(s.Unread(), most)))
		w.Note(trace.Read, s, len(b))
		s.kernel.Pass(world.Moment{Action: world.Reply})
		s.peer.transmit()
		return b, nil
	case s.pending != 0 && (s.unix || !s.inEnded):
		return nil, s.Failure("read")
	}
	return nil, io.EOF
}

// Pending is the error that waits to be reported, or 0.
func (s *Stream) Pending() syscall.Errno { return s.pending }

// Failure takes the error of a stream that can send no more.
func (s *Stream) Failure(call string) error {
	errno := cmp.Or(s.pending, syscall.EPIPE)
	s.pending = 0
	return os.NewSyscallError(call, errno)
}

// Write takes some of b into the send buffer: nothing if there is no room.
func (s *Stream) Write(b []byte) (int, error) {
	if s.dead || s.shut {
		return 0, s.Failure("write")
	}
	w := s.world
	n := w.Piece(s.outward(), min(len(b), s.Room()))
	if n > 0 {
		s.out.write(b[:n])
		w.Note(trace.Wrote, s, n)
		w.History.MixWritten(b[:n])
		s.kernel.Pass(world.Moment{Action: world.Reply, After: true})
		s.transmit()
	}
	return n, nil
}

// Shutdown sends the end of the stream after what has been written.
func (s *Stream) Shutdown() {
	if !s.shut {
		s.shut = true
		s.world.Note(trace.ShutDown, s, 0)
		s.transmit()
	}
}

// Settled reports that closing the stream now would lose nothing.
func (s *Stream) Settled() bool {
	return s.Unacknowledged() == 0 && s.Unread() == 0 && (!s.shut || s.OutputEnded())
}

// OutputEnded reports that the end of the stream has reached the peer.
func (s *Stream) OutputEnded() bool { return s.peer != nil && s.peer.inEnded }

// Close implements Socket. Unread input makes it a reset, and on a unix socket
// nothing else does.
func (s *Stream) Close(reset bool) {
	w := s.world
	s.watcher = nil
	switch {
	case s.dead:
		w.Note(trace.Closed, s, 0)
	case reset && !s.unix || s.unwanted || s.Unread() > 0 || !s.established:
		w.Note(trace.Aborted, s, 0)
		s.abort()
	default:
		w.Note(trace.Closed, s, 0)
		s.orphaned, s.shut = true, true
		s.transmit()
		if s.OutputEnded() {
			s.die()
		}
	}
	if s.unix {
		s.peer.notify()
	}
}
