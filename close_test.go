package axle_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/leaktest"
)

func TestCloseCancelsOffloadsWaitsForThemAndLeavesNothing(t *testing.T) {
	leaktest.Check(t)
	onBothClocks(t, axle.Options{Workers: 1}, func(f *fixture) {
		axle.Offload(f.Loop, func(ctx context.Context) (int, error) {
			defer time.Sleep(2 * ms)
			return untilCancelled(ctx)
		}, func(v int, err error) {
			f.result("running")(v, err)
			axle.Offload(f.Loop, taking(0), f.result("too late"))
		})
		axle.Offload(f.Loop, taking(0), f.result("waiting"))
		f.After(0, f.note("timer"))
		check(f, f.Close())
		f.saw("waiting: 0 context canceled", "running: 1 context canceled", "too late: 0 axle: the loop is closed")
	})
}

func TestCloseHearsAnOffloadThatEndsDuringTheDoneOfAnother(t *testing.T) {
	virtual(t, axle.Options{}, func(f *fixture) {
		axle.Offload(f.Loop, taking(sec), func(int, error) {
			time.Sleep(2 * sec)
			f.Defer(f.note("deferred"))
		})
		axle.Offload(f.Loop, taking(2*sec), f.result("second"))
		check(f, f.Close())
		f.saw("second: 2 <nil>", "deferred")
	})
}

func TestClosedLoopIsInert(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		before := f.Every(ms, f.note("timer"))
		check(f, f.Close())
		check(f, f.Close())
		check(f, f.Shutdown(f.Context()))
		f.Stop()
		f.Defer(f.note("deferred"))
		axle.Offload(f.Loop, taking(0), f.result("offload"))()
		for _, timer := range []axle.Timer{before, f.After(0, f.note("timer")), f.Every(1, f.note("timer"))} {
			equal(f, "live", timer.Postpone(0) || timer.Cancel(), false)
		}
		matches(f, "Run", f.Loop.Run(f.Context()), axle.ErrClosed)
		matches(f, "RunUntilIdle", f.RunUntilIdle(f.Context()), axle.ErrClosed)
		equal(f, "timers and queued functions", f.Stats().Timers+f.Stats().Queued, 0)
		f.saw()
	})
}

func TestCloseFinishesDespitePanicsAndReturnsTheFirst(t *testing.T) {
	var log strings.Builder
	f := newFixture(t, axle.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	check(t, f.Post(func() { panic("first") }))
	check(t, f.Post(func() { panic("second") }))
	check(t, f.Post(f.note("posted")))
	axle.Offload(f.Loop, untilCancelled, f.result("offload"))
	equal(t, "panic", panicOf(t, f.Close()), any("first"))
	mentions(t, log.String(), "panic=second")
	f.saw("posted", "offload: 1 context canceled")
	matches(t, "Run", f.Loop.Run(t.Context()), axle.ErrClosed)
}

func TestCloseCutsAnEndlessChainOfDefers(t *testing.T) {
	for name, then := range map[string]func(){"quiet": nothing, "panicking": breakDown} {
		t.Run(name, func(t *testing.T) {
			f, links := newFixture(t, axle.Options{Logger: slog.New(slog.DiscardHandler)}), 0
			var link func()
			link = func() {
				links++
				if links < 20_000 {
					f.Defer(link)
				}
				then()
			}
			f.Defer(link)
			equal(t, "failed", f.Close() != nil, name == "panicking")
			if links < 1000 || links == 20_000 {
				t.Errorf("%d links ran", links)
			}
		})
	}
}

func TestShutdownWaitsForOffloadsUntilItsContextEnds(t *testing.T) {
	virtual(t, axle.Options{}, func(f *fixture) {
		axle.Offload(f.Loop, taking(sec), f.result("slow"))
		axle.Offload(f.Loop, taking(time.Hour), f.result("stuck"))
		ctx, cancel := context.WithTimeoutCause(f.Context(), 5*sec, errBroken)
		defer cancel()
		matches(f, "Shutdown", f.Shutdown(ctx), errBroken)
		equal(f, "took", time.Since(f.start), 5*sec)
		f.saw("slow: 2 <nil>", "stuck: 0 broken")
		matches(f, "Post", f.Post(nothing), axle.ErrClosed)

		time.Sleep(time.Hour)
		synctest.Wait()
		f.saw()
		equal(f, "queued", f.Stats().Queued, 0)
	})
}

func TestAbandonedOffloadMayEndAfterTheDriverIsClosed(t *testing.T) {
	leaktest.Check(t)
	f := newFixture(t, axle.Options{})
	release := make(chan int)
	defer close(release)
	axle.Offload(f.Loop, func(context.Context) (int, error) { return <-release, nil }, f.result("stuck"))
	ctx, cancel := context.WithTimeout(t.Context(), 2*ms)
	defer cancel()
	matches(t, "Shutdown", f.Shutdown(ctx), context.DeadlineExceeded)
	f.saw("stuck: 0 context deadline exceeded")
}
