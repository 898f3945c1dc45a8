package uring

import (
	"errors"
	"fmt"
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
	bell    bell
	direct  *sock.Direct

	sockets []socket         // by descriptor
	paths   map[int32]string // of unix listeners
	changed []int32          // sockets that may need requests in the next Wait
	sends   int              // since the last Wait

	inFlight int   // sockets' requests whose last result has not been reaped
	woken    bool  // the bell's result has been reaped
	err      error // the ring failed, for good

	// The completions of this turn come from results, and then from reading
	// the sockets in ready.
	results       []result
	ready         []int32
	taken, served int // how many of each are done with
	reads         int // how often the socket being served has been read
}

// Wait implements driver.Driver.
func (d *Driver) Wait(deadline time.Duration) error {
	d.results = d.results[:copy(d.results, d.results[d.taken:])]
	d.ready = d.ready[:copy(d.ready, d.ready[d.served:])]
	d.taken, d.served, d.reads, d.sends = 0, 0, 0, 0
	d.buffers.publish()
	d.queueChanges()
	for {
		timeout := d.patience(deadline)
		if d.enter(timeout); timeout == driver.Poll || d.due() {
			break
		}
	}
	if d.woken {
		d.woken = false
		d.bell.rung.Store(false)
	}
	return d.err
}

// due reports that a Wait has a reason to end, other than its deadline.
func (d *Driver) due() bool { return len(d.results) > 0 || len(d.ready) > 0 || d.woken || d.err != nil }

func (d *Driver) patience(deadline time.Duration) time.Duration {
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
	for {
		if err := d.ring.enter(timeout); err != nil {
			d.err = err
			return
		}
		// What did not fit in the ring comes with the next call.
		if d.reap(); d.ring.flags.Load()&overflowed == 0 {
			return
		}
		timeout = driver.Poll
	}
}

// reap adds the sockets' new results to d.results.
func (d *Driver) reap() {
	kept := len(d.results)
	d.results = d.ring.drain(d.results)
	for _, r := range d.results[kept:] {
		switch r.tag {
		case wakeTag:
			d.woken = true
		case noTag:
		default:
			if r.flags&hasMore == 0 {
				d.inFlight--
			}
			d.results[kept] = r
			kept++
		}
	}
	d.results = d.results[:kept]
}

// await reaps until done says so, and reports whether it did. What it waits for
// is a moment's work for a thread that the loop has left, unless that is stuck.
func (d *Driver) await(done func() bool) bool {
	const patience = 5 * time.Second
	d.enter(driver.Poll)
	for deadline := d.Elapsed() + patience; !done(); {
		left := deadline - d.Elapsed()
		if left <= 0 || d.err != nil {
			return false
		}
		d.enter(left)
	}
	return true
}

// Submit implements driver.Driver. Receiving starts only with the next Wait.
func (d *Driver) Submit() {
	for _, fd := range d.changed {
		d.queueSend(fd)
	}
	if d.ring.queued != d.ring.submitted {
		d.enter(driver.Poll)
	}
}

// Wake implements driver.Driver.
func (d *Driver) Wake() { d.bell.ring() }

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
	var err error
	if d.await(func() bool { return d.inFlight == 0 }) {
		err = d.buffers.close()
	} else { // The kernel may yet write to the buffers, so they stay mapped.
		err = errors.Join(fmt.Errorf("io_uring: %d requests did not end", d.inFlight), d.err)
	}
	d.changed, d.results, d.ready, d.taken, d.served = nil, nil, nil, 0, 0
	return errors.Join(err, d.bell.close(), d.ring.close())
}
