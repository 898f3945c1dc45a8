package epoll

import (
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/sock"
)

type socket struct {
	// generation tells a descriptor from its earlier uses. A child process
	// between fork and exec keeps closed sockets registered, and reporting.
	generation int32
	state      state
	kind       sock.Kind
}

type state uint16

const (
	open state = 1 << iota

	// What the loop waits for.
	connecting
	receiving
	sending

	// What the kernel has reported.
	readable
	writable
	errored

	// readToEmpty means that a short read does not prove there is no more to
	// read: an end of stream, urgent data or a message boundary may follow.
	readToEmpty
	listed // in ready or later
)

func (s *socket) is(all state) bool { return s.state&all == all }

func (s *socket) note(events uint32) {
	if events&(unix.EPOLLERR|unix.EPOLLHUP) != 0 {
		s.state |= errored | readable | writable | readToEmpty
	}
	if events&(unix.EPOLLRDHUP|unix.EPOLLPRI) != 0 {
		s.state |= readable | readToEmpty
	}
	if events&unix.EPOLLIN != 0 {
		s.state |= readable
	}
	if events&unix.EPOLLOUT != 0 {
		s.state |= writable
	}
}

// queue appends the socket to list if it has something to complete.
func (s *socket) queue(list []int32, fd int32) []int32 {
	due := s.is(receiving|readable) || s.is(writable) && s.state&(connecting|sending) != 0
	if !due || s.is(listed) {
		return list
	}
	s.state |= listed
	return append(list, fd)
}

// add registers a new descriptor, or closes it.
func (d *Driver) add(fd int, k sock.Kind, initial state) (driver.Socket, error) {
	if missing := fd + 1 - len(d.sockets); missing > 0 {
		d.sockets = append(d.sockets, make([]socket, missing)...)
	}
	s := &d.sockets[fd]
	if err := d.register(fd, s.generation, unix.EPOLLIN|unix.EPOLLOUT|unix.EPOLLRDHUP|unix.EPOLLPRI); err != nil {
		d.direct.Release(fd, k, false)
		return -1, err
	}
	if !k.Traits().Drains {
		initial |= readToEmpty
	}
	s.state, s.kind = s.state|open|initial, k
	return driver.Socket(fd), nil
}

// Listen implements driver.Driver.
func (d *Driver) Listen(at driver.Endpoint, o driver.Options) (driver.Socket, error) {
	fd, k, err := d.direct.Listen(at, o)
	if err != nil {
		return -1, err
	}
	return d.add(fd, k, 0)
}

// Connect implements driver.Driver.
func (d *Driver) Connect(to driver.Endpoint, o driver.Options) (driver.Socket, error) {
	fd, k, err := d.direct.Connect(to, o)
	if err != nil {
		return -1, err
	}
	return d.add(fd, k, connecting)
}

// Adopt implements driver.Driver.
func (d *Driver) Adopt(f *os.File, as driver.Description, o driver.Options) (driver.Socket, error) {
	fd, err := sock.Adopt(f, as, o)
	if err != nil {
		return -1, err
	}
	return d.add(fd, sock.Adopted(as), 0)
}

// Dropped implements driver.Driver.
func (*Driver) Dropped(s driver.Socket) int { return sock.Dropped(int(s)) }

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
	d.later = s.queue(d.later, int32(fd))
}

// Send implements driver.Driver. It keeps no bytes: Writable asks for the rest.
func (d *Driver) Send(fd driver.Socket, b []byte, to netip.AddrPort) (int, error) {
	s := &d.sockets[fd]
	n, full, err := d.direct.Send(int(fd), s.kind, b, to)
	if full {
		s.state = s.state&^writable | sending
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
func (d *Driver) Settled(s driver.Socket) bool {
	return sock.Settled(int(s), d.sockets[s].kind.Network)
}

// Release implements driver.Driver.
func (d *Driver) Release(fd driver.Socket, reset bool) {
	s := &d.sockets[fd]
	if s.kind.Shared { // Closing would leave it registered for as long as another has it open.
		_ = unix.EpollCtl(d.pollFD, unix.EPOLL_CTL_DEL, int(fd), nil)
	}
	d.direct.Release(int(fd), s.kind, reset)
	s.generation++
	s.state &= listed
}
