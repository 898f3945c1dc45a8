package sched_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/sched"
)

func TestSecondOrLateDoneIsIgnored(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		p := f.probe(step{}, step{takes: forever})
		id := f.add(sched.Task{Func: p.run, Period: 10 * sec})
		f.until(sec)
		first := p.runs.all()[0]
		first.Done(errBroken)
		f.until(11 * sec)
		first.Done(errBroken)
		equal(f, "running", f.info(id).Running, 1)

		f.Cancel(id)
		other := f.add(sched.Task{Func: hang})
		f.until(12 * sec)
		p.runs.all()[1].Done(errBroken)
		equal(f, "running in the reused slot", f.info(other).Running, 1)
		equal(f, "failures", f.Stats().Failures, 0)
	})
}

func TestAcknowledgedRunCannotReachTheNext(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		p := f.probe(step{takes: 2 * sec}, step{takes: forever})
		id := f.add(sched.Task{Func: p.run, Period: 10 * sec})
		f.until(sec)
		first := p.runs.all()[0]
		for range 2 {
			first.OnAbort(func() { f.Error("aborted with the next run") })
		}
		check(f, first.Context().Err())
		f.until(10 * sec)
		check(f, p.runs.all()[1].Context().Err())
		matches(f, "context", first.Context().Err(), context.Canceled)
		first.OnAbort(func() { f.Error("aborted after Done") })
		check(f, f.Close())
		first.OnAbort(func() { f.Error("aborted after Done") })
		matches(f, "cause", context.Cause(first.Context()), context.Canceled)
		equal(f, "id", first.ID(), id)
		synctest.Wait()
	})
}

func TestZeroRunIsAcknowledged(t *testing.T) {
	var r sched.Run
	r.Done(errBroken)
	r.OnAbort(func() { t.Error("aborted") })
	matches(t, "context", r.Context().Err(), context.Canceled)
	equal(t, "id", r.ID(), 0)
}

func TestOneShotLeavesWhenAcknowledged(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		p := f.probe(step{takes: 5 * sec, err: errBroken})
		id := f.add(sched.Task{Func: p.run, Delay: sec})
		equal(f, "due", f.info(id).Due.Sub(f.start), sec)
		f.until(5 * sec)
		equal(f, "running", f.info(id).Running, 1)
		equal(f, "has a next run", f.info(id).Due.IsZero(), true)
		f.until(100 * sec)
		_, there := f.Info(id)
		equal(f, "still there", there, false)
		equal(f, "cancelled", f.Cancel(id), false)
		equal(f, "failures", f.Stats().Failures, 1)
		p.startedAt(1)
	})
}

func TestHowARunEnds(t *testing.T) {
	for name, c := range map[string]struct {
		end     func(*fixture, sched.Run)
		cause   error
		aborted []string
	}{
		"done":     {func(_ *fixture, r sched.Run) { r.Done(errBroken) }, context.Canceled, nil},
		"cancel":   {func(f *fixture, r sched.Run) { f.Cancel(r.ID()) }, context.Canceled, []string{"first", "second", "late"}},
		"eviction": {func(f *fixture, _ sched.Run) { f.until(100 * sec) }, sched.ErrEvicted, []string{"first", "second", "late"}},
		"close":    {func(f *fixture, _ sched.Run) { check(f, f.Close()) }, sched.ErrClosed, []string{"first", "second", "late"}},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, sched.Options{}, func(f *fixture) {
				p := f.probe(step{takes: forever})
				f.add(sched.Task{Func: p.run, Period: time.Hour})
				f.until(sec)
				r := p.runs.all()[0]
				var aborted list[string]
				r.OnAbort(func() { aborted.add("first") })
				r.OnAbort(nil)
				r.OnAbort(func() { aborted.add("second") })
				ctx := r.Context()
				check(f, ctx.Err())
				equal(f, "the same context", r.Context(), ctx)

				c.end(f, r)
				matches(f, "cause", context.Cause(ctx), c.cause)
				matches(f, "cause, asked for late", context.Cause(r.Context()), c.cause)
				r.OnAbort(func() { aborted.add("late") })
				check(f, f.Close())
				synctest.Wait()
				equalSlices(f, "aborted", aborted.all(), c.aborted)
			})
		})
	}
}

