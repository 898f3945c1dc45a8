package uring

import (
	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

// tag ties a result to its request. From the top it holds the socket's
// generation in 31 bits, its descriptor in 31, and the call in 2.
type tag uint64

// call is what a socket's request does.
type call uint8

const (
	pollCall call = iota + 1
	receiveCall
	sendCall
)

// The tags that belong to no socket.
const (
	noTag   tag = 0
	wakeTag tag = 1 << 2
)

func (s *socket) tag(fd int32, c call) tag { return tag(s.generation)<<33 | tag(fd)<<2 | tag(c) }

func (t tag) fd() int32  { return int32(t >> 2 & (1<<31 - 1)) }
func (t tag) call() call { return call(t & 3) }

// queueChanges makes the requests that sockets have come to need. Making them
// only now means that none is waiting unsubmitted when its socket is released.
func (d *Driver) queueChanges() {
	n, located := len(d.changed), false
	for i := range n { // A full ring is reaped, which may add to the list.
		fd := d.changed[i]
		s := &d.sockets[fd]
		s.state &^= inChanged
		d.queueSend(fd)
		switch {
		case s.is(open) && !s.is(polled):
			if !located {
				d.locate()
				located = true
			}
			d.queuePoll(fd)
		case s.is(misplaced):
			s.state &^= misplaced
			d.queueCancel(fd)
		}
	}
	d.changed = d.changed[:copy(d.changed, d.changed[n:])]
}

// admit takes a turn's worth of sockets from the backlog, and reports whether
// there was one.
func (d *Driver) admit() bool {
	n, waiting := 0, len(d.backlog)
	for ; n < waiting && d.receives < int(d.config.batch); n++ {
		fd := d.backlog[n]
		s := &d.sockets[fd]
		s.state &^= inBacklog
		switch {
		case !s.wanted():
		case !s.batches():
			d.serve(fd)
		default:
			d.queueReceive(fd)
		}
	}
	d.backlog = d.backlog[:copy(d.backlog, d.backlog[n:])]
	return waiting > 0
}

// queuePoll asks for the socket's readiness now, and at each change from now on.
func (d *Driver) queuePoll(fd int32) {
	s, events := &d.sockets[fd], uint32(unix.POLLIN|unix.POLLOUT|unix.POLLRDHUP)
	if cpu.IsBigEndian {
		events <<= 16 // The kernel swaps the halves.
	}
	s.state, s.thread = s.state|polled, d.thread
	*d.request() = request{opcode: opPoll, fd: fd, tag: s.tag(fd, pollCall), length: multishot, opFlags: events}
}

func (d *Driver) queueCancel(fd int32) {
	*d.request() = request{opcode: opCancel, fd: -1, address: uint64(d.sockets[fd].tag(fd, pollCall))}
}

func (d *Driver) queueReceive(fd int32) {
	s := &d.sockets[fd]
	s.state = s.state&^readable | reading
	*d.request() = request{
		opcode: opReceive, fd: fd, tag: s.tag(fd, receiveCall), flags: selectBuffer, opFlags: unix.MSG_DONTWAIT,
		length: bufferSize, // Only since Linux 6.0 does 0 stand for the whole buffer.
	}
	d.receives++
	d.prompt = true
}

// queueSend queues the socket's batched send, if it has one. The send cannot
// wait, so the kernel is done with the bytes once it is submitted. Until then
// s.unsent keeps them alive, and storing them there put them on the heap.
func (d *Driver) queueSend(fd int32) {
	s := &d.sockets[fd]
	if !s.is(held) {
		return
	}
	s.state &^= held
	*d.request() = request{
		opcode: opSend, fd: fd, tag: s.tag(fd, sendCall),
		address: addressOf(&s.unsent[0]), length: uint32(len(s.unsent)), opFlags: unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL,
	}
	d.prompt = true
}
