package axle_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
)

func TestStatsCountWhatIsPending(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		counts := func() [3]int {
			s := f.Stats()
			return [3]int{int(s.Turns), s.Timers, s.Queued}
		}
		equal(f, "busy before running", f.Stats().Busy, 0)
		timer := f.After(time.Hour, nothing)
		f.Every(time.Hour, nothing)
		f.Defer(func() { f.Defer(nothing) })
		check(f, f.Post(f.Stop))
		equal(f, "turns, timers and queued", counts(), [3]int{0, 2, 2})
		f.run()
		equal(f, "turns, timers and queued", counts(), [3]int{1, 2, 1})
		timer.Cancel()
		equal(f, "turns, timers and queued", counts(), [3]int{1, 1, 1})
	})
}

func TestBusyIsTheShareOfRunningTimeSpentWorking(t *testing.T) {
	virtual(t, axle.Options{}, func(f *fixture) {
		time.Sleep(time.Hour) // not running, so it does not count
		f.After(300*ms, func() { time.Sleep(100 * ms) })
		f.drain()
		equal(f, "busy", f.Stats().Busy, 0.25)
		equal(f, "busy time", f.Stats().BusyTime, 100*ms)

		defer f.inBackground()()
		time.Sleep(600 * ms)
		equal(f, "busy, in the middle of a wait", f.Stats().Busy, 0.1)
	})
}

func TestStatsGivePercentilesOfLateness(t *testing.T) {
	virtual(t, axle.Options{}, func(f *fixture) {
		for d := time.Duration(0); d < 100*ms; d += ms {
			f.After(d, nothing)
		}
		time.Sleep(100 * ms)
		f.drain()
		late := f.Stats().Lateness
		for want, got := range map[time.Duration]time.Duration{50 * ms: late.P50, 90 * ms: late.P90, 99 * ms: late.P99} {
			if got < want || got > want+want/8 {
				f.Errorf("got %v, want %v or up to an eighth more", got, want)
			}
		}
		equal(f, "greatest", late.Max, 100*ms)
	})
}

func TestStatsMayBeReadWhileTheLoopRuns(t *testing.T) {
	f := newFixture(t, axle.Options{})
	f.Every(ms/10, func() { f.Defer(nothing) })
	defer f.inBackground()()
	for s := f.Stats(); s.Turns < 20; s = f.Stats() {
		if s.Busy < 0 || s.Busy > 1 || s.Timers != 1 {
			t.Fatalf("stats: %+v", s)
		}
	}
}

func TestSlowTurnIsLoggedAtALimitedRate(t *testing.T) {
	for _, c := range []struct {
		threshold, takes time.Duration
		lines            int
	}{{0, 250 * ms, 0}, {0, 251 * ms, 3}, {10 * ms, 20 * ms, 3}, {-1, 900 * ms, 0}} {
		var log strings.Builder
		virtual(t, axle.Options{SlowTurn: c.threshold, Logger: slog.New(slog.NewTextHandler(&log, nil))}, func(f *fixture) {
			f.Every(sec, func() { time.Sleep(c.takes) })
			f.After(25*sec, f.Stop)
			f.run()
		})
		equal(t, "lines", strings.Count(log.String(), "took="+c.takes.String()), c.lines)
		if c.lines > 0 {
			mentions(t, log.String(), "unreported=9")
		}
	}
}

func TestHotPathsAllocateNothing(t *testing.T) {
	f, ran := newFixture(t, axle.Options{Tick: time.Microsecond}), 0
	step := func() { ran++ }
	pin := func(name string, work func()) {
		t.Helper()
		equal(t, name, testing.AllocsPerRun(100, func() {
			work()
			check(t, f.RunUntilIdle(context.Background()))
		}), 0)
	}
	pin("arm, postpone and cancel", func() {
		timer := f.After(sec, step)
		timer.Postpone(time.Hour)
		timer.Postpone(ms)
		timer.Cancel()
	})
	pin("fire", func() { f.After(20*time.Microsecond, step) })
	pin("defer", func() { f.Defer(step) })
	pin("post", func() { check(t, f.Post(step)) })
	equal(t, "callbacks", ran, 3*101)
}

func TestPeriodicFiringAllocatesNothing(t *testing.T) {
	virtual(t, axle.Options{}, func(f *fixture) {
		f.Every(sec, nothing)
		defer f.inBackground()()
		equal(f, "allocations", testing.AllocsPerRun(100, func() { time.Sleep(sec) }), 0)
		equal(f, "fired", f.Stats().Turns >= 100, true)
	})
}
