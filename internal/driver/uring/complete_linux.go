package uring

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/sock"
)

// Next implements driver.Driver.
func (d *Driver) Next(c *driver.Completion) bool {
	for d.taken < len(d.results) {
		d.taken++
		if d.complete(d.results[d.taken-1], c) {
			return true
		}
	}
	for ; d.served < len(d.ready); d.served++ {
		fd := d.ready[d.served]
		if d.sockets[fd].is(receiving|readable) && d.read(fd, c) {
			return true
		}
		d.reads = 0
		d.sockets[fd].state &^= inReady
		d.touch(fd)
	}
	return false
}

func (r result) errno() unix.Errno { return unix.Errno(max(-r.value, 0)) }

// interrupted reports that a request must be made again. The kernel cancels
// those of a thread that has exited.
func (r result) interrupted() bool {
	errno := r.errno()
	return errno == unix.ECANCELED || errno == unix.EAGAIN || errno == unix.EINTR
}

// complete takes a result, and reports whether it makes a completion.
func (d *Driver) complete(r result, c *driver.Completion) bool {
	data, fd := d.buffers.claim(r), r.tag.fd()
	s := &d.sockets[fd]
	if r.tag != s.tag(fd, r.tag.call()) {
		return false // The socket has been released.
	}
	*c = driver.Completion{Socket: driver.Socket(fd)}
	switch r.tag.call() {
	case receiveCall:
		c.Op, c.Data = driver.Received, data
		return r.flags&hasMore != 0 || d.receiveEnded(fd, r, c)
	case sendCall:
		return d.sendEnded(fd, r, c)
	case pollOutCall:
		return d.pollOutEnded(fd, r, c)
	default:
		s.state &^= inArmed
		d.enlist(fd) // Whatever ended the poll, reading tells the truth.
		return false
	}
}

func (d *Driver) receiveEnded(fd int32, r result, c *driver.Completion) bool {
	s := &d.sockets[fd]
	s.state &^= inArmed
	d.touch(fd)
	switch {
	case r.value > 0:
		if r.flags&nonEmpty != 0 {
			d.enlist(fd)
		}
		return true
	case r.errno() == unix.ENOBUFS: // The bytes are still in the socket.
		d.enlist(fd)
		return false
	case r.interrupted(), r.value == 0 && !s.is(receiving): // The end of a stream can be read again.
		return false
	case r.value == 0:
		c.Err = io.EOF
	default:
		c.Err = os.NewSyscallError("read", r.errno())
	}
	c.Data = nil
	s.state &^= receiving
	return true
}

func (d *Driver) sendEnded(fd int32, r result, c *driver.Completion) bool {
	s := &d.sockets[fd]
	s.unsent, c.Op = nil, driver.Sent
	switch {
	case r.value >= 0:
		c.N = int(r.value)
	case r.interrupted():
		s.state |= blocked
		d.touch(fd)
		return false
	default:
		c.Err = os.NewSyscallError("write", r.errno())
	}
	return true
}

func (d *Driver) pollOutEnded(fd int32, r result, c *driver.Completion) bool {
	s := &d.sockets[fd]
	s.state &^= outArmed
	d.touch(fd)
	switch {
	case r.interrupted():
		return false
	case !s.is(connecting):
		c.Op = driver.Writable
	case r.value < 0:
		c.Op, c.Err = driver.Connected, os.NewSyscallError("connect", r.errno())
	case r.value&(unix.POLLERR|unix.POLLHUP) != 0:
		c.Op, c.Err = driver.Connected, sock.ConnectError(int(fd))
	default:
		c.Op = driver.Connected
	}
	s.state &^= connecting | blocked
	return true
}

// enlist has the socket read directly, in this turn.
func (d *Driver) enlist(fd int32) {
	s := &d.sockets[fd]
	if !s.is(inReady) {
		d.ready = append(d.ready, fd)
	}
	s.state |= readable | inReady
}

// read accepts or receives once, unless the socket has had its share of the turn.
func (d *Driver) read(fd int32, c *driver.Completion) bool {
	kind, limit := d.sockets[fd].state, sock.StreamReads
	messages := kind&(listener|datagram) != 0
	if messages {
		limit = sock.MessageReads
	}
	outcome := sock.Retry
	for ; outcome == sock.Retry && d.reads < limit; d.reads++ {
		if kind&listener == 0 {
			outcome = d.direct.Receive(int(fd), messages, c)
		} else if outcome = d.direct.Accept(int(fd), c); outcome == sock.Completed && c.Err == nil {
			d.adopt(int(c.Child), kind&local)
		}
	}
	switch s := &d.sockets[fd]; {
	case outcome == sock.Retry:
	case outcome == sock.Completed && c.Err != nil:
		s.state &^= receiving | readable
	case outcome == sock.Empty || !messages && len(c.Data) < driver.MaxReceive:
		s.state &^= readable // The next request finds whatever is left.
	}
	return outcome == sock.Completed
}
