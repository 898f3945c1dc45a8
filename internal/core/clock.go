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
// call to detect. A bubble's clock starts in 2000 and has no monotonic reading, and
// either sign will do. Any goroutine may call it.
func ClockMayBeVirtual() bool {
	now := time.Now()
	return now.Year() < 2020 || !strings.Contains(now.String(), " m=")
}
