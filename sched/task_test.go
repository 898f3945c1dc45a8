package sched_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/sched"
)

func TestInvalidInputNamesTheCauseAndChangesNothing(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		p := f.probe()
		periodic := f.add(sched.Task{Func: p.run, Period: 10 * sec, Delay: 10 * sec})
		oneShot := f.add(sched.Task{Func: p.run, Delay: 15 * sec})
		refused := func(want string) func(sched.ID, error) {
			return func(id sched.ID, err error) {
				f.Helper()
				if id != 0 || err == nil || !strings.HasPrefix(err.Error(), "sched: ") || !strings.Contains(err.Error(), want) {
					f.Errorf("got %d, %v; want an error with %q", id, err, want)
				}
			}
		}
		for _, period := range []time.Duration{0, -sec} {
			want := refused("period is not positive: " + period.String())
			want(f.Every(period, ack))
			want(f.NowAndEvery(period, ack))
			want(0, f.SetPeriod(periodic, period))
		}
		refused("function is nil")(f.Every(sec, nil))
		refused("function is nil")(f.Once(sec, sched.Blocking(nil)))
		refused("one-shot")(0, f.SetPeriod(oneShot, sec))
		for _, c := range []struct {
			want string
			task sched.Task
		}{
			{"Period is negative", sched.Task{Period: -1}},
			{"Timeout is negative", sched.Task{Timeout: -1}},
			{"Overlap is negative", sched.Task{Period: sec, Overlap: -1}},
			{"MaxBackoff is negative", sched.Task{Period: sec, MaxBackoff: -1}},
			{"FirstWithin is negative", sched.Task{Period: sec, Key: "k", FirstWithin: -1}},
			{"FirstWithin needs a Key", sched.Task{Period: sec, FirstWithin: sec}},
			{"less than two periods", sched.Task{Period: sec, MaxBackoff: 2*sec - 1}},
			{"need a Period", sched.Task{Key: "k"}},
			{"need a Period", sched.Task{Overlap: 2}},
			{"need a Period", sched.Task{SkipMissed: true}},
			{"need a Period", sched.Task{MaxBackoff: sec}},
		} {
			c.task.Func = ack
			refused(c.want)(f.Add(c.task))
		}
		_, err := sched.New(sched.Options{Timeout: -1})
		refused("Timeout is negative")(0, err)
		_, err = sched.New(sched.Options{CleanupPeriod: -1})
		refused("CleanupPeriod is negative")(0, err)

		equal(f, "tasks", f.Stats().Tasks, 2)
		f.until(20 * sec)
		p.startedAt(10, 15, 20)
	})
}

func TestStaleOrMadeUpIDIsRefused(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		stale := f.add(sched.Task{Func: ack, Period: sec})
		equal(f, "first cancel", f.Cancel(stale), true)
		equal(f, "second cancel", f.Cancel(stale), false)
		live := f.add(sched.Task{Func: ack, Period: sec})
		for _, id := range []sched.ID{0, stale, live + 1, live + 1<<32, 1<<64 - 1} {
			_, there := f.Info(id)
			equal(f, "has info", there, false)
			equal(f, "cancelled", f.Cancel(id), false)
			matches(f, "SetPeriod", f.SetPeriod(id, time.Hour), sched.ErrUnknownTask)
		}
		equal(f, "period", f.info(live).Period, sec)
	})
}

func TestCancelPreventsARunDueInTheSameTurn(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		victim := make(chan sched.ID, 1)
		f.add(sched.Task{Delay: sec, Func: func(r sched.Run) {
			equal(f, "cancelled", f.Cancel(<-victim), true)
			r.Done(nil)
		}})
		p := f.probe()
		victim <- f.add(sched.Task{Func: p.run, Delay: sec, Period: sec})
		f.until(10 * sec)
		p.startedAt()
	})
}

func TestSetPeriodPutsOffARunDueInTheSameTurn(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		other := make(chan sched.ID, 1)
		f.add(sched.Task{Delay: sec, Func: func(r sched.Run) { r.Done(f.SetPeriod(<-other, 4*sec)) }})
		p := f.probe()
		other <- f.add(sched.Task{Func: p.run, Delay: sec, Period: sec})
		f.until(10 * sec)
		p.startedAt(5, 9)
	})
}

func TestRunClaimedBeforeCancelFindsItsContextEnded(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		enter := make(chan struct{})
		var seen list[error]
		id := f.add(sched.Task{Period: sec, Func: func(r sched.Run) {
			<-enter
			seen.add(r.Context().Err())
			r.Done(nil)
		}})
		synctest.Wait()
		equal(f, "cancelled", f.Cancel(id), true)
		close(enter)
		f.until(10 * sec)
		equalSlices(f, "contexts", seen.all(), []error{context.Canceled})
	})
}

