package engine

import (
	"sync/atomic"

	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// A target is one address of one check. Its methods run on its worker's loop.
type target struct {
	*health.Record
	Plan    *Plan
	special *endpoint // nil if its name is its address and it has no hostname, as for most
	worker  *worker
	task    *task

	running atomic.Bool // a run is under way, or waits for a slot
	short   bool        // its last run was skipped
	awaited bool        // readiness waits for its first run
}

type endpoint struct{ address, hostname, refusal string }

func newTarget(plan *Plan, record *health.Record, e endpoint, w *worker) *target {
	t := &target{Record: record, Plan: plan, worker: w}
	if e != t.endpoint() {
		t.special = new(e)
	}
	return t
}

func (t *target) endpoint() endpoint {
	if t.special != nil {
		return *t.special
	}
	return endpoint{address: t.Name}
}

func (t *target) start() error {
	t.task = newTask(t)
	if err := t.task.schedule(); err != nil {
		return err
	}
	// A refusal must not wait for the schedule to make the target blind.
	if t.Plan.Calendar != nil && !t.worker.engine.options.Once && (t.AwaitsRun() || t.endpoint().refusal != "") {
		t.task.runSoon()
	}
	return nil
}

func (t *target) stop() error {
	t.task.close()
	t.setShort(false)
	t.answer()
	return nil
}

// record takes in the result of a run.
func (t *target) record(result probe.Result) {
	outcome := t.Add(result, t.worker.loop.Now(), &t.worker.judge)
	t.setShort(outcome.Reason == probe.Local)
	if t.short {
		t.worker.engine.noteShortage(outcome)
	} else if outcome.Reason != probe.NotAllowed {
		t.Plan.durations.Observe(result.Duration.Seconds())
	}
	t.answer()
}

func (t *target) setShort(short bool) {
	switch {
	case short && !t.short:
		t.worker.engine.short.Add(1)
	case t.short && !short:
		t.worker.engine.short.Add(-1)
	}
	t.short = short
}

// evicted replaces a task whose run never ended. Every probe has a deadline,
// so that is a long pause or a bug of axle's, and says nothing about the target.
func (t *target) evicted() {
	e := t.worker.engine
	e.report(func() { e.logger.Error("Evicted a stuck run", "check", t.Plan.Check, "target", t.Name) })
	t.record(probe.Skipped("the run was given up on, long after its deadline"))
	stuck := t.task
	t.task = newTask(t)
	stuck.close()
	if e.options.Once {
		return
	}
	t.worker.must(t.task.schedule())
	if t.Plan.Calendar != nil { // a period gives a new task an early run, and a schedule does not
		t.task.retrySoon()
	}
}
