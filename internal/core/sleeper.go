package core

import (
	"time"

	"github.com/axle/axle/internal/driver"
)

const (
	// longWait in a system call puts Go's monitor thread to sleep. The next call wakes it, and it then looks every 20µs
	// for a while, which costs about a millisecond of CPU time.
	longWait = 10 * time.Millisecond
	// denseAfter is how many short waits in a row make that worth paying.
	denseAfter = 16
)

// sleeper is a driver that waits on a timer of Go's, unless the loop has ports or its waits are dense.
type sleeper struct {
	driver.Driver
	loop  *Loop
	timer *time.Timer
	woken chan struct{}
	short int // waits since the last long one, up to denseAfter
}

// SleepOnGoTimers makes sparse waits cheaper, and up to a millisecond late. Call it before the loop is used.
func (l *Loop) SleepOnGoTimers() {
	l.driver = &sleeper{Driver: l.driver, loop: l, timer: time.NewTimer(driver.Never), woken: make(chan struct{}, 1)}
}

func (s *sleeper) Wait(deadline time.Duration) error {
	if deadline == driver.Poll || s.loop.ports.len > 0 {
		return s.Driver.Wait(deadline)
	}
	left := deadline - s.loop.Elapsed()
	switch {
	case left >= longWait:
		s.short = 0
	case left <= 0 || s.short == denseAfter:
		return s.Driver.Wait(deadline)
	default:
		s.short++
	}
	s.timer.Reset(left)
	select {
	case <-s.timer.C:
	case <-s.woken:
	}
	return s.Driver.Wait(driver.Poll)
}

func (s *sleeper) Wake() {
	select {
	case s.woken <- struct{}{}:
	default:
	}
	s.Driver.Wake()
}
