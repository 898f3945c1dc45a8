package uring

import (
	"errors"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/sock"
)

// Driver implements driver.Driver.
type Driver struct {
	driver.Host
	config  config
	ring    *ring
	buffers buffers
	waker   waker
	direct  *sock.Direct

	sockets []socket // by descriptor
	changed []int32  // sockets that may need requests
	backlog []int32  // sockets with input that is asked for, oldest first

	sends    int   // since the last Wait
	receives int   // whose results have not been taken
	prompt   bool  // a queued request is sure to have a result at once
	woken    bool  // the waker's result has been reaped
	err      error // the ring failed, for good

	thread int32 // that the loop was last seen on
	stay   int   // for how many looks, up to stableAfter

	// The completions of this turn come from results, and then from reading
	// the sockets in ready.
	results       []result
	ready         []int32
	taken, served int // how many of each are done with
}

// Wait implements driver.Driver. On a busy loop it makes one system call, which
// sends the last turn's replies, receives for this turn, and learns which
// sockets have input for the next.
func (d *Driver) Wait(deadline time.Duration) error {
	d.results = d.results[:copy(d.results, d.results[d.taken:])]
	d.ready = d.ready[:copy(d.ready, d.ready[d.served:])]
	d.taken, d.served, d.sends = 0, 0, 0
	d.direct.NextSocket()
	d.buffers.publish()
	for {
		d.queueChanges()
		admitted := d.admit()
		timeout := d.timeLeft(deadline)
		if d.prompt || len(d.changed)+len(d.backlog) > 0 {
			d.enter(driver.Poll)
		} else {
			d.enter(timeout)
		}
		if (admitted || len(d.backlog) == 0) && (timeout == driver.Poll || d.due()) {
			break
		}
	}
	if deadline != driver.Poll && d.Elapsed()-longPause > deadline {
		d.tryAllSockets()
	} else if len(d.backlog) > 0 && d.Stalled(deadline) {
		d.catchUp()
	}
	if d.woken {
		d.woken = false
		d.waker.pending.Store(false)
	}
	return d.err
}

// catchUp has the whole backlog read in this turn, by direct calls.
func (d *Driver) catchUp() {
	for _, fd := range d.backlog {
		d.sockets[fd].state &^= inBacklog
		d.serve(fd)
	}
	d.backlog = d.backlog[:0]
}

// due reports that a Wait has a reason to end, other than its deadline.
func (d *Driver) due() bool { return len(d.results) > 0 || len(d.ready) > 0 || d.woken || d.err != nil }

// timeLeft returns how long the next call may sleep.
func (d *Driver) timeLeft(deadline time.Duration) time.Duration {
	switch {
	case deadline == driver.Poll || d.due():
		return driver.Poll
	case deadline == driver.Never:
		return driver.Never
	}
	return max(deadline-d.Elapsed(), driver.Poll)
}

// request returns the place of a new request, which the caller overwrites.
func (d *Driver) request() *request {
	if d.ring.full() {
		d.enter(driver.Poll)
	}
	return d.ring.next()
}

// enter submits what is queued, waits as ring.enter does, and reaps the results.
func (d *Driver) enter(timeout time.Duration) {
	for d.prompt = false; ; timeout = driver.Poll {
		if err := d.ring.enter(timeout); err != nil {
			d.err = err
			return
		}
		// What did not fit in the ring comes with the next call.
		d.reap()
		if d.ring.flags.Load()&overflowed == 0 {
			return
		}
	}
}

// Submit implements driver.Driver. Receiving starts only with the next Wait.
func (d *Driver) Submit() {
	for _, fd := range d.changed {
		d.queueSend(fd)
	}
	if d.prompt {
		d.enter(driver.Poll)
	}
}

// Wake implements driver.Driver.
func (d *Driver) Wake() { d.waker.wake() }

// Close implements driver.Driver.
func (d *Driver) Close() error {
	if d.ring.fd < 0 {
		return nil
	}
	for fd := range d.sockets {
		if d.sockets[fd].is(open) {
			d.Release(driver.Socket(fd), false)
		}
	}
	d.changed, d.backlog, d.results, d.ready, d.taken, d.served = nil, nil, nil, nil, 0, 0
	return errors.Join(d.waker.close(), d.ring.close(), d.buffers.close())
}

// longPause past a deadline means that the process was stopped, or had no processor.
const longPause = 50 * time.Millisecond

// tryAllSockets reads without waiting for the polls. After a pause, the threads that report
// for them may not have run yet, and a socket must not time out while its input waits.
func (d *Driver) tryAllSockets() {
	for fd := range d.sockets {
		if s := &d.sockets[fd]; s.has(open) && s.has(receiving) && !s.has(connecting) {
			s.state |= readable
			d.enlist(int32(fd))
		}
	}
	d.catchUp()
}
