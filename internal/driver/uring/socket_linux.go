package uring

import (
	"net/netip"
	"os"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/sock"
)

// largeSend is the size from which a system call of its own is a small part of
// a send's cost, and less than a turn's wait for the result.
const largeSend = 16 << 10

type socket struct {
	unsent     []byte // a batched send, which this keeps alive until its result
	generation uint32 // tells a descriptor from its earlier uses
	thread     int32  // that submitted its poll
	state      state
	kind       sock.Kind
}

type state uint32

const (
	open state = 1 << iota

	// What the loop waits for.
	connecting
	receiving
	held    // unsent is not yet queued
	blocked // a send found no room

	// What the kernel has reported.
	readable
	ending // so an error or the end of the stream follows the data

	polled    // its poll has not ended
	misplaced // and is tied to a thread that the loop has left
	reading   // a receive's result has not been taken

	// Which of the driver's lists it is in. Entries outlast Release.
	inChanged
	inBacklog
	inReady
)

func (s *socket) is(all state) bool   { return s.state&all == all }
func (s *socket) has(some state) bool { return s.state&some != 0 }

// batches reports that the socket's sends and receives can go through the ring.
func (s *socket) batches() bool {
	t := s.kind.Traits()
	return t.Socket && !t.Datagram && !s.kind.Accepts
}

func (s *socket) wanted() bool { return s.is(receiving|readable) && !s.is(connecting) }

// touch has the socket looked at in the next Wait.
func (d *Driver) touch(fd int32) {
	if s := &d.sockets[fd]; !s.is(inChanged) {
		s.state |= inChanged
		d.changed = append(d.changed, fd)
	}
}

// enlist puts the socket in the backlog, if it has input that is asked for and
// is not being served already.
func (d *Driver) enlist(fd int32) {
	if s := &d.sockets[fd]; s.wanted() && !s.has(inBacklog|inReady|reading) {
		s.state |= inBacklog
		d.backlog = append(d.backlog, fd)
	}
}

// serve has the socket read directly, in this turn.
func (d *Driver) serve(fd int32) {
	d.sockets[fd].state |= inReady
	d.ready = append(d.ready, fd)
}

func (d *Driver) add(fd int, k sock.Kind, initial state) driver.Socket {
	if missing := fd + 1 - len(d.sockets); missing > 0 {
		d.sockets = append(d.sockets, make([]socket, missing)...)
	}
	s := &d.sockets[fd]
	s.state, s.kind = s.state|open|initial, k
	d.touch(int32(fd))
	return driver.Socket(fd)
}

// Listen implements driver.Driver.
func (d *Driver) Listen(at driver.Endpoint, o driver.Options) (driver.Socket, error) {
	fd, k, err := d.direct.Listen(at, o)
	if err != nil {
		return -1, err
	}
	return d.add(fd, k, 0), nil
}

// Connect implements driver.Driver.
func (d *Driver) Connect(to driver.Endpoint, o driver.Options) (driver.Socket, error) {
	fd, k, err := d.direct.Connect(to, o)
	if err != nil {
		return -1, err
	}
	return d.add(fd, k, connecting), nil
}

// Adopt implements driver.Driver.
func (d *Driver) Adopt(f *os.File, as driver.Description, o driver.Options) (driver.Socket, error) {
	fd, err := sock.Adopt(f, as, o)
	if err != nil {
		return -1, err
	}
	return d.add(fd, sock.Adopted(as), 0), nil
}

// Dropped implements driver.Driver.
func (*Driver) Dropped(s driver.Socket) int { return sock.Dropped(int(s)) }

// Local implements driver.Driver.
func (*Driver) Local(s driver.Socket) netip.AddrPort { return sock.Local(int(s)) }

// Receive implements driver.Driver. It costs no request either way.
func (d *Driver) Receive(fd driver.Socket, on bool) {
	if !on {
		d.sockets[fd].state &^= receiving
		return
	}
	d.sockets[fd].state |= receiving
	d.enlist(int32(fd))
}

// Send implements driver.Driver. Small sends on streams are batched, but for
// the first few of a turn: a batch costs a system call and a turn of its own.
func (d *Driver) Send(fd driver.Socket, b []byte, to netip.AddrPort) (int, error) {
	s := &d.sockets[fd]
	d.sends++
	if d.sends > d.config.directSends && s.batches() && len(b) > 0 && len(b) < largeSend {
		s.unsent = b
		s.state |= held
		d.touch(int32(fd))
		return 0, driver.ErrPending
	}
	n, full, err := d.direct.Send(int(fd), s.kind, b, to)
	if full {
		s.state |= blocked
		return n, driver.ErrPending
	}
	return n, err
}

// SendBatch implements driver.Driver.
func (d *Driver) SendBatch(fd driver.Socket, batch []driver.Datagram) int {
	return d.direct.SendBatch(int(fd), d.sockets[fd].kind, batch)
}

// Shutdown implements driver.Driver.
func (*Driver) Shutdown(s driver.Socket) { sock.Shutdown(int(s)) }

// Settled implements driver.Driver.
func (d *Driver) Settled(fd driver.Socket) bool {
	s := &d.sockets[fd]
	return s.unsent == nil && !s.is(reading) && sock.Settled(int(fd), s.kind.Network)
}

// Release implements driver.Driver.
func (d *Driver) Release(id driver.Socket, reset bool) {
	fd := int32(id)
	s := &d.sockets[fd]
	if s.is(held) && !reset { // These bytes would have left by now, had they not been batched.
		_, _, _ = d.direct.Send(int(fd), s.kind, s.unsent, netip.AddrPort{})
	}
	if s.is(polled) {
		d.endPoll(fd, reset)
	}
	d.direct.Release(int(fd), s.kind, reset)
	*s = socket{generation: s.generation + 1, state: s.state & (inChanged | inBacklog | inReady)}
}

// endPoll makes closing take effect at once, although a poll keeps its socket
// open. The poll ends inside the call that cancels it, unless it is tied to
// another thread, which may be busy. Then a connection of our own is ended by
// hand, and for anything else, which may hold an address or a device, we wait.
func (d *Driver) endPoll(fd int32, reset bool) {
	s := &d.sockets[fd]
	d.queueCancel(fd)
	d.enter(driver.Poll)
	if !s.kind.Listens && !s.kind.Shared {
		if s.is(polled) {
			sock.Disconnect(int(fd), reset && s.kind.Network == driver.TCP)
		}
		return
	}
	const longest = time.Second // for a thread that is stuck in the kernel
	for deadline := d.Elapsed() + longest; s.is(polled) && d.err == nil && d.Elapsed() < deadline; {
		d.enter(max(deadline-d.Elapsed(), driver.Poll))
	}
	// That thread posts the result and then lets go of the socket, both under
	// the ring's lock, which any submission takes.
	*d.request() = request{opcode: opNop}
	d.enter(driver.Poll)
}
