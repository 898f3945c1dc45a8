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

// napper is a driver that waits on a timer of Go's, unless the loop has ports or its waits are dense.
type napper struct {
	driver.Driver
	loop  *Loop
	timer *time.Timer
	woken chan struct{}
	short int // waits since the last long one, up to denseAfter
}

// NapOnGoTimers makes sparse waits cheaper, and up to a millisecond late. Call it before the loop is used.
func (l *Loop) NapOnGoTimers() {
	l.driver = &napper{Driver: l.driver, loop: l, timer: time.NewTimer(driver.Never), woken: make(chan struct{}, 1)}
}

func (n *napper) Wait(deadline time.Duration) error {
	if deadline == driver.Poll || n.loop.ports.len > 0 {
		return n.Driver.Wait(deadline)
	}
	left := deadline - n.loop.Elapsed()
	switch {
	case left >= longWait:
		n.short = 0
	case left <= 0 || n.short == denseAfter:
		return n.Driver.Wait(deadline)
	default:
		n.short++
	}
	n.timer.Reset(left)
	select {
	case <-n.timer.C:
	case <-n.woken:
	}
	return n.Driver.Wait(driver.Poll)
}

func (n *napper) Wake() {
	select {
	case n.woken <- struct{}{}:
	default:
	}
	n.Driver.Wake()
}
