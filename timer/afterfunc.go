package timer

import (
	"time"

	"github.com/axle/axle/wheel"
)

// A Timer is a one-shot that can be used again, in the manner of a
// [time.Timer] made by [time.AfterFunc]. Any goroutine may call its methods.
type Timer struct {
	shard *shard
	fn    func()
	id    wheel.ID // of the latest arming; guarded by the shard's lock
}

// AfterFunc calls f once d has passed, as [Task.Func] is called. On a closed
// service it returns a timer that never fires. Any goroutine may call it.
func (s *Service) AfterFunc(d time.Duration, f func()) *Timer {
	t, at := &Timer{fn: f}, deadline(s.now(), d)
	t.shard = s.lockHome()
	t.arm(at)
	t.shard.mu.Unlock()
	return t
}

// Stop prevents the timer from firing. It reports false if the timer had fired
// or been stopped already, and does not wait for the function to return. Any
// goroutine may call it.
func (t *Timer) Stop() bool {
	sh := t.shard
	sh.lock()
	defer sh.mu.Unlock()
	if sh.closed() {
		return false
	}
	_, ok := sh.wheel.Cancel(t.id)
	return ok
}

// Reset makes the timer fire d from now, and reports whether it was pending.
// If it was not, the function is called once more, perhaps while its last call
// is still running. After the service is closed, Reset does nothing. Any
// goroutine may call it.
func (t *Timer) Reset(d time.Duration) bool {
	sh := t.shard
	at := deadline(time.Since(sh.epoch), d)
	sh.lock()
	defer sh.mu.Unlock()
	return t.arm(at)
}

// arm needs the lock, and reports whether the timer was pending.
func (t *Timer) arm(at time.Duration) bool {
	sh := t.shard
	if sh.closed() {
		return false
	}
	pending := sh.wheel.Move(t.id, at)
	if !pending {
		t.id = sh.wheel.Add(at, entry{fn: t.fn})
	}
	sh.wakeBy(at)
	return pending
}
