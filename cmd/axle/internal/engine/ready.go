package engine

import (
	"sync/atomic"
	"time"

	"github.com/axle/axle/fsm"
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

// awaitFirstRuns sets a counter on each loop.
func (e *Engine) awaitFirstRuns(targets []*target) error {
	e.ready.loops.Store(int64(len(e.workers)))
	for _, w := range e.workers {
		if err := w.call(func() error { return w.awaitFirstRuns(targets) }); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) awaitFirstRuns(targets []*target) (err error) {
	n, longest, period, total := 0, time.Duration(0), time.Duration(0), 0.0
	for _, t := range targets {
		if t.worker == w && t.State().Last == nil && (t.Plan.Calendar == nil || w.engine.options.Once) {
			t.awaited = true
			n, longest, period, total = n+1, max(longest, t.Plan.Timeout), max(period, t.Plan.Every), total+float64(t.Plan.Timeout)
		}
	}
	if n == 0 {
		w.counted()
		return nil
	}
	w.roundLimit = firstRunWithin + min(time.Duration(n)*firstRunPace, period) + longest + time.Second
	if w.engine.options.Once {
		// Every target is owed a run, even if all hang and have to queue for slots.
		const year = float64(365 * 24 * time.Hour)
		w.roundLimit += time.Duration(n)*oncePace + time.Duration(min(2*total/float64(w.slots.free), year))
	}
	w.firstRuns, err = fsm.NewCounter(w.root, "first runs", fsm.CounterOptions{Target: n, Expiry: w.roundLimit, Volatile: true})
	if err != nil {
		return err
	}
	if _, err := fsm.Counted.Watch(w.firstRuns.Object, func(fsm.Event[fsm.FinalCount]) { w.counted() }); err != nil {
		return err
	}
	return w.firstRuns.Start()
}

func (w *worker) counted() {
	w.firstRuns = nil
	if w.engine.ready.loops.Add(-1) == 0 {
		close(w.engine.ready.done)
	}
}

// answer tells readiness, once, that it need not wait for this target. A skipped run will be tried again, and is no answer.
func (t *target) answer() error {
	w := t.worker
	if !t.awaited || w.firstRuns == nil || t.short && !w.engine.options.Once {
		return nil
	}
	t.awaited = false
	w.engine.ready.answered.Add(1)
	return fsm.Count.Send(nil, w.firstRuns.Object, nil)
}
