package engine

import (
	"sync/atomic"
	"time"
)

// readiness follows the first round of runs over all loops.
type readiness struct {
	done     chan struct{}
	loops    atomic.Int64 // that are still counting
	answered atomic.Int64
}

// Ready is closed once every target of the first configuration has had a run,
// or the time for that is up. That round begins when every source has answered or
// failed, and the share is known. Reloads do not open it again.
func (e *Engine) Ready() <-chan struct{} { return e.ready.done }

// Answered returns how many of those targets have had their run.
func (e *Engine) Answered() int { return int(e.ready.answered.Load()) }

// awaitFirstRuns has each loop count its first runs.
func (e *Engine) awaitFirstRuns(targets []*target) error {
	e.ready.loops.Store(int64(len(e.workers)))
	for _, w := range e.workers {
		if err := w.loop.Call(e.life, func() { w.awaitFirstRuns(targets) }); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) awaitFirstRuns(targets []*target) {
	n, longest, period, total := 0, time.Duration(0), time.Duration(0), 0.0
	for _, t := range targets {
		if t.worker == w && t.State().Last == nil && (t.Plan.Calendar == nil || w.engine.options.Once) {
			t.awaited = true
			n, longest, period, total = n+1, max(longest, t.Plan.Timeout), max(period, t.Plan.Every), total+float64(t.Plan.Timeout)
		}
	}
	if n == 0 {
		w.endFirstRound()
		return
	}
	w.roundLimit = firstRunWithin + min(time.Duration(n)*firstRunPace, period) + longest + time.Second
	if w.engine.options.Once {
		// Every target is owed a run, even if all hang and have to queue for slots.
		const year = float64(365 * 24 * time.Hour)
		w.roundLimit += time.Duration(n)*oncePace + time.Duration(min(2*total/float64(w.slots.free), year))
	}
	w.awaited, w.roundEnd = n, w.loop.After(w.roundLimit, w.endFirstRound)
}

func (w *worker) endFirstRound() {
	w.awaited = 0
	w.roundEnd.Cancel()
	if w.engine.ready.loops.Add(-1) == 0 {
		close(w.engine.ready.done)
	}
}

// answer tells readiness, once, that it need not wait for this target. A skipped run will be tried again, and is no answer.
func (t *target) answer() {
	w := t.worker
	if !t.awaited || w.awaited == 0 || t.short && !w.engine.options.Once {
		return
	}
	t.awaited = false
	w.engine.ready.answered.Add(1)
	w.awaited--
	if w.awaited == 0 {
		w.endFirstRound()
	}
}
