package sched_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/sched"
)

func TestStalledTaskIsEvictedAtTheFirstCheckPastItsTimeout(t *testing.T) {
	for name, c := range map[string]struct {
		options sched.Options
		task    sched.Task
		at      time.Duration
	}{
		"by default":            {task: sched.Task{Period: sec}, at: 70 * sec},
		"by the options":        {sched.Options{CleanupPeriod: 2 * sec, Timeout: 5 * sec}, sched.Task{Period: sec}, 6 * sec},
		"by its own timeout":    {task: sched.Task{Period: sec, Timeout: 15 * sec}, at: 20 * sec},
		"as a one-shot":         {task: sched.Task{Timeout: 95 * sec}, at: 100 * sec},
		"once for all its runs": {task: sched.Task{Period: sec, Overlap: 5, Timeout: sec}, at: 10 * sec},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, c.options, func(f *fixture) {
				c.task.Name, c.task.Func = "stuck", hang
				id := f.add(c.task)
				healthy := f.add(sched.Task{Func: ack, Period: sec})
				f.until(c.at - time.Millisecond)
				equal(f, "evicted early", len(f.evicted.all()), 0)
				f.until(c.at)
				equal(f, "evictions", f.Stats().Evictions, 1)
				equal(f, "cancelled afterwards", f.Cancel(id), false)
				f.until(200 * sec)
				evicted := f.evicted.all()
				if len(evicted) != 1 || evicted[0].ID != id || evicted[0].Name != "stuck" || evicted[0].Running == 0 {
					f.Fatalf("evicted: %+v", evicted)
				}
				if c.task.Period > 0 {
					equal(f, "runs and misses", evicted[0].Runs+evicted[0].Missed, uint64(c.at/sec)+1)
				}
				equal(f, "healthy runs", f.info(healthy).Runs, 201)
			})
		})
	}
}

func TestWaitingTaskIsNeverEvicted(t *testing.T) {
	bubble(t, sched.Options{CleanupPeriod: sec, Timeout: 2 * sec}, func(f *fixture) {
		f.add(sched.Task{Func: hang, Timeout: forever}) // keeps the checks going
		p := f.probe(step{takes: sec}, step{takes: 2 * sec})
		f.add(sched.Task{Func: p.run, Period: 100 * sec, Delay: 100 * sec})
		f.until(300 * sec)
		p.startedAt(100, 200, 300)
		equal(f, "evictions", f.Stats().Evictions, 0)
	})
}

func TestCheckIsArmedOnlyWhileRunsAreInFlight(t *testing.T) {
	bubble(t, sched.Options{CleanupPeriod: sec}, func(f *fixture) {
		f.add(sched.Task{Func: f.probe(step{takes: 2500 * time.Millisecond}).run, Period: time.Hour})
		f.until(2600 * time.Millisecond)
		turns := f.loop.Stats().Turns
		f.until(time.Hour - sec)
		// The loop may wake once where the next check would have been.
		turns = f.loop.Stats().Turns - turns
		if turns > 1 {
			f.Errorf("%d turns while the task was only waiting", turns)
		}
	})
}

func TestEvictionsComeOldestFirstAfterTheirAborts(t *testing.T) {
	var events list[string]
	bubble(t, sched.Options{OnEvict: func(i sched.Info) { events.add("evict " + i.Name) }}, func(f *fixture) {
		f.add(sched.Task{Func: f.probe(step{takes: sec}).run}) // its end reorders those in flight
		for _, name := range []string{"a", "b"} {
			f.add(sched.Task{Name: name, Func: func(r sched.Run) { r.OnAbort(func() { events.add("abort " + name) }) }})
		}
		f.until(70 * sec)
		equalSlices(f, "events", events.all(), []string{"abort a", "evict a", "abort b", "evict b"})
	})
}

func TestOnEvictMayAddTheTaskAgain(t *testing.T) {
	var again func()
	bubble(t, sched.Options{OnEvict: func(sched.Info) { again() }}, func(f *fixture) {
		p := f.probe(step{takes: forever})
		again = func() { f.add(sched.Task{Func: p.run, Period: 10 * sec}) }
		again()
		f.until(90 * sec)
		p.startedAt(0, 70, 80, 90)
	})
}

func TestEvictionIsLoggedWhenNobodyListens(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		_, err := newScheduler(f.T, sched.Options{Loop: f.loop}).Add(sched.Task{Name: "stuck", Func: hang})
		check(f, err)
		f.until(70 * sec)
		equal(f, "log lines", f.logged(`task evicted" task=stuck`), 1)
	})
}

func TestPanicInOnEvictEndsRunAndKeepsTheOtherNotices(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(t, axle.Options{})
		s := newScheduler(t, sched.Options{Loop: l, OnEvict: func(i sched.Info) { panic(i.Name) }})
		names := []string{"a", "b"}
		for _, name := range names {
			_, err := s.Add(sched.Task{Name: name, Func: hang})
			check(t, err)
		}
		for _, name := range names {
			err := l.RunUntilIdle(t.Context())
			if e, ok := errors.AsType[*axle.PanicError](err); !ok || e.Value != name {
				t.Errorf("got %v, want the panic %q", err, name)
			}
		}
	})
}

func TestEvictionCountsTheRunsThatWereHeldUpAsMissed(t *testing.T) {
	bubble(t, sched.Options{Timeout: 5 * sec}, func(f *fixture) {
		f.add(sched.Task{Func: hang, Period: 3 * sec})
		f.until(10 * sec)
		equal(f, "evictions", f.Stats().Evictions, 1)
		equal(f, "missed", f.Stats().Missed, 3)
	})
}
