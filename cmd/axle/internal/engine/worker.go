package engine

import (
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/cmd/axle/internal/condition"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/sched"
)

// A worker is one loop and what lives on it.
type worker struct {
	engine    *Engine
	loop      *axle.Loop
	env       *probe.Env
	scheduler *sched.Scheduler
	slots     slots
	judge     condition.Judge

	awaited      int           // how many first runs readiness still waits for
	roundEnd     axle.Timer    // ends that wait
	roundLimit   time.Duration // how long it may take until every target has had a run
	firstRunsEnd time.Time     // when the first runs so far will have begun, at their pace
	paced        time.Duration // the delay of the last target, in a single round
}

func newWorker(e *Engine, l *axle.Loop, inFlight int) *worker {
	return &worker{engine: e, loop: l, env: e.probers.NewEnv(l), slots: slots{loop: l, free: inFlight, inUse: &e.inFlight}}
}

// open is the part of newWorker that must run on the loop.
func (w *worker) open() (err error) {
	w.scheduler, err = sched.New(sched.Options{Loop: w.loop, CleanupPeriod: time.Second})
	return err
}

// call runs fn on the loop, and waits for it.
func (w *worker) call(fn func() error) error {
	var failure error
	if err := w.loop.Call(w.engine.life, func() { failure = fn() }); err != nil {
		return err
	}
	return failure
}

// workerFor keeps all probes of one target on one loop.
func (e *Engine) workerFor(name string) *worker {
	return e.workers[cluster.Hash(name)%uint64(len(e.workers))]
}

func (w *worker) stopping() bool { return w.engine.life.Err() != nil }

// must stops the engine on an error that only a bug can cause. To go on would
// leave a target silently unpolled.
func (w *worker) must(err error) {
	if err != nil {
		w.engine.end(err)
	}
}
