package uring

import (
	"cmp"
	"io"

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
		if d.sockets[fd].wanted() && d.read(fd, c) {
			return true
		}
		d.direct.NextSocket()
		d.sockets[fd].state &^= inReady
		d.enlist(fd)
	}
	return false
}

// complete takes a result, and reports whether it makes a completion.
func (d *Driver) complete(r result, c *driver.Completion) bool {
	fd := r.tag.fd()
	*c = driver.Completion{Socket: driver.Socket(fd)}
	if r.tag.call() == receiveCall {
		c.Data = d.buffers.claim(r)
		d.receives--
	}
	s := d.owner(r.tag)
	switch {
	case s == nil:
		return false
	case r.tag.call() == receiveCall:
		return d.received(fd, r, c)
	case r.tag.call() == sendCall:
		s.unsent, c.Op, c.N, c.Err = nil, driver.Sent, int(max(r.value, 0)), r.err("write")
	case s.is(connecting):
		s.state &^= connecting
		c.Op = driver.Connected
		if r.value&errorEvents != 0 {
			c.Err = sock.ConnectError(int(fd), s.kind)
		}
		d.enlist(fd)
	case s.is(blocked):
		s.state &^= blocked
		c.Op = driver.Writable
	default:
		return false // An earlier result said the same.
	}
	return true
}

func (d *Driver) received(fd int32, r result, c *driver.Completion) bool {
	s := &d.sockets[fd]
	s.state &^= reading
	c.Op = driver.Received
	switch {
	case r.errno() == unix.ENOBUFS || r.value > 0 && r.flags&nonEmpty != 0:
		s.state |= readable
		d.serve(fd)
		return r.value > 0
	case r.value <= 0:
		c.Data, c.Err = nil, cmp.Or(r.err("read"), io.EOF)
		s.state = s.state&^receiving | readable
	case s.is(ending) || !s.kind.Traits().Drains: // A unix socket does not always say that it has more.
		s.state |= readable
	}
	d.enlist(fd)
	return true
}

// read accepts or receives once, unless the socket has had its share of the turn.
func (d *Driver) read(fd int32, c *driver.Completion) bool {
	s := &d.sockets[fd]
	outcome := d.direct.Read(int(fd), s.kind, c)
	switch {
	case outcome == sock.Retry:
	case outcome == sock.Empty:
		s.state &^= readable
	case c.Err != nil:
		s.state &^= receiving
	case c.Op == driver.Accepted:
		d.add(int(c.Child), s.kind.Child(), 0)
	}
	return outcome == sock.Completed
}
