package sched_test

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/sched"
)

func TestSteadyRunsAllocateNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(t, axle.Options{})
		s := newScheduler(t, sched.Options{Loop: l})
		var pending sched.Run
		acknowledge, onAbort := func() { pending.Done(errBroken) }, func() {}
		for _, fn := range []sched.Func{ack, func(r sched.Run) {
			pending = r
			r.OnAbort(onAbort)
			l.After(1500*time.Millisecond, acknowledge)
		}} {
			_, err := s.Every(sec, fn)
			check(t, err)
		}
		runInBackground(t, l)
		time.Sleep(time.Hour)
		before := s.Stats().Runs
		equal(t, "allocations", testing.AllocsPerRun(10, func() { time.Sleep(time.Minute) }), 0)
		if runs := s.Stats().Runs - before; runs < 1000 {
			t.Errorf("only %d runs were measured", runs)
		}
	})
}

func TestAddingAndCancellingAllocateNothing(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		equal(f, "allocations", testing.AllocsPerRun(1000, func() {
			id, _ := f.Add(sched.Task{Func: ack, Period: sec, Delay: sec, Key: "key"})
			if f.SetPeriod(id, time.Hour) != nil || !f.Cancel(id) {
				f.Error("the task was not added")
			}
		}), 0)
	})
}

func TestTaskCostsAtMost400BytesEvenWithARunInFlight(t *testing.T) {
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	bubble(t, sched.Options{}, func(f *fixture) {
		const tasks = 50_000
		before := heap()
		for range tasks {
			f.add(sched.Task{Func: func(r sched.Run) { r.OnAbort(func() {}) }, Period: sec})
		}
		f.until(sec / 2)
		if each := (heap() - before) / tasks; each > 400 {
			f.Errorf("a task costs %d bytes", each)
		}
		equal(f, "running", f.Stats().Running, tasks)
	})
}
