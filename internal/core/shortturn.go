package core

import "time"

// Asking the driver for I/O costs ten times as much as a short function. So while
// deferred functions keep deferring others, the loop asks only now and then, and takes
// short turns in between. That breaks no order: the I/O could just as well have
// arrived a moment later.
const (
	pollEvery     = 20 * time.Microsecond
	maxShortTurns = 128 // at most, for a clock that stands still

	// With no timer armed, the clock is read only at every so many turns.
	turnsPerReading = 16
)

// pace is how much longer the loop may go without asking for I/O.
type pace struct {
	polledAt time.Duration
	left     int
	untimed  bool // turns have ended since the clock was read
}

func (l *Loop) maySkipPoll() bool {
	return l.queued.len() > 0 && l.pace.left > 0 && !l.yield && l.stats.lastTurn()-l.pace.polledAt < pollEvery
}

// shortTurn is a turn without its first two steps.
func (l *Loop) shortTurn() error {
	began := l.stats.lastTurn()
	if !l.pace.untimed {
		l.clockIn(began)
	}
	l.pace.left--
	if l.timers.Len() > 0 {
		l.runTimers(began)
	}
	l.runQueued()
	if l.unflushed.len() > 0 {
		l.flush()
	}
	l.stats.turns.Add(1)
	l.pace.untimed = l.timers.Len() == 0 && l.pace.left%turnsPerReading != 0 && l.maySkipPoll()
	if !l.pace.untimed {
		l.clockOut(began)
	}
	return l.takeHalt()
}
