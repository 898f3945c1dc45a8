package engine

import "github.com/axle/axle/cmd/axle/internal/probe"

// A target is one address of one check. Its methods run on its worker's loop.
type target struct {
	Record
	special *endpoint // nil if its name is its address and it has no hostname, as for most
	worker  *worker
	task    *task

	streak  int32 // runs in a row that contradict health
	short   bool  // its last run was skipped
	awaited bool  // readiness waits for its first run
}

type endpoint struct{ address, hostname, refusal string }

func newTarget(plan *Plan, name string, e endpoint, w *worker) *target {
	t := &target{Record: Record{Plan: plan, Name: name}, worker: w}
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
	return t.task.schedule()
}

func (t *target) stop() error {
	t.task.close()
	t.setShort(false)
	return t.answer()
}

// record takes in the result of a run.
func (t *target) record(result probe.Result) {
	e := t.worker.engine
	check := t.Plan.settings.Load()
	outcome := newOutcome(result, t.worker.loop.Now(), check.FailIf, &t.worker.judge)
	if t.setShort(outcome.Reason == probe.Local); t.short {
		e.noteShortage(outcome)
	} else if outcome.Reason != probe.NotAllowed {
		t.Plan.durations.Observe(result.Duration.Seconds())
	}
	health := t.count(outcome, check)
	if before := t.add(outcome, health); before != health && e.options.OnChange != nil {
		e.report(func() { e.options.OnChange(&t.Record, Change{From: before, To: health, Outcome: outcome}) })
	}
	t.worker.must(t.answer())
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
