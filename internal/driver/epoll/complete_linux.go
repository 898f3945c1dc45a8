package epoll

import (
	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/sock"
)

// Next implements driver.Driver.
func (d *Driver) Next(c *driver.Completion) bool {
	for d.cursor < len(d.ready) {
		fd := d.ready[d.cursor]
		if d.complete(fd, c) {
			return true
		}
		d.cursor++
		d.direct.NextSocket()
		s := &d.sockets[fd]
		s.state &^= listed
		d.later = s.queue(d.later, fd)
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
		if s.is(errored) {
			c.Err = sock.ConnectError(int(fd), s.kind)
		}
		return true
	case s.is(sending | writable):
		s.state &^= sending
		*c = driver.Completion{Op: driver.Writable, Socket: driver.Socket(fd)}
		return true
	}
	return s.is(receiving|readable) && d.take(fd, c)
}

// take accepts or receives once, unless the socket has had its share of the turn.
func (d *Driver) take(fd int32, c *driver.Completion) bool {
	s := &d.sockets[fd]
	outcome := d.direct.Read(int(fd), s.kind, c)
	switch {
	case outcome == sock.Retry:
	case outcome == sock.Empty:
		s.state &^= readable
	case c.Err != nil:
		s.state &^= receiving
	case c.Op == driver.Accepted:
		c.Child, c.Err = d.add(int(c.Child), s.kind.Child(), 0)
		if c.Err != nil {
			d.sockets[fd].state &^= receiving
		}
	case !s.is(readToEmpty) && len(c.Data) < driver.MaxReceive:
		s.state &^= readable // which saves the read that would say EAGAIN
	}
	return outcome == sock.Completed
}