func TestOnAbortWaitsForTheLoop(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		var events list[string]
		f.add(sched.Task{Func: func(r sched.Run) {
			r.OnAbort(func() { events.add("aborted") })
			f.Cancel(r.ID())
			events.add("cancelled")
		}})
		synctest.Wait()
		equalSlices(f, "events", events.all(), []string{"cancelled", "aborted"})
	})
}

func TestPanicIsAFailedRun(t *testing.T) {
	for name, fn := range map[string]sched.Func{
		"before Done": func(sched.Run) { panic(errBroken) },
		"after Done": func(r sched.Run) {
			defer r.Done(nil)
			panic(errBroken)
		},
		"off the loop": sched.Blocking(func(context.Context) error { panic(errBroken) }),
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, sched.Options{}, func(f *fixture) {
				id := f.add(sched.Task{Name: "fragile", Func: fn, Period: sec, MaxBackoff: time.Hour})
				bystander := f.add(sched.Task{Func: ack, Period: sec})
				f.until(14 * sec)
				info := f.info(id)
				equal(f, "runs, at 0, 2, 6 and 14", info.Runs, 4)
				equal(f, "failures", info.Failures, 4)
				matches(f, "last error", info.LastErr, errBroken)
				if e, ok := errors.AsType[*axle.PanicError](info.LastErr); !ok || len(e.Stack) == 0 {
					f.Errorf("last error is %#v, want a panic with its stack", info.LastErr)
				}
				equal(f, "bystander's runs", f.info(bystander).Runs, 15)
				equal(f, "log lines", f.logged(`task panicked" task=fragile`), 3)

				f.Cancel(id)
				f.add(sched.Task{Func: fn})
				synctest.Wait()
				equal(f, "failures with a one-shot's", f.Stats().Failures, 5)
				equal(f, "tasks", f.Stats().Tasks, 1)
			})
		})
	}
}

func TestPanicAfterAFailureCountsOnce(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		id := f.add(sched.Task{Period: sec, Func: func(r sched.Run) {
			r.Done(errBroken)
			panic("and again")
		}})
		f.until(2 * sec)
		equal(f, "failures", f.info(id).Failures, 3)
	})
}

func TestPanicAbortsTheRun(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		var causes list[error]
		f.add(sched.Task{Func: func(r sched.Run) {
			ctx := r.Context()
			r.OnAbort(func() { causes.add(context.Cause(ctx)) })
			panic(errBroken)
		}})
		synctest.Wait()
		equal(f, "aborts", len(causes.all()), 1)
		matches(f, "cause", errors.Join(causes.all()...), errBroken)
	})
}

func TestBlockingRunsOffTheLoopAndAcknowledges(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		id := f.add(sched.Task{Period: 10 * sec, Func: sched.Blocking(func(ctx context.Context) error {
			time.Sleep(3 * sec)
			return errors.Join(ctx.Err(), errBroken)
		})})
		p := f.probe()
		f.add(sched.Task{Func: p.run, Period: sec})
		f.until(4 * sec)
		p.startedAt(0, 1, 2, 3, 4)
		info := f.info(id)
		equal(f, "duration", info.LastDuration, 3*sec)
		equal(f, "error", info.LastErr.Error(), errBroken.Error())
	})
}

func TestBlockingHearsOfItsEviction(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		cause := make(chan error, 1)
		f.add(sched.Task{Period: sec, Func: sched.Blocking(func(ctx context.Context) error {
			<-ctx.Done()
			cause <- context.Cause(ctx)
			return errBroken
		})})
		matches(f, "cause", <-cause, sched.ErrEvicted)
		synctest.Wait()
		equal(f, "failures", f.Stats().Failures, 0)
	})
}

func TestPanicsAfterDoneBackOffLikeOtherFailures(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		p := f.probe()
		f.add(sched.Task{Period: sec, MaxBackoff: 60 * sec, Func: func(r sched.Run) {
			p.run(r)
			panic("after Done")
		}})
		f.until(14 * sec)
		p.startedAt(0, 2, 6, 14)
	})
}
