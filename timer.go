package axle

import (
	"time"

	"github.com/axle/axle/internal/core"
)

// Timer is a handle on a timer of a loop. It is a small value that may be
// copied, and the zero Timer is a finished one. Use it on the loop.
type Timer struct {
	t core.Timer
}

// After runs fn once, d from this call and never earlier. Timers fire in the
// order of their deadlines, and equal ones in the order they were armed. A delay
// of zero or less fires on a later turn, and the longest Duration practically
// never. On a closed loop the timer is finished at once. Call it on the loop.
func (l *Loop) After(d time.Duration, fn func()) Timer { return Timer{l.engine().After(d, fn)} }

// Every runs fn at each whole number of periods from now, without drift. After
// a stall it fires once and returns to that grid. It panics if period is zero or
// less. Call it on the loop.
func (l *Loop) Every(period time.Duration, fn func()) Timer {
	return Timer{l.engine().Every(period, fn)}
}

// Cancel stops the timer, and reports whether that prevented a firing, even one
// due in this turn. Inside its own callback a periodic timer can be cancelled,
// while a one-shot is already finished. Call it on the loop.
func (t Timer) Cancel() bool { return t.t.Cancel() }

// Postpone moves the next firing to d from now, which may be sooner than it
// was. A periodic timer's grid follows from there. On a finished timer it does
// nothing and reports false. Call it on the loop.
func (t Timer) Postpone(d time.Duration) bool { return t.t.Postpone(d) }