func TestCancelAbortsEveryOverlappingRun(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		p := f.probe(step{takes: forever}, step{takes: 3 * sec}, step{takes: forever}, step{takes: forever})
		id := f.add(sched.Task{Func: p.run, Period: sec, Overlap: 3})
		f.until(10 * sec)
		equal(f, "running", f.Stats().Running, 3)
		f.Cancel(id)
		equal(f, "running", f.Stats().Running, 0)
		for _, r := range p.runs.all() {
			matches(f, "context", r.Context().Err(), context.Canceled)
		}
	})
}

func TestSetPeriodCountsFromNowAndClearsTheWaits(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		p := f.probe()
		id := f.add(sched.Task{Func: p.run, Period: 10 * sec})
		f.until(23 * sec)
		check(f, f.SetPeriod(id, 2*sec))
		equal(f, "waits", len(f.info(id).Waits), 0)
		equal(f, "tasks measured", f.Stats().Measured, 0)
		f.until(28 * sec)
		equalSlices(f, "waits", f.info(id).Waits, []time.Duration{2 * sec})
		check(f, f.SetPeriod(id, 20*sec))
		f.until(70 * sec)
		p.startedAt(0, 10, 20, 25, 27, 48, 68)
	})
}

func TestSetPeriodDuringARunAppliesToTheNext(t *testing.T) {
	for name, c := range map[string]struct {
		at, period int
		starts     []int
		missed     uint64
	}{
		"next is due before the end": {at: 2, period: 8, starts: []int{0, 25, 26, 34}, missed: 1},
		"next is due after the end":  {at: 2, period: 30, starts: []int{0, 32}},
		"another is waiting already": {at: 22, period: 6, starts: []int{0, 28, 34}, missed: 2},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, sched.Options{}, func(f *fixture) {
				p := f.probe(step{takes: 25 * sec})
				id := f.add(sched.Task{Func: p.run, Period: 10 * sec})
				f.until(seconds(c.at))
				check(f, f.SetPeriod(id, seconds(c.period)))
				check(f, p.runs.all()[0].Context().Err())
				f.until(35 * sec)
				p.startedAt(c.starts...)
				equal(f, "missed", f.info(id).Missed, c.missed)
			})
		})
	}
}

func TestMethodsWorkFromInsideATask(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		child := f.probe()
		var starts list[time.Duration]
		f.add(sched.Task{Period: time.Hour, Func: func(r sched.Run) {
			starts.add(f.now())
			if f.info(r.ID()).Runs == 2 {
				equal(f, "cancelled itself", f.Cancel(r.ID()), true)
				f.add(sched.Task{Func: child.run}) // in the slot just vacated
				return
			}
			check(f, f.SetPeriod(r.ID(), 5*sec))
			equal(f, "accuracy", f.Accuracy(), 100)
			for info := range f.Tasks() {
				equal(f, "running", info.Running, f.Stats().Running)
			}
			r.Done(nil)
		}})
		f.until(2 * time.Hour)
		equalSlices(f, "starts", starts.all(), []time.Duration{0, 5 * sec})
		child.startedAt(5)
	})
}

func TestMethodsNeitherWaitForTheLoopNorMindItsFullQueue(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		check(f, f.loop.Post(func() { time.Sleep(5 * sec) }))
		synctest.Wait()
		for !errors.Is(f.loop.Post(func() {}), axle.ErrQueueFull) {
			continue
		}
		kept, dropped := f.probe(), f.probe()
		check(f, f.SetPeriod(f.add(sched.Task{Func: kept.run, Period: sec}), 6*sec))
		equal(f, "cancelled", f.Cancel(f.add(sched.Task{Func: dropped.run})), true)
		equal(f, "time spent", f.now(), 0)
		f.until(12 * sec)
		kept.startedAt(6, 12)
		dropped.startedAt()
	})
}

func TestSetPeriodDropsTheOffset(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		p := f.probe()
		id := f.add(sched.Task{Func: p.run, Period: 1000 * time.Hour, Key: "host", FirstWithin: sec})
		check(f, f.SetPeriod(id, 10*sec))
		f.until(30 * sec)
		p.startedAt(10, 20, 30)
	})
}

func TestPeriodBeyondMaxBackoffIsKeptAfterFailures(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		fail := step{err: errBroken}
		p := f.probe(fail, fail, fail)
		id := f.add(sched.Task{Func: p.run, Period: sec, Delay: sec, MaxBackoff: 2 * sec})
		check(f, f.SetPeriod(id, 10*sec))
		f.until(30 * sec)
		p.startedAt(10, 20, 30)
		equalSlices(f, "waits", f.info(id).Waits, []time.Duration{10 * sec, 10 * sec})
	})
}
