package uring

import (
	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
)

// tag ties a result to its request. From the top it holds the socket's
// generation in 30 bits, its descriptor in 31, and the call in 3.
type tag uint64

// call is what a socket's request does.
type call uint8

const (
	receiveCall call = iota + 2
	sendCall
	pollInCall
	pollOutCall
)

// The tags that belong to no socket.
const (
	noTag tag = iota
	wakeTag
)

func (s *socket) tag(fd int32, c call) tag { return tag(s.generation)<<34 | tag(fd)<<3 | tag(c) }

func (t tag) fd() int32  { return int32(t >> 3 & (1<<31 - 1)) }
func (t tag) call() call { return call(t & 7) }

// intake is the call that waits for the socket's input.
func (s *socket) intake() call {
	if s.has(listener | datagram) {
		return pollInCall
	}
	return receiveCall
}

// multishotTotal ends a multishot receive. The kernel checks it after each
// buffer, so one request brings less than driver.Overrun.
const multishotTotal = driver.Overrun - bufferSize

// queueChanges makes the requests that sockets have come to need. Making them
// only now means that none is waiting unsubmitted when its socket is released.
func (d *Driver) queueChanges() {
	for _, fd := range d.changed {
		s := &d.sockets[fd]
		s.state &^= inChanged
		d.queueSend(fd)
		if s.has(connecting|blocked) && !s.is(outArmed) {
			s.state |= outArmed
			d.queuePoll(fd, pollOutCall, unix.POLLOUT)
		}
		switch {
		case s.state&(receiving|inArmed|connecting) != receiving:
		case s.is(readable):
			d.enlist(fd)
		case s.intake() == pollInCall:
			s.state |= inArmed
			d.queuePoll(fd, pollInCall, unix.POLLIN)
		default:
			s.state |= inArmed
			d.queueReceive(fd)
		}
	}
	d.changed = d.changed[:0]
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
	d.inFlight++
}

func (d *Driver) queuePoll(fd int32, c call, events uint32) {
	if cpu.IsBigEndian {
		events <<= 16 // The kernel swaps the halves.
	}
	*d.request() = request{opcode: opPoll, fd: fd, tag: d.sockets[fd].tag(fd, c), opFlags: events}
	d.inFlight++
}

func (d *Driver) queueReceive(fd int32) {
	s, q := &d.sockets[fd], d.request()
	*q = request{opcode: opReceive, fd: fd, tag: s.tag(fd, receiveCall), flags: selectBuffer, priority: pollFirst}
	if d.config.multishot && !s.is(local) {
		q.priority, q.total = multishot, multishotTotal
	}
	d.inFlight++
}
