package core

import (
	"strings"
	"time"
)

// wallClock is a driver whose host has a wall clock of its own.
type wallClock interface{ Now() time.Time }

// Now reads the host's clock. Any goroutine may call it.
func (l *Loop) Now() time.Time {
	if l.wall != nil {
		return l.wall.Now()
	}
	return time.Now()
}

// Zero returns the instant at which Elapsed was zero, on the wall clock as it is set
// now. Any goroutine may call it.
func (l *Loop) Zero() time.Time {
	if l.wall != nil {
		return l.wall.Now().Add(-l.Elapsed())
	}
	now := time.Now()
	return now.Add(l.epoch.Sub(now))
}

// ClockMayBeVirtual reports true inside a testing/synctest bubble, which Go has no
// call to detect. A bubble's clock has no monotonic reading. The year is no sign,
// since a program under sim.World.Exec also starts in 2000, and has epoll. Any
// goroutine may call it.
func ClockMayBeVirtual() bool { return !strings.Contains(time.Now().String(), " m=") }
