package engine

import (
	"errors"
	"strconv"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/poller/cluster"
	"github.com/axle/axle/internal/poller/probe"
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
	runner runner
	id     sched.ID
	run    sched.Run
	waiter *waiter    // set while the run waits for a slot
	retry  axle.Timer // after a skipped run

	// Method values, kept so that a run does not allocate them.
	onResult func(probe.Result)
	onAbort  func()

	probing bool // holds a slot
	closed  bool
	retries uint8 // since the last run that was not skipped
}

func newTask(t *target) *task {
	request := probe.Request{Module: &t.Plan.Module.Module, Target: t.address, Hostname: t.hostname, Timeout: t.Plan.Timeout}
	k := &task{target: t, runner: t.worker.engine.options.newRunner(t.worker.env, request)}
	k.onResult, k.onAbort = k.finish, k.abort
	return k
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
		spec.Period, spec.Key = t.Plan.Every, phaseKey(&t.Record)
		spec.Delay, spec.FirstWithin = w.firstRun(t.Plan.Every)
	}
	k.id, err = w.scheduler.Add(spec)
	return err
}

// phaseKey gives a target one of a limited number of phases. A busy loop then
// wakes once for a handful of probes instead of once for each.
func phaseKey(r *Record) string {
	phases := max(uint64(r.Plan.Every/phaseStep), fewestPhases)
	return strconv.FormatUint(cluster.Hash(r.Plan.Check+"\n"+r.Name)%phases, 10)
}

// begin is the scheduler's call. If a run outside the schedule is under way, that one serves.
func (k *task) begin(run sched.Run) {
	k.run = run
	run.OnAbort(k.onAbort)
	k.runNow()
}

// runNow starts a run, unless one is under way. A run that finds no slot in time is skipped.
func (k *task) runNow() {
	if k.retry.Cancel(); k.probing || k.waiter != nil {
		return
	}
	w := k.target.worker
	if w.slots.admit() {
		k.probe()
		return
	}
	limit := slotWait
	if w.engine.options.Once {
		limit = w.roundLimit
	}
	k.waiter = w.slots.await(limit, func(granted bool) {
		k.waiter = nil
		if granted {
			k.probe()
		} else {
			k.finish(busy)
		}
	})
}

func (k *task) probe() {
	k.probing = true
	k.runner.Start(k.onResult)
}

func (k *task) finish(result probe.Result) {
	if k.closed || k.target.worker.stopping() {
		return
	}
	k.releaseSlot()
	if k.target.record(result); k.target.short {
		k.retrySoon()
	} else {
		k.retries = 0
	}
	if result.Success() {
		k.run.Done(nil)
	} else {
		k.run.Done(errRunFailed)
	}
}

// abort hears that the run ended without a result. Unless that was the engine's
// own doing, the scheduler has evicted the task.
func (k *task) abort() {
	if !k.closed && !k.target.worker.stopping() {
		k.target.evicted()
	}
}

func (k *task) close() {
	k.closed = true
	k.target.worker.scheduler.Cancel(k.id)
	k.retry.Cancel()
	k.runner.Close()
	if k.waiter != nil {
		k.target.worker.slots.leave(k.waiter)
	}
	k.releaseSlot()
}

func (k *task) releaseSlot() {
	if k.probing {
		k.probing = false
		k.target.worker.slots.release(1)
	}
}
