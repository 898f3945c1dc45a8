package core

import (
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/saturate"
	"github.com/axle/axle/wheel"
)

// Timer is a handle on an entry of the loop's wheel. The zero Timer is finished.
type Timer struct {
	loop *Loop
	id   wheel.ID
}

// levels returns the wheel's lower levels; it adds the rest itself. The second
// is wide, so that at the default tick a timer of up to 1.6s is filed again only
// once before it fires, and one of up to 100s twice.
func levels(tick time.Duration) []wheel.Level {
	var all []wheel.Level
	for _, slots := range []int{64, 256, 64} {
		all = append(all, wheel.Level{Tick: tick, Slots: slots})
		if tick > driver.Never/time.Duration(slots) {
			break
		}
		tick *= time.Duration(slots)
	}
	return all
}

// Deadline returns the time on the loop's clock that lies d from now, without
// overflow. Any goroutine may call it.
func (l *Loop) Deadline(d time.Duration) time.Duration { return saturate.Add(l.Elapsed(), max(d, 0)) }

// After arms a one-shot timer.
func (l *Loop) After(d time.Duration, fn func()) Timer {
	mustHave(fn, "After")
	return l.At(l.Deadline(d), fn)
}

// At arms a one-shot timer for a time on the loop's clock.
func (l *Loop) At(deadline time.Duration, fn func()) Timer {
	if l.debug == nil && l.inside {
		return Timer{l, l.timers.Add(deadline, fn)}
	}
	l.CheckCaller()
	if l.Closed() {
		return Timer{}
	}
	t := Timer{l, l.timers.Add(deadline, fn)}
	l.noteTimer(t.id)
	l.publishIfIdle()
	return t
}

// Every arms a periodic timer. Its grid is the deadline in the wheel, so that
// postponing the timer moves the grid too.
func (l *Loop) Every(period time.Duration, fn func()) Timer {
	mustHave(fn, "Every")
	if period <= 0 {
		panic("axle: Every with a period of zero or less")
	}
	return l.After(period, func() {
		id := l.firing
		l.firing = 0 // It lives on, so its callback may cancel or postpone it.
		due, _ := l.timers.Deadline(id)
		now := l.Elapsed()
		l.timers.Move(id, saturate.Add(now-(now-due)%period, period))
		fn()
	})
}

// Cancel reports whether it prevented a firing.
func (t Timer) Cancel() bool {
	l := t.loop
	if l == nil {
		return false
	}
	l.CheckCaller()
	if t.id == l.firing {
		return false
	}
	_, ok := l.timers.Cancel(t.id)
	l.publishIfIdle()
	return ok
}

// Postpone moves the next firing to d from now, unless the timer is finished.
func (t Timer) Postpone(d time.Duration) bool {
	return t.loop != nil && t.Move(t.loop.Deadline(d))
}

// Move is Postpone to a time on the loop's clock.
func (t Timer) Move(deadline time.Duration) bool {
	l := t.loop
	if l == nil {
		return false
	}
	l.CheckCaller()
	return t.id != l.firing && l.timers.Move(t.id, deadline)
}

// runTimers fires what was due when the turn began.
func (l *Loop) runTimers(now time.Duration) {
	if l.Halted() || l.timers.Len() == 0 {
		return
	}
	// Lateness takes a fresh look at the clock for each of the first timers,
	// and then only now and again: in a crowd, it would be most of the cost.
	const often = 16
	fired, clock := 0, now
	for id, fn := range l.timers.Expire(now) {
		if fired < often || fired%often == 0 {
			clock = l.Elapsed()
		}
		fired++
		due, _ := l.timers.Deadline(id)
		l.stats.lateness.Add(clock - due)
		l.firing = id
		l.call(fn)
		if l.Halted() {
			break
		}
	}
	l.firing = 0
}
