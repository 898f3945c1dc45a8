package core

import (
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/goroutine"
)

// yieldEvery is how often a working loop passes through Go's scheduler. After 10ms
// without that, the runtime treats it as long-running: it sends a signal, takes the P
// away in every wait, and has its monitor thread look again every 20µs.
const yieldEvery = 8 * time.Millisecond

// turn runs the loop once, waiting no longer than until limit.
func (l *Loop) turn(limit time.Duration) error {
	l.planTrim()
	now, err := l.wait(min(limit, l.NextDeadline()))
	if err != nil {
		return err
	}
	l.clockIn(now)
	l.pace = pace{polledAt: now, left: maxShortTurns}
	l.runCompletions()
	l.runTimers(now)
	l.runQueued()
	l.flush()
	l.account(now)
	return l.takeHalt()
}

// NextDeadline returns the time until which the loop has nothing to do, unless its
// driver or another goroutine brings something: driver.Poll if work is queued.
func (l *Loop) NextDeadline() time.Duration {
	if l.hasWork() {
		return driver.Poll
	}
	if next, ok := l.timers.Next(); ok {
		return max(next, driver.Poll)
	}
	return driver.Never
}

func (l *Loop) hasWork() bool {
	return l.queued.len() > 0 || l.unflushed.len() > 0 || l.inbox.filled.Load()
}

// wait returns the time at which the driver's wait ended.
func (l *Loop) wait(deadline time.Duration) (time.Duration, error) {
	if l.yield {
		l.yield, l.yieldedAt = false, l.stats.lastTurn()
		runtime.Gosched()
	}
	if deadline != driver.Poll {
		l.inbox.asleep.Store(true)
		if l.inbox.filled.Load() {
			deadline = driver.Poll
		}
	}
	err := l.driver.Wait(deadline)
	if l.inbox.asleep.Load() {
		l.inbox.asleep.Store(false)
	}
	if err != nil {
		return 0, fmt.Errorf("axle: %s driver: %w", l.backend, err)
	}
	return l.Elapsed(), nil
}

// enter claims the loop for the calling goroutine, until leave.
func (l *Loop) enter() error {
	if !l.state.CompareAndSwap(idle, running) {
		if l.state.Load() == closed {
			return ErrClosed
		}
		return ErrRunning
	}
	l.inside, l.pace = true, pace{}
	l.runner.Set(goroutine.Self())
	now := l.Elapsed()
	l.stats.away.Add(int64(now - l.stats.ended))
	l.stats.markEnd(now)
	return nil
}

func (l *Loop) leave() {
	if began, working := l.stats.turnBegan(); working {
		l.clockOut(began)
	}
	l.driver.Submit()
	l.publish()
	l.inside = false
	l.runner.Set(0)
	l.state.Store(idle)
}

// Running reports whether the loop is inside Run, Close or their like. Any
// goroutine may call it.
func (l *Loop) Running() bool { return l.state.Load() == running }

// Step runs one turn without waiting, for a driver that runs many loops on one
// goroutine. A Stop stays in force for the next Run.
func (l *Loop) Step() error {
	if err := l.enter(); err != nil {
		return err
	}
	defer l.leave()
	return l.turn(driver.Poll)
}

// Rest is NextDeadline for a loop that is left alone until its next Step. The first
// post meanwhile wakes the driver.
func (l *Loop) Rest() time.Duration {
	l.inbox.asleep.Store(true)
	return l.NextDeadline()
}

// Stop ends the current Run, or else the next. Any goroutine may call it.
func (l *Loop) Stop() {
	if !l.stopping.Swap(true) {
		l.driver.Wake()
	}
}

// Run runs turns until Stop, a panic or the end of ctx, or if untilIdle, until
// nothing is pending.
func (l *Loop) Run(ctx context.Context, untilIdle bool) error {
	_, err := l.RunUntil(ctx, driver.Never, func() bool { return untilIdle && l.isIdle() })
	return err
}

func (l *Loop) isIdle() bool {
	return !l.hasWork() && l.armedTimers() == 0 && l.ports.len == 0 && !l.offloading() && l.repliesAwaited == 0
}

// CountAwaitedReplies changes the number of results that other loops owe. A loop that is owed one is not idle.
func (l *Loop) CountAwaitedReplies(more int) { l.repliesAwaited += more }

// RunUntil runs turns until done, which it asks before each, says so, until a
// turn has reached deadline, or until Stop. Its error is the cause of ctx's
// end, or what went wrong in a turn.
func (l *Loop) RunUntil(ctx context.Context, deadline time.Duration, done func() bool) (stopped bool, err error) {
	if err := l.enter(); err != nil {
		return false, err
	}
	defer l.leave()
	defer l.wakeOn(ctx)()
	if l.watches() {
		l.label.apply(ctx)
		defer pprof.SetGoroutineLabels(ctx)
	}
	for expired := false; ; expired = l.stats.lastTurn() >= deadline {
		switch {
		case l.stopping.Load():
			l.stopping.Store(false)
			return true, nil
		case done():
			return false, nil
		case ctx.Err() != nil:
			return false, context.Cause(ctx)
		case expired:
			return false, nil
		}
		if l.maySkipPoll() {
			err = l.shortTurn()
		} else {
			l.yield = l.yield || l.stats.lastTurn()-l.yieldedAt > yieldEvery
			err = l.turn(deadline)
		}
		if err != nil {
			return false, err
		}
	}
}

// wakeOn has the end of ctx wake the driver, until stop is called.
func (l *Loop) wakeOn(ctx context.Context) (stop func() bool) {
	if ctx.Done() == nil {
		return func() bool { return true }
	}
	return context.AfterFunc(ctx, l.driver.Wake)
}
