package epoll

import (
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/sock"
)

type socket struct {
	// generation tells a descriptor from its earlier uses. A child process
	// between fork and exec keeps closed sockets registered, and reporting.
	generation int32
	state      state
}

type state uint16

const (
	open state = 1 << iota
	listener
	datagram
	inet6

	// What the loop waits for.
	connecting
	receiving
	sending

	// What the kernel has reported.
	readable
	writable
	faulty

	// thorough means that a short read does not prove there is no more to
	// read: an end of stream, urgent data or a message boundary may follow.
	thorough
	listed // in ready or later
)

func (s *socket) is(all state) bool { return s.state&all == all }

func (s *socket) note(events uint32) {
	if events&(unix.EPOLLERR|unix.EPOLLHUP) != 0 {
		s.state |= faulty | readable | writable | thorough
	}
	if events&(unix.EPOLLRDHUP|unix.EPOLLPRI) != 0 {
		s.state |= readable | thorough
	}
	if events&unix.EPOLLIN != 0 {
		s.state |= readable
	}
	if events&unix.EPOLLOUT != 0 {
		s.state |= writable
	}
}

// enlist appends the socket to list if it has something to complete.
func (s *socket) enlist(list []int32, fd int32) []int32 {
	due := s.is(receiving|readable) || s.is(writable) && s.state&(connecting|sending) != 0
	if !due || s.is(listed) {
		return list
	}
	s.state |= listed
	return append(list, fd)
}

// adopt registers a new descriptor, or closes it.
func (d *Driver) adopt(fd int, initial state) (driver.Socket, error) {
	if missing := fd + 1 - len(d.sockets); missing > 0 {
		d.sockets = append(d.sockets, make([]socket, missing)...)
	}
	s := &d.sockets[fd]
	if err := d.register(fd, s.generation, unix.EPOLLIN|unix.EPOLLOUT|unix.EPOLLRDHUP|unix.EPOLLPRI); err != nil {
		sock.Close(fd, false)
		return -1, err
	}
	s.state |= open | initial
	return driver.Socket(fd), nil
}

func stateFor(network driver.Network, v6 bool) (s state) {
	switch network {
	case driver.UDP:
		s = datagram
	case driver.Unix:
		s = thorough
	}
	if v6 {
		s |= inet6
	}
	return s
}

// Listen implements driver.Driver.
func (d *Driver) Listen(at driver.Endpoint, o driver.Options) (driver.Socket, error) {
	fd, v6, err := sock.Listen(at, o)
	if err != nil {
		return -1, err
	}
	initial := stateFor(at.Network, v6)
	if at.Network != driver.UDP {
		initial |= listener
	}
	s, err := d.adopt(fd, initial)
	if err != nil {
		sock.Unlink(at.Path)
	} else if at.Network == driver.Unix {
		d.paths[fd] = at.Path
	}
	return s, err
}

// Connect implements driver.Driver.
func (d *Driver) Connect(to driver.Endpoint, o driver.Options) (driver.Socket, error) {
	fd, err := d.direct.Connect(to, o)
	if err != nil {
		return -1, err
	}
	return d.adopt(fd, connecting|stateFor(to.Network, to.Addr.Addr().Is6()))
}

// Local implements driver.Driver.
func (*Driver) Local(s driver.Socket) netip.AddrPort { return sock.Local(int(s)) }

// Receive implements driver.Driver.
func (d *Driver) Receive(fd driver.Socket, on bool) {
	s := &d.sockets[fd]
	if !on {
		s.state &^= receiving
		return
	}
	s.state |= receiving
	d.later = s.enlist(d.later, int32(fd))
}

// Send implements driver.Driver. It keeps no bytes: Writable asks for the rest.
func (d *Driver) Send(fd driver.Socket, b []byte, to netip.AddrPort) (int, error) {
	s := &d.sockets[fd]
	n, full, err := d.direct.Send(int(fd), b, to, s.is(inet6))
	if full {
		s.state = s.state&^writable | sending
		return n, driver.ErrPending
	}
	return n, err
}

// Shutdown implements driver.Driver.
func (*Driver) Shutdown(s driver.Socket) { sock.Shutdown(int(s)) }

// Settled implements driver.Driver.
func (*Driver) Settled(s driver.Socket) bool { return sock.Settled(int(s)) }

// Release implements driver.Driver.
func (d *Driver) Release(fd driver.Socket, reset bool) {
	s := &d.sockets[fd]
	if s.is(listener) {
		sock.Unlink(d.paths[int(fd)])
		delete(d.paths, int(fd))
	}
	sock.Close(int(fd), reset)
	s.generation++
	s.state &= listed
}
