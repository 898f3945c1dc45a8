package engine

import (
	"errors"
	"strconv"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/sched"
)

const (
	// A period has one phase for each phaseStep, and at least fewestPhases. A
	// longer step would add the wait behind others to a probe's measured latency.
	phaseStep    = 5 * time.Millisecond
	fewestPhases = 32

	// evictionGrace is how long a run may outlive its deadline.
	evictionGrace = 10 * time.Second

	// slotWait is how long a periodic run waits for a slot. With
	// probe.LaneWait it is less than evictionGrace, so that waiting never gets a task evicted.
	slotWait = 5 * time.Second

	// oncePace separates the starts of a single round, so that a long list of
	// targets does not overflow anyone's backlog.
	oncePace = 200 * time.Microsecond
)

var errRunFailed = errors.New("the probe did not pass")

// A runner probes one target. The real one is *probe.Target.
type runner interface {
	Start(done func(probe.Result))
	Close()
}

// A task ties a target to the scheduler, until it is closed or evicted.
type task struct {
	target *target
	runner runner // nil once the task is closed
	id     sched.ID
	flight *flight // nil between runs
	retry  *retry  // nil unless a run outside the schedule is owed
}

// A retry is a run outside the schedule, as after one that was skipped.
type retry struct {
	timer axle.Timer
	count uint8 // since the last run that was not skipped
}

func (k *task) closed() bool { return k.runner == nil }

func (k *task) cancelRetry() {
	if k.retry != nil {
		k.retry.timer.Cancel()
	}
}

// A flight is what a task holds only during a run. It is made anew for each,
// since tasks are many and few are running.
type flight struct {
	task    *task
	run     sched.Run // zero for a run outside the schedule
	waiter  *waiter   // set while it waits for a slot
	probing bool      // holds a slot
}

func newTask(t *target) *task {
	e := t.endpoint()
	request := probe.Request{Module: &t.Plan.Module.Module, Target: e.address, Hostname: e.hostname, Refusal: e.refusal, Timeout: t.Plan.Timeout}
	return &task{target: t, runner: t.worker.engine.options.newRunner(t.worker.env, request)}
}

// schedule adds the task. Its key gives it a phase that outlives a restart.
func (k *task) schedule() (err error) {
	t, w := k.target, k.target.worker
	spec := sched.Task{Name: t.Name, Func: k.begin, Timeout: t.Plan.Timeout + evictionGrace}
	switch {
	case w.engine.options.Once:
		w.paced += oncePace
		spec.Delay = w.paced
		spec.Timeout += w.roundLimit
	case t.Plan.Calendar != nil:
		spec.Schedule = t.Plan.Calendar
	default:
		spec.Period, spec.Key = t.Plan.Every, phaseKey(t)
		spec.Delay, spec.FirstWithin = w.firstRun(t.Plan.Module.Kind, t.Plan.Every)
	}
	k.id, err = w.scheduler.Add(spec)
	return err
}

// phaseKey gives a target one of a limited number of phases. A busy loop then
// wakes once for a handful of probes instead of once for each.
func phaseKey(t *target) string {
	phases := max(uint64(t.Plan.Every/phaseStep), fewestPhases)
	return strconv.FormatUint(cluster.Hash(t.Plan.Check+"\n"+t.Name)%phases, 10)
}

// begin is the scheduler's call. If a run outside the schedule is under way, that one serves.
func (k *task) begin(run sched.Run) {
	k.currentFlight().run = run
	run.OnAbort(k.abort)
	k.runNow()
}

func (k *task) currentFlight() *flight {
	if k.flight == nil {
		k.flight = &flight{task: k}
	}
	return k.flight
}

// runNow starts a run, unless one is under way. A run that finds no slot in time is skipped.
func (k *task) runNow() {
	if k.closed() {
		return
	}
	f, w := k.currentFlight(), k.target.worker
	k.cancelRetry()
	if f.probing || f.waiter != nil {
		return
	}
	k.target.running.Store(true)
	if w.slots.admit() {
		f.probe()
		return
	}
	limit := slotWait
	if w.engine.options.Once {
		limit = w.roundLimit
	}
	f.waiter = w.slots.await(limit, func(granted bool) {
		f.waiter = nil
		if granted {
			f.probe()
		} else {
			f.finish(busy)
		}
	})
}

func (f *flight) probe() {
	f.probing = true
	f.task.runner.Start(f.finish)
}

func (f *flight) finish(result probe.Result) {
	k := f.task
	if k.closed() || k.target.worker.stopping() {
		return
	}
	f.releaseSlot()
	k.target.record(result)
	k.target.running.Store(false)
	if k.target.short {
		k.retrySoon()
	} else {
		k.retry = nil
	}
	k.flight = nil
	if result.Success() {
		f.run.Done(nil)
	} else {
		f.run.Done(errRunFailed)
	}
}

// abort hears that the run ended without a result. Unless that was the engine's
// own doing, the scheduler has evicted the task.
func (k *task) abort() {
	if !k.closed() && !k.target.worker.stopping() {
		k.target.evicted()
	}
}

func (k *task) close() {
	closing := k.runner
	k.runner = nil
	k.target.running.Store(false)
	k.target.worker.scheduler.Cancel(k.id)
	k.cancelRetry()
	closing.Close()
	if f := k.flight; f != nil {
		if f.waiter != nil {
			k.target.worker.slots.leave(f.waiter)
		}
		f.releaseSlot()
	}
}

func (f *flight) releaseSlot() {
	if f.probing {
		f.probing = false
		f.task.target.worker.slots.release(1)
	}
}
