package sched

import (
	"context"
	"time"

	"github.com/axle/axle"
)

// A Run is one execution of a task, from the call of its function until Done.
// It is a small value that may be copied, kept, and used from any goroutine.
// The zero Run is one that has been acknowledged.
type Run struct {
	s      *Scheduler
	run    *run
	serial uint64
	id     ID
}

// run is the state behind a Run. One that ends by Done is reused under another
// serial. One that is aborted never is, so its Run can always tell the two apart.
type run struct {
	serial uint64 // 0 while spare
	task   *task  // nil once ended
	start  time.Duration

	index        int  // in flight.runs
	older, newer *run // among the task's runs in flight; older also links the spare ones

	onAbort func() // the first
	extra   *runExtra
}

// runExtra is what most runs never need, kept apart so that they stay small.
type runExtra struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	cause   error    // why the run was aborted
	onAbort []func() // after the first
}

func (r *run) extend() *runExtra {
	if r.extra == nil {
		r.extra = new(runExtra)
	}
	return r.extra
}

// ID returns the id of the run's task. Any goroutine may call it.
func (r Run) ID() ID { return r.id }

// Done acknowledges the run, as a failure if err is not nil. A second call is
// ignored, as is one that comes after the run was aborted. Any goroutine may
// call it.
func (r Run) Done(err error) {
	if r.run == nil {
		return
	}
	s := r.s
	s.mu.Lock()
	if r.inFlight() {
		t, start := r.run.task, r.run.start
		s.end(r.run, context.Canceled)
		s.flight.recycle(r.run)
		if err == nil && r.serial == s.totals.runs {
			s.totals.latestSuccess = r.serial
		}
		s.complete(t, start, err)
	}
	s.mu.Unlock()
}

func (r Run) inFlight() bool { return r.run.serial == r.serial && r.run.task != nil }

// Context returns a context that ends with the run. Its [context.Cause] is then
// [ErrEvicted], [ErrClosed], an [*axle.PanicError], or [context.Canceled] after
// Done or Cancel. The first call for a run allocates; [Run.OnAbort] does not.
// Any goroutine may call it.
func (r Run) Context() context.Context {
	if r.run == nil {
		return endedContext(nil)
	}
	r.s.mu.Lock()
	defer r.s.mu.Unlock()
	if !r.inFlight() {
		return endedContext(r.run.abortCause(r.serial))
	}
	x := r.run.extend()
	if x.ctx == nil {
		x.ctx, x.cancel = context.WithCancelCause(context.Background())
	}
	return x.ctx
}

func endedContext(cause error) context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	cancel(cause)
	return ctx
}

// abortCause is why the ended run with this serial was aborted, or nil if it was not.
func (r *run) abortCause(serial uint64) error {
	if r.serial != serial {
		return nil
	}
	return r.extra.cause
}

// OnAbort arranges for fn to be called once, on the loop, if the run ends other
// than by Done: by Cancel, eviction, Close or a panic. If it already has, fn is
// still called, unless the loop has closed. Several functions are called in the
// order given, and a nil one is ignored. Any goroutine may call it.
func (r Run) OnAbort(fn func()) {
	if r.run == nil || fn == nil {
		return
	}
	s := r.s
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !r.inFlight():
		if r.run.abortCause(r.serial) != nil {
			s.notify(fn)
		}
	case r.run.onAbort == nil:
		r.run.onAbort = fn
	default:
		x := r.run.extend()
		x.onAbort = append(x.onAbort, fn)
	}
}

// end takes r out of flight and ends its context.
func (s *Scheduler) end(r *run, cause error) {
	s.flight.end(r)
	if x := r.extra; x != nil && x.cancel != nil {
		x.cancel(cause)
		x.ctx, x.cancel = nil, nil
	}
	if len(s.flight.runs) == 0 {
		s.sweepAt = never // waking the loop to tell it so would save no wake-up
	}
}

func (s *Scheduler) abort(r *run, cause error) {
	s.end(r, cause)
	if r.onAbort != nil {
		s.notify(r.onAbort)
	}
	x := r.extend()
	for _, fn := range x.onAbort {
		s.notify(fn)
	}
	r.onAbort, x.onAbort, x.cause = nil, nil, cause
}

// complete records the result of a run of t that has just ended.
func (s *Scheduler) complete(t *task, start time.Duration, err error) {
	now := s.loop.Elapsed()
	t.lastDone, t.lastDuration, t.lastErr = now, now-start, err
	if err == nil {
		t.streak = 0
	} else {
		t.streak = min(t.streak+1, maxStreak)
		t.failures++
		s.totals.failures++
		s.reportFailure(t)
	}
	switch {
	case t.period > 0:
		s.resume(t, now)
	case t.hasCalendar:
		s.planVisit(t)
	default:
		s.remove(t, nil)
	}
}

func (s *Scheduler) reportFailure(t *task) {
	if s.onFailure != nil {
		info := s.describe(t)
		s.notify(func() { s.onFailure(info) })
	}
}

// failByPanic fails r, whose function has just panicked. streak is its task's
// from before the call.
func (s *Scheduler) failByPanic(r Run, streak uint8, e *axle.PanicError) {
	s.reportPanic(r.id, e)
	t := s.tasks.find(r.id)
	switch {
	case r.inFlight():
		s.abort(r.run, e)
		s.complete(t, r.run.start, e)
	case s.totals.latestSuccess != r.serial:
		// It has been aborted, or counted as a failure already.
	case t == nil:
		s.totals.failures++
		s.reportFailure(&task{id: r.id, lastErr: e, runs: 1, failures: 1})
	default:
		// As with "defer r.Done(nil)": the success is taken back.
		t.streak = streak
		s.complete(t, t.lastStart, e)
	}
}

// reportPanic logs a task's first panic, second, fourth and so on, so that one
// with a short period cannot flood the log.
func (s *Scheduler) reportPanic(id ID, e *axle.PanicError) {
	name, panics := "", uint32(1)
	if t := s.tasks.find(id); t != nil {
		t.panics++
		name, panics = t.name, t.panics
	}
	if panics&(panics-1) == 0 {
		s.notify(func() { s.logPanic("sched: task panicked", e, "task", name, "id", id, "panics", panics) })
	}
}

func (s *Scheduler) logPanic(message string, e *axle.PanicError, attrs ...any) {
	s.loop.Logger().Error(message, append(attrs, "panic", e.Value, "stack", string(e.Stack))...)
}
