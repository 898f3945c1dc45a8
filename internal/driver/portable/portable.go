package portable

import (
	"net"
	"runtime"
	"sync"
	"time"

	"github.com/axle/axle/internal/driver"
)

// Driver implements driver.Driver.
type Driver struct {
	driver.Host
	wake  chan struct{}
	timer *time.Timer

	lastWait time.Duration // when it ended, if there were sockets then

	sockets     []*socket // by number
	freeNumbers []driver.Socket
	goroutines  sync.WaitGroup
	gaveWork    bool // one of them was given work since the last Wait

	mu      sync.Mutex
	inbox   []event
	arrival chan struct{} // the inbox may have filled

	ready        []event // the completions of this turn
	cursor       int
	lastReceiver *socket // of the last completion's Data
}

// event is a completion on its way to the loop.
type event struct {
	driver.Completion
	from  *socket
	child net.Conn // accepted, and as yet without a number
}

// Open returns a new driver.
func Open() driver.Driver {
	d := &Driver{
		Host:    driver.NewHost(),
		wake:    make(chan struct{}, 1),
		arrival: make(chan struct{}, 1),
		timer:   time.NewTimer(time.Hour),
	}
	d.timer.Stop()
	return d
}

// signal leaves a token in a channel that has room for one.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// post hands an event to the loop. The sockets' goroutines call it.
func (d *Driver) post(e event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if e.from.released {
		e.drop()
		return
	}
	d.inbox = append(d.inbox, e)
	if len(d.inbox) == 1 {
		signal(d.arrival)
	}
}

func (e *event) drop() {
	if e.child != nil {
		e.child.Close()
		e.child = nil
	}
}

// collect adds the inbox to the turn's completions, and reports if there are any.
func (d *Driver) collect() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ready = append(d.ready, d.inbox...)
	clear(d.inbox)
	d.inbox = d.inbox[:0]
	return len(d.ready) > 0
}

// Wait implements driver.Driver.
func (d *Driver) Wait(deadline time.Duration) error {
	defer d.catchUpIfLate(deadline)
	d.returnBuffer()
	untaken := copy(d.ready, d.ready[d.cursor:])
	clear(d.ready[untaken:])
	d.ready, d.cursor = d.ready[:untaken], 0

	if !d.collect() && deadline != driver.Poll && d.block(deadline) {
		d.gaveWork = false
		return nil
	}
	if d.gaveWork { // A loop that never blocks would keep them from its P.
		d.gaveWork = false
		runtime.Gosched()
		d.collect()
	}
	select {
	case <-d.wake:
	default:
	}
	return nil
}

// block waits for a reason to end a Wait, unless the deadline has passed.
func (d *Driver) block(deadline time.Duration) bool {
	if deadline != driver.Never {
		left := deadline - d.Elapsed()
		if left <= 0 {
			return false
		}
		d.timer.Reset(left)
		defer d.timer.Stop()
	}
	for {
		select {
		case <-d.arrival:
			if !d.collect() {
				continue
			}
		case <-d.wake:
			d.collect()
		case <-d.timer.C:
			d.collect()
		}
		return true
	}
}

// Next implements driver.Driver.
func (d *Driver) Next(c *driver.Completion) bool {
	d.returnBuffer()
	for d.cursor < len(d.ready) {
		e := &d.ready[d.cursor]
		d.cursor++
		if !e.from.released {
			d.take(e)
			*c = e.Completion
			return true
		}
	}
	return false
}

// take does the loop's share of an event.
func (d *Driver) take(e *event) {
	s := e.from
	e.Socket = s.id
	switch e.Op {
	case driver.Connected:
		d.connected(s)
	case driver.Accepted, driver.Received:
		d.lastReceiver = s
		switch {
		case e.Err != nil:
			s.receivePace.stopAfterError()
		case e.child != nil:
			e.Child = d.addConn(s.network, e.child).id
		default:
			s.direct.taken()
		}
	}
}

// returnBuffer lets the socket of the last completion use that one's room again.
func (d *Driver) returnBuffer() {
	if d.lastReceiver != nil {
		d.lastReceiver.receivePace.finish()
		d.lastReceiver, d.gaveWork = nil, true
	}
}

// Submit implements driver.Driver. Nothing is ever held back.
func (*Driver) Submit() {}

// Wake implements driver.Driver.
func (d *Driver) Wake() { signal(d.wake) }

// Close implements driver.Driver. It waits for the sockets' goroutines.
func (d *Driver) Close() error {
	for _, s := range d.sockets {
		if s != nil {
			d.Release(s.id, false)
		}
	}
	d.goroutines.Wait()
	d.inbox, d.ready, d.cursor, d.lastReceiver = nil, nil, 0, nil
	return nil
}
