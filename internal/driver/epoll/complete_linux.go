package epoll

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/sock"
)

// How often one socket is read in a turn, so that a busy one starves nobody.
// Two reads let a stream's end arrive in the turn of its last bytes.
const (
	streamReads  = 2
	messageReads = 64
)

// Next implements driver.Driver.
func (d *Driver) Next(c *driver.Completion) bool {
	for d.cursor < len(d.ready) {
		fd := d.ready[d.cursor]
		if d.complete(fd, c) {
			return true
		}
		d.cursor++
		d.reads = 0
		s := &d.sockets[fd]
		s.state &^= listed
		d.later = s.enlist(d.later, fd)
	}
	return false
}

// complete does the socket's next operation, if it has one left in this turn.
func (d *Driver) complete(fd int32, c *driver.Completion) bool {
	s := &d.sockets[fd]
	switch {
	case s.is(connecting | writable):
		s.state &^= connecting
		*c = driver.Completion{Op: driver.Connected, Socket: driver.Socket(fd)}
		if s.is(faulty) {
			c.Err = connectError(int(fd))
		}
		return true
	case s.is(sending | writable):
		s.state &^= sending
		*c = driver.Completion{Op: driver.Writable, Socket: driver.Socket(fd)}
		return true
	case !s.is(receiving | readable):
		return false
	case s.is(listener):
		return d.accept(fd, c)
	default:
		return d.receive(fd, c)
	}
}

func connectError(fd int) error {
	code, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ERROR)
	if err == nil && code != 0 {
		err = unix.Errno(code)
	}
	return os.NewSyscallError("connect", err)
}

func (d *Driver) accept(fd int32, c *driver.Completion) bool {
	for d.reads < messageReads {
		d.reads++
		child, errno := sock.Accept(int(fd), &d.addr)
		if errno == unix.EAGAIN {
			d.sockets[fd].state &^= readable
			break
		}
		if sock.Passing(errno) {
			continue
		}
		*c = driver.Completion{Op: driver.Accepted, Socket: driver.Socket(fd), Peer: d.addr.IP()}
		if errno != 0 {
			c.Err = os.NewSyscallError("accept4", errno)
		} else {
			c.Child, c.Err = d.adopt(child, d.sockets[fd].state&thorough)
		}
		if c.Err != nil {
			d.sockets[fd].state &^= receiving
		}
		return true
	}
	return false
}

func (d *Driver) receive(fd int32, c *driver.Completion) bool {
	s := &d.sockets[fd]
	limit, from := streamReads, (*sock.Addr)(nil)
	if s.is(datagram) {
		limit, from = messageReads, &d.addr
	}
	if d.reads >= limit {
		return false
	}
	d.reads++
	n, errno := sock.Receive(int(fd), d.buf, from)
	switch errno {
	case unix.EAGAIN:
		s.state &^= readable
		return false
	case unix.EINTR:
		return false
	}
	*c = driver.Completion{Op: driver.Received, Socket: driver.Socket(fd)}
	switch {
	case errno != 0:
		c.Err = os.NewSyscallError("read", errno)
		s.state &^= receiving
	case from != nil:
		c.Data, c.Peer = d.buf[:n], from.IP()
	case n == 0:
		c.Err = io.EOF
		s.state &^= receiving
	default:
		c.Data = d.buf[:n]
		if n < len(d.buf) && !s.is(thorough) {
			s.state &^= readable // which saves the read that would say EAGAIN
		}
	}
	return true
}
