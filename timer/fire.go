package timer

import (
	"time"

	"github.com/axle/axle/wheel"
)

// firingsPerLock bounds how long a pass keeps others from the shard.
const firingsPerLock = 256

// A call is a firing whose callback has yet to return.
type call struct {
	id ID
	entry
}

// wake is what the alarm runs, on a goroutine of its own. It takes the lock.
func (sh *shard) wake() {
	sh.expiring.Lock()
	sh.mu.Lock()
	if !sh.closed() {
		sh.fireDue()
	}
	sh.expiring.Unlock()
	sh.runCalls()
}

func (sh *shard) fireDue() {
	now, fired := time.Since(sh.epoch), 0
	sh.wakeAt = 0 // so that nobody sets the alarm during the pass
	for id, e := range sh.wheel.Expire(now) {
		if e.series != nil {
			sh.tick(id, e, now)
		} else {
			sh.wheel.Cancel(id) // now, since the lock may be let go before the body ends
			sh.fire(call{ID(id) | sh.tag, e})
		}
		fired++
		if fired%firingsPerLock == 0 {
			sh.ensureWorker()
			sh.mu.Unlock()
			sh.mu.Lock()
		}
	}
	sh.wakeAt = never
	sh.setAlarm()
}

// tick fires a periodic task. If its last call has not returned, the task is
// put aside until it has.
func (sh *shard) tick(id wheel.ID, e entry, now time.Duration) {
	if e.series.busy {
		e.series.behind = true
		sh.wheel.Move(id, never)
		return
	}
	e.series.advance(now)
	e.series.busy = e.fn != nil
	sh.wheel.Move(id, e.series.due)
	sh.fire(call{ID(id) | sh.tag, e})
}

func (sh *shard) fire(c call) {
	if c.fn == nil {
		c.notify.post(c.notice(), c.series)
		return
	}
	c.notify = c.notify.expect()
	sh.calls.push(c)
}

func (c call) notice() Notice {
	if c.series != nil {
		return Notice{ID: c.id, Kind: Ticked, Count: 1}
	}
	return Notice{ID: c.id, Kind: Fired, Count: 1}
}

// ensureWorker makes sure that a worker is on its way to the queued calls. A
// worker does so before each callback, so one that blocks holds up no other,
// and yet a run of quick ones shares a few goroutines.
func (sh *shard) ensureWorker() {
	if sh.calls.len() > 0 && !sh.workerPending {
		sh.workerPending = true
		go sh.worker()
	}
}

// work takes the lock.
func (sh *shard) work() {
	sh.mu.Lock()
	sh.workerPending = false
	sh.runCalls()
}

// runCalls runs calls until none is queued, and releases the lock.
func (sh *shard) runCalls() {
	for sh.calls.len() > 0 {
		c := sh.calls.pop()
		if c.series != nil && c.series.canceled {
			c.notify.dropExpected()
			sh.resume(c)
			continue
		}
		sh.ensureWorker()
		sh.mu.Unlock()
		sh.run(c)
		sh.mu.Lock()
	}
	sh.mu.Unlock()
}

// run is called without the lock.
func (sh *shard) run(c call) {
	defer sh.returned(c) // also if the callback ends its goroutine
	c.fn()
}

// returned takes the lock.
func (sh *shard) returned(c call) {
	c.notify.postExpected(c.notice(), c.series)
	if c.series != nil {
		sh.mu.Lock()
		sh.resume(c)
		sh.mu.Unlock()
	}
}

// resume applies what happened to a periodic task while its callback ran.
func (sh *shard) resume(c call) {
	s := c.series
	s.busy = false
	switch {
	case s.canceled:
		s.owed.postExpected(Notice{ID: c.id, Kind: Canceled}, nil)
	case s.behind:
		s.behind = false
		sh.wheel.Move(sh.local(c.id), 0)
		sh.wakeBy(0)
	}
}
