package axle_test

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/axle/axle"
)

func TestRunStaysUpWhenIdleAndReturnsItsContextsCause(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		ctx, cancel := context.WithTimeoutCause(f.Context(), 5*ms, errBroken)
		defer cancel()
		matches(f, "Run", f.Loop.Run(ctx), errBroken)

		f.Defer(f.note("kept"))
		matches(f, "Run, ended already", f.Loop.Run(ctx), errBroken)
		matches(f, "RunUntilIdle", f.RunUntilIdle(ctx), errBroken)
		f.saw()
		f.drain()
		f.saw("kept")
	})
}

func TestRunningOrClosingARunningLoopIsAnError(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		try := func() {
			matches(f, "Run", f.Loop.Run(f.Context()), axle.ErrRunning)
			matches(f, "RunUntilIdle", f.RunUntilIdle(f.Context()), axle.ErrRunning)
			matches(f, "Close", f.Close(), axle.ErrRunning)
			matches(f, "Shutdown", f.Shutdown(f.Context()), axle.ErrRunning)
		}
		stop := f.inBackground()
		check(f, f.Call(f.Context(), try))
		try()
		check(f, f.Call(f.Context(), f.note("unharmed")))
		stop()
		f.Defer(try)
		check(f, f.Close())
		f.saw("unharmed")
	})
}

func TestStopFinishesTheTurnAndRunMayBeCalledAgain(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		f.Defer(f.Stop)
		f.Defer(func() {
			f.record("this turn")
			f.Defer(f.note("next turn"))
			f.After(ms, f.Stop)
		})
		f.run()
		f.saw("this turn")
		f.run()
		f.saw("next turn")
	})
}

func TestStopWhileNotRunningEndsTheNextRunOnly(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		f.Defer(f.note("deferred"))
		f.Stop()
		f.Stop()
		f.run()
		f.saw()
		f.drain()
		f.saw("deferred")
	})
}

func TestLoopMayMoveBetweenGoroutines(t *testing.T) {
	f := newFixture(t, axle.Options{})
	for range 20 {
		fired := make(chan struct{})
		f.After(ms/2, func() { close(fired) })
		stop := f.inBackground()
		<-fired
		stop()
	}
	equal(t, "timers", f.Stats().Timers, 0)
}

// panicEverywhere queues a callback of each kind that panics, with others between.
func panicEverywhere(f *fixture) {
	f.After(0, func() { panic("timer") })
	f.After(0, f.note("next timer"))
	periodic := f.Every(time.Hour, func() { panic("periodic") })
	periodic.Postpone(0)
	f.Defer(func() { panic("deferred") })
	f.Defer(func() { f.record("periodic lives on: ", periodic.Cancel()) })
	check(f, f.Post(func() { panic("posted") }))
	f.Defer(func() {
		axle.Offload(f.Loop, func(context.Context) (int, error) { return 0, nil }, func(int, error) { panic("done") })
	})
	time.Sleep(ms)
}

func TestPanicGoesToOnPanicAndTheLoopGoesOn(t *testing.T) {
	var current *fixture
	onBothClocks(t, axle.Options{OnPanic: func(e *axle.PanicError) { current.record(e.Value) }}, func(f *fixture) {
		current = f
		panicEverywhere(f)
		f.drain()
		f.saw("timer", "next timer", "periodic", "deferred", "periodic lives on: true", "posted", "done")
	})
}

func TestPanicEndsRunAndTheRestOfTheTurnIsKept(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		panicEverywhere(f)
		for _, want := range [][]string{
			{"timer"}, {"next timer", "periodic"}, {"deferred"}, {"periodic lives on: true", "posted"}, {"done"},
		} {
			f.record(panicOf(f, f.Loop.Run(f.patience())))
			f.saw(want...)
		}
		f.drain()
		f.saw()
	})
}

func breakDown() { panic(errBroken) }

func TestPanicErrorHasTheValueAndTheStack(t *testing.T) {
	f := newFixture(t, axle.Options{})
	f.Defer(breakDown)
	err := f.RunUntilIdle(t.Context())
	matches(t, "RunUntilIdle", err, errBroken)
	mentions(t, err, "panic: broken", "axle_test.breakDown")
}

func TestPanicInOnPanicEndsRun(t *testing.T) {
	f := newFixture(t, axle.Options{OnPanic: func(*axle.PanicError) { panic("again") }})
	f.Defer(breakDown)
	equal(t, "panic", panicOf(t, f.RunUntilIdle(t.Context())), any("again"))
}

func TestLoopSurvivesGoexitInACallback(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		exits := f.After(0, runtime.Goexit)
		f.After(0, f.note("timer"))
		f.Defer(runtime.Goexit)
		f.Defer(f.note("deferred"))
		time.Sleep(ms)
		for range 2 {
			exited := make(chan struct{})
			go func() {
				defer close(exited)
				f.Errorf("Run returned %v", f.RunUntilIdle(f.Context()))
			}()
			<-exited
		}
		equal(f, "cancelled", exits.Cancel(), false)
		f.drain()
		f.saw("timer", "deferred")
	})
}

func TestMisusePanicsAtTheCall(t *testing.T) {
	f := newFixture(t, axle.Options{})
	for _, c := range []struct {
		want   string
		misuse func()
	}{
		{"Every with a period of zero or less", func() { f.Every(0, nothing) }},
		{"Every with a period of zero or less", func() { f.Every(-1, nothing) }},
		{"Every with a nil function", func() { f.Every(sec, nil) }},
		{"After with a nil function", func() { f.After(0, nil) }},
		{"Defer with a nil function", func() { f.Defer(nil) }},
		{"Post with a nil function", func() { _ = f.Post(nil) }},
		{"Call with a nil function", func() { _ = f.Call(t.Context(), nil) }},
		{"Offload with a nil function", func() { axle.Offload(f.Loop, nil, func(int, error) {}) }},
		{"Offload with a nil function", func() { axle.Offload(f.Loop, untilCancelled, nil) }},
	} {
		func() {
			defer func() { mentions(t, recover(), "axle: "+c.want) }()
			c.misuse()
		}()
	}
	f.drain()
	equal(t, "turns", f.Stats().Turns, 0)
}

func TestInvalidOptionIsAnErrorThatNamesIt(t *testing.T) {
	for want, o := range map[string]axle.Options{
		"Tick is -1s":                {Tick: -sec},
		"PostLimit is -1":            {PostLimit: -1},
		"Workers is -1":              {Workers: -1},
		`Options.Backend is "kpoll"`: {Backend: "kpoll"},
	} {
		l, err := axle.New(o)
		equal(t, "loop", l, nil)
		mentions(t, err, want)
		g, err := axle.NewGroup(2, o)
		equal(t, "group", g, nil)
		mentions(t, err, want)
	}
}

func TestEnvironmentPicksTheDriverOnlyForAuto(t *testing.T) {
	t.Setenv("AXLE_BACKEND", "portable")
	equal(t, "driver", newFixture(t, axle.Options{}).Backend(), axle.Portable)

	t.Setenv("AXLE_BACKEND", "kpoll")
	equal(t, "driver", newFixture(t, axle.Options{Backend: axle.Portable}).Backend(), axle.Portable)
	_, err := axle.New(axle.Options{})
	mentions(t, err, `$AXLE_BACKEND is "kpoll"`, "epoll", "io_uring", "portable")
}

func TestEachLoopHasItsOwnRandomNumbers(t *testing.T) {
	a, b := newFixture(t, axle.Options{}), newFixture(t, axle.Options{})
	if a.Rand().Uint64() == b.Rand().Uint64() {
		t.Error("two loops have the same seed")
	}
}
