package engine

import (
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/fsm"
	"github.com/axle/axle/sched"
)

// A worker is one loop and what lives on it.
type worker struct {
	engine    *Engine
	loop      *axle.Loop
	scheduler *sched.Scheduler
	root      *fsm.Object
	slots     slots

	firstRuns  *fsm.Counter  // nil once it has counted
	roundLimit time.Duration // how long it may take until every target has had a run
	paced      time.Duration // the delay of the last target, in a single round
}

func newWorker(e *Engine, l *axle.Loop, inFlight int) (*worker, error) {
	scheduler, err := sched.New(sched.Options{Loop: l, CleanupPeriod: time.Second})
	if err != nil {
		return nil, err
	}
	return &worker{
		engine: e, loop: l, scheduler: scheduler, root: fsm.NewRoot(l, "poller"),
		slots: slots{loop: l, free: inFlight, inUse: &e.inFlight},
	}, nil
}

// workerFor keeps all probes of one target on one loop.
func (e *Engine) workerFor(name string) *worker {
	return e.workers[hash(name)%uint64(len(e.workers))]
}

func (w *worker) stopping() bool { return w.engine.life.Err() != nil }

// must stops the engine on an error that only a bug can cause. To go on would
// leave a target silently unpolled.
func (w *worker) must(err error) {
	if err != nil {
		w.engine.end(err)
	}
}
