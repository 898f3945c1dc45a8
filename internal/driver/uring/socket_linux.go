package uring

import (
	"net/netip"
	"slices"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/sock"
)

// largeSend is the size from which a system call of its own is a small part of
// a send's cost, and less than a turn's wait for the result.
const largeSend = 16 << 10

type socket struct {
	unsent     []byte // a batched send, which this keeps alive until its result
	generation uint32 // tells a descriptor from its earlier uses
	state      state
}

type state uint16

const (
	open     state = 1 << iota
	bound          // by Listen, to an address that Release must free
	listener       // of streams
	datagram
	local // a unix socket
	inet6

	// What the loop waits for.
	connecting
	receiving
	held    // unsent is not yet queued
	blocked // a send found no room

	// A request has been made, and its last result not yet taken.
	inArmed
	outArmed

	readable  // so read it directly; never with inArmed
	inChanged // Driver.changed
	inReady   // Driver.ready
)

func (s *socket) is(all state) bool   { return s.state&all == all }
func (s *socket) has(some state) bool { return s.state&some != 0 }

// touch has the socket looked at in the next Wait.
func (d *Driver) touch(fd int32) {
	if s := &d.sockets[fd]; !s.is(inChanged) {
		s.state |= inChanged
		d.changed = append(d.changed, fd)
	}
}

func (d *Driver) adopt(fd int, initial state) driver.Socket {
	if missing := fd + 1 - len(d.sockets); missing > 0 {
		d.sockets = append(d.sockets, make([]socket, missing)...)
	}
	d.sockets[fd].state |= open | initial
	return driver.Socket(fd)
}

var kinds = [...]state{driver.TCP: 0, driver.UDP: datagram, driver.Unix: local}

// Listen implements driver.Driver.
func (d *Driver) Listen(at driver.Endpoint, o driver.Options) (driver.Socket, error) {
	fd, v6, err := sock.Listen(at, o)
	if err != nil {
		return -1, err
	}
	initial := bound | kinds[at.Network]
	if at.Network != driver.UDP {
		initial |= listener
	} else if v6 {
		initial |= inet6
	}
	if at.Network == driver.Unix {
		d.paths[int32(fd)] = at.Path
	}
	return d.adopt(fd, initial), nil
}

// Connect implements driver.Driver.
func (d *Driver) Connect(to driver.Endpoint, o driver.Options) (driver.Socket, error) {
	fd, err := d.direct.Connect(to, o)
	if err != nil {
		return -1, err
	}
	initial := connecting | kinds[to.Network]
	if to.Addr.Addr().Is6() {
		initial |= inet6
	}
	s := d.adopt(fd, initial)
	d.touch(int32(s))
	return s, nil
}

// Local implements driver.Driver.
func (*Driver) Local(s driver.Socket) netip.AddrPort { return sock.Local(int(s)) }

// Receive implements driver.Driver. Turning it off cancels nothing, because no
// request can bring more than driver.Overrun.
func (d *Driver) Receive(fd driver.Socket, on bool) {
	if !on {
		d.sockets[fd].state &^= receiving
		return
	}
	d.sockets[fd].state |= receiving
	d.touch(int32(fd))
}

// Send implements driver.Driver. Small sends on streams are batched, but for
// the first few of a turn: a batch costs a system call and a turn of its own.
func (d *Driver) Send(fd driver.Socket, b []byte, to netip.AddrPort) (int, error) {
	s := &d.sockets[fd]
	if d.sends++; d.sends > d.config.directSends && !s.is(datagram) && len(b) > 0 && len(b) < largeSend {
		s.unsent = b
		s.state |= held
		d.touch(int32(fd))
		return 0, driver.ErrPending
	}
	n, full, err := d.direct.Send(int(fd), b, to, s.is(inet6))
	if full {
		s.state |= blocked
		d.touch(int32(fd))
		return n, driver.ErrPending
	}
	return n, err
}

// Shutdown implements driver.Driver.
func (*Driver) Shutdown(s driver.Socket) { sock.Shutdown(int(s)) }

// Settled implements driver.Driver.
func (d *Driver) Settled(fd driver.Socket) bool {
	s := &d.sockets[fd]
	if s.is(held) || !sock.Settled(int(fd)) {
		return false
	}
	if !s.is(inArmed) {
		return true
	}
	// The ring may have taken what the socket no longer has.
	d.enter(driver.Poll)
	receive := s.tag(int32(fd), receiveCall)
	return !slices.ContainsFunc(d.results[d.taken:], func(r result) bool { return r.tag == receive && r.value > 0 })
}

// Release implements driver.Driver.
//
// A request in flight keeps its socket open after the descriptor is closed, and
// ends on the thread that submitted it, which may be busy elsewhere. So a
// connection is ended by hand, and only a listener waits for its requests.
func (d *Driver) Release(id driver.Socket, reset bool) {
	fd := int32(id)
	s := &d.sockets[fd]
	if s.is(held) && !reset { // These bytes would have left by now, had they not been batched.
		_, _, _ = d.direct.Send(int(fd), s.unsent, netip.AddrPort{}, false)
	}
	if s.has(inArmed | outArmed) {
		if s.is(bound) {
			d.cancelAndWait(fd)
		} else {
			sock.Disconnect(int(fd), reset && !s.has(datagram|local))
			d.cancel(fd)
		}
	}
	if s.is(listener | local) {
		sock.Unlink(d.paths[fd])
		delete(d.paths, fd)
	}
	sock.Close(int(fd), reset)
	*s = socket{generation: s.generation + 1, state: s.state & (inChanged | inReady)}
}

// armed returns the tags of the socket's requests that may be waiting, or noTag.
func (s *socket) armed(fd int32) (tags [2]tag) {
	if s.is(inArmed) {
		tags[0] = s.tag(fd, s.intake())
	}
	if s.is(outArmed) {
		tags[1] = s.tag(fd, pollOutCall)
	}
	return tags
}

// cancel queues the end of a socket's requests. It names them by tag, so it may
// be submitted after the descriptor has been used again.
func (d *Driver) cancel(fd int32) {
	for _, t := range d.sockets[fd].armed(fd) {
		if t != noTag {
			*d.request() = request{opcode: opCancel, fd: -1, address: uint64(t)}
		}
	}
}

// cancelAndWait leaves the descriptor as the last reference to its socket.
func (d *Driver) cancelAndWait(fd int32) {
	d.cancel(fd)
	for _, t := range d.sockets[fd].armed(fd) {
		d.await(func() bool {
			return t == noTag || slices.ContainsFunc(d.results[d.taken:], func(r result) bool { return r.tag == t })
		})
	}
	// A thread posts a result and then drops the reference, both under the
	// ring's lock, which any submission takes.
	*d.request() = request{opcode: opNop}
	d.enter(driver.Poll)
}
