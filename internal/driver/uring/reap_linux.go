package uring

import (
	"os"

	"golang.org/x/sys/unix"
)

const errorEvents = unix.POLLERR | unix.POLLHUP

// stableAfter is how often in a row the loop must be found on one thread before
// polls are moved there. One that hops about would move them for nothing.
const stableAfter = 16

func (r result) errno() unix.Errno { return unix.Errno(max(-r.value, 0)) }

func (r result) err(call string) error {
	if r.value >= 0 {
		return nil
	}
	return os.NewSyscallError(call, r.errno())
}

// owner returns the socket of a tag, or nil if it has been released.
func (d *Driver) owner(t tag) *socket {
	if s := &d.sockets[t.fd()]; s.tag(t.fd(), t.call()) == t {
		return s
	}
	return nil
}

// locate notes which thread the loop is on.
func (d *Driver) locate() {
	if thread := int32(unix.Gettid()); thread != d.thread {
		d.thread, d.stay = thread, 0
	}
	d.stay = min(d.stay+1, stableAfter)
}

// reap notes what the kernel has reported, in its order, and adds to d.results
// what may make a completion.
func (d *Driver) reap() {
	kept, located := len(d.results), false
	d.results = d.ring.drain(d.results)
	for _, r := range d.results[kept:] {
		keep := false
		switch {
		case r.tag == wakeTag:
			d.woken = true
		case r.tag == noTag:
		case r.tag.call() != pollCall:
			keep = d.noteTransfer(r)
		case d.owner(r.tag) != nil:
			if !located {
				d.locate()
				located = true
			}
			keep = d.notePoll(r)
		}
		if keep {
			d.results[kept] = r
			kept++
		}
	}
	d.results = d.results[:kept]
}

// noteTransfer reports whether a send or a receive did more than find that it
// would have to wait.
func (d *Driver) noteTransfer(r result) bool {
	s := d.owner(r.tag)
	if s == nil || r.errno() != unix.EAGAIN {
		return true
	}
	if r.tag.call() == sendCall {
		s.unsent = nil
		s.state |= blocked
		return false
	}
	d.buffers.claim(r)
	d.receives--
	s.state &^= reading
	d.enlist(r.tag.fd())
	return false
}

// notePoll reports whether a connect or a send has been waiting for the result.
func (d *Driver) notePoll(r result) bool {
	fd := r.tag.fd()
	s := &d.sockets[fd]
	switch {
	case r.flags&hasMore == 0:
		// It was cancelled, its thread has exited or the ring overflowed. A new
		// poll reports what this one missed.
		s.state &^= polled | misplaced
		d.touch(fd)
		return false
	case s.thread != d.thread && d.stay == stableAfter:
		s.state, s.thread = s.state|misplaced, d.thread
		d.touch(fd)
	}
	if r.value&(errorEvents|unix.POLLRDHUP) != 0 {
		s.state |= ending
	}
	if r.value&(errorEvents|unix.POLLRDHUP|unix.POLLIN) != 0 {
		s.state |= readable
		d.enlist(fd)
	}
	return r.value&(errorEvents|unix.POLLOUT) != 0 && s.has(connecting|blocked)
}
