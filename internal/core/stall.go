package core

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/axle/axle/internal/saturate"
)

// A watchdog reports a slow turn while it lasts. It is a timer of Go's that a turn
// arms if need be. One that finds no turn under way lapses, so it costs an idle
// loop nothing and a busy one a look in each SlowTurn.
//
// A handler that blocks does not delay that timer. So a look that comes very late
// shows that the whole process stood still, and the handler is not to blame.
type watchdog struct {
	// The loop marks the turn and then reads armed; the timer does the reverse. So
	// one of them sees the other. It stays true if there is to be no watchdog.
	armed atomic.Bool

	mu         sync.Mutex // guards the rest
	timer      *time.Timer
	stopped    bool
	due        time.Duration // when the next look should come, or zero
	resumed    time.Duration // when a look last came after a pause
	quietUntil time.Duration
	reporting  sync.WaitGroup
}

// shortestPause is well above the 20ms for which a busy handler can keep Go's
// timers from the only processor.
const shortestPause = 100 * time.Millisecond

func (w *watchdog) overdue(now, slowTurn time.Duration) bool {
	return w.due != 0 && now-w.due > max(slowTurn, shortestPause)
}

// sawPause reports whether the process has stood still within the last slowTurn.
func (w *watchdog) sawPause(now, slowTurn time.Duration) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.overdue(now, slowTurn) || now-w.resumed <= slowTurn
}

func (l *Loop) watches() bool { return l.config.SlowTurn > 0 && !l.config.simulated() }

func (l *Loop) armWatchdog() {
	w := &l.watchdog
	w.mu.Lock()
	defer w.mu.Unlock()
	l.lookAgainIn(l.config.SlowTurn)
}

// lookAgainIn looks just after d, since a turn of exactly SlowTurn is not slow.
func (l *Loop) lookAgainIn(d time.Duration) {
	w := &l.watchdog
	w.armed.Store(true)
	d = saturate.Add(d, 1)
	w.due = saturate.Add(l.Elapsed(), d)
	if w.timer == nil {
		w.timer = time.AfterFunc(d, l.lookForStall)
	} else {
		w.timer.Reset(d)
	}
}

// lookForStall runs on a goroutine of its own.
func (l *Loop) lookForStall() {
	lasted, report := l.findStall()
	if !report {
		return
	}
	defer l.watchdog.reporting.Done()
	if stack := l.holderStack(); stack != "" {
		l.Logger().Warn("axle: a turn is holding up the loop; move blocking work to Offload",
			"for", lasted, "threshold", l.config.SlowTurn, "stack", stack)
	}
}

func (l *Loop) findStall() (lasted time.Duration, report bool) {
	w := &l.watchdog
	w.mu.Lock()
	defer w.mu.Unlock()
	w.armed.Store(false)
	began, working := l.stats.turnBegan()
	now := l.Elapsed()
	// A turn is excused once, or a starved process would never report one.
	if w.overdue(now, l.config.SlowTurn) && w.resumed <= began {
		w.resumed = now
	}
	w.due = 0
	if !working || w.stopped {
		return 0, false
	}
	if due := max(saturate.Add(max(began, w.resumed), l.config.SlowTurn), w.quietUntil); now <= due {
		l.lookAgainIn(due - now)
		return 0, false
	}
	w.quietUntil = now + slowTurnQuiet
	w.reporting.Add(1)
	return now - began, true // The next turn arms the timer again.
}

// stop returns once nothing more will be logged.
func (w *watchdog) stop() {
	w.mu.Lock()
	w.stopped = true
	if w.timer != nil {
		w.timer.Stop()
	}
	w.mu.Unlock()
	w.reporting.Wait()
}
