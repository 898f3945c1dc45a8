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
			c.Err = sock.ConnectError(int(fd))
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
	kind, limit := d.sockets[fd].state, sock.StreamReads
	if kind&(listener|datagram) != 0 {
		limit = sock.MessageReads
	}
	outcome := sock.Retry
	for ; outcome == sock.Retry && d.reads < limit; d.reads++ {
		if kind&listener == 0 {
			outcome = d.direct.Receive(int(fd), kind&datagram != 0, c)
		} else if outcome = d.direct.Accept(int(fd), c); outcome == sock.Completed && c.Err == nil {
			c.Child, c.Err = d.adopt(int(c.Child), kind&thorough)
		}
	}
	switch s := &d.sockets[fd]; {
	case outcome == sock.Retry:
	case outcome == sock.Empty:
		s.state &^= readable
	case c.Err != nil:
		s.state &^= receiving
	case kind&(listener|datagram|thorough) == 0 && len(c.Data) < driver.MaxReceive:
		s.state &^= readable // which saves the read that would say EAGAIN
	}
	return outcome == sock.Completed
}
