package axle_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
)

func (f *fixture) lane(o axle.LaneOptions) *axle.Lane {
	f.Helper()
	lane, err := axle.NewLane(f.Loop, o)
	check(f, err)
	return lane
}

// offloadIn records the result with its time.
func (f *fixture) offloadIn(lane *axle.Lane, name string, work func(context.Context) (int, error)) (cancel func()) {
	f.Helper()
	cancel, err := axle.OffloadIn(lane, work, func(_ int, err error) { f.stamp(fmt.Sprint(name, " ", err))() })
	check(f, err)
	return cancel
}

func TestLanesKeepOrderAndDoNotWaitForEachOther(t *testing.T) {
	virtual(t, axle.Options{Workers: 1}, func(f *fixture) {
		axle.Offload(f.Loop, taking(time.Minute), func(int, error) { f.stamp("offload")() })
		single, double := f.lane(axle.LaneOptions{}), f.lane(axle.LaneOptions{Workers: 2})
		f.offloadIn(single, "a", taking(10*sec))
		f.offloadIn(single, "b", taking(sec))
		f.offloadIn(double, "c", taking(5*sec))
		f.offloadIn(double, "d", taking(2*sec))
		f.offloadIn(double, "e", taking(2*sec))
		s := f.Stats()
		equal(f, "running and waiting", [2]int{s.Offloads, s.OffloadsWaiting}, [2]int{4, 2})
		f.drain()
		f.saw("d <nil>@2s", "e <nil>@4s", "c <nil>@5s", "a <nil>@10s", "b <nil>@11s", "offload@1m0s")
		s = f.Stats()
		equal(f, "running and waiting", [2]int{s.Offloads, s.OffloadsWaiting}, [2]int{})
	})
}

func TestBusyLoopStarvesNeitherLanesNorOffloads(t *testing.T) {
	const calls, turn = 1000, 5 * ms
	virtual(t, axle.Options{Workers: 4}, func(f *fixture) {
		lane, next, offloaded := f.lane(axle.LaneOptions{}), 0, 0
		for i := range calls {
			_, err := axle.OffloadIn(lane, func(context.Context) (int, error) { return i, nil }, func(i int, _ error) {
				equal(f, "result", i, next)
				next++
			})
			check(f, err)
			axle.Offload(f.Loop, taking(0), func(int, error) { offloaded++ })
		}
		var hog func()
		hog = func() {
			time.Sleep(turn)
			if next+offloaded < 2*calls {
				f.Defer(hog)
			}
		}
		f.Defer(hog)
		f.drain()
		if took := time.Since(f.start); took > 3*turn {
			f.Errorf("%d empty calls took %d turns", calls, took/turn)
		}
	})
}

func TestFullLaneRefusesWorkUntilThereIsRoom(t *testing.T) {
	for limit, room := range map[int]int{0: 1024, 2: 2} {
		virtual(t, axle.Options{}, func(f *fixture) {
			lane := f.lane(axle.LaneOptions{Limit: limit})
			cancelLast := f.offloadIn(lane, "first", taking(sec))
			for range room {
				cancelLast = f.offloadIn(lane, "accepted", taking(0))
			}
			cancel, err := axle.OffloadIn(lane, taking(0), func(int, error) { f.Error("refused work was done") })
			equal(f, "error", err, axle.ErrQueueFull)
			cancel()
			cancelLast()
			f.offloadIn(lane, "after a cancel", taking(0))
			f.drain()
			equal(f, "results", len(f.events), room+2)
			equal(f, "last", f.events[room+1], "after a cancel <nil>@1s")
		})
	}
}

func TestShutdownLetsLanesFinishAndCancelsPlainOffloads(t *testing.T) {
	virtual(t, axle.Options{}, func(f *fixture) {
		lane := f.lane(axle.LaneOptions{})
		careful := func(ctx context.Context) (int, error) {
			time.Sleep(sec)
			return 0, ctx.Err()
		}
		axle.Offload(f.Loop, untilCancelled, f.result("plain"))
		f.offloadIn(lane, "first", careful)
		f.offloadIn(lane, "second", careful)
		coro.Spawn(f.Loop, func(c *coro.Co) error {
			defer f.offloadIn(lane, "last words", careful)
			return c.Sleep(time.Hour)
		})
		check(f, f.Shutdown(f.Context()))
		f.saw("plain: 1 context canceled", "first <nil>@1s", "second <nil>@2s", "last words <nil>@3s")
		_, err := axle.OffloadIn(lane, careful, f.result("too late"))
		equal(f, "error", err, axle.ErrClosed)
	})
}

func TestLaneThatFeedsItselfCannotHoldShutdownUp(t *testing.T) {
	virtual(t, axle.Options{}, func(f *fixture) {
		lane := f.lane(axle.LaneOptions{})
		var again func(int, error)
		again = func(int, error) {
			_, err := axle.OffloadIn(lane, taking(sec), again)
			f.record(err)
		}
		again(0, nil)
		check(f, f.Shutdown(f.Context()))
		f.saw("<nil>", axle.ErrClosed.Error())
	})
}

func TestLaneIsCancelledByCloseOrByTheEndOfShutdown(t *testing.T) {
	fill := func(f *fixture) {
		lane := f.lane(axle.LaneOptions{})
		f.offloadIn(lane, "running", untilCancelled)
		f.offloadIn(lane, "waiting", func(context.Context) (int, error) { panic("it ran") })
	}
	virtual(t, axle.Options{}, func(f *fixture) {
		fill(f)
		ctx, cancel := context.WithTimeout(f.Context(), sec)
		defer cancel()
		matches(f, "Shutdown", f.Shutdown(ctx), context.DeadlineExceeded)
		f.saw("running context deadline exceeded@1s", "waiting context deadline exceeded@1s")
	})
	virtual(t, axle.Options{}, func(f *fixture) {
		fill(f)
		check(f, f.Close())
		f.saw("waiting context canceled@0s", "running context canceled@0s")
	})
}

// The queue is long, so that a worker cancelled first would be back before it is emptied.
func TestCloseEndsALanesWaitingCallsBeforeItsRunningOne(t *testing.T) {
	const waiting = 20_000
	f := newFixture(t, axle.Options{})
	lane, ended, endedBefore := f.lane(axle.LaneOptions{Limit: waiting}), 0, -1
	_, err := axle.OffloadIn(lane, untilCancelled, func(int, error) { endedBefore = ended })
	check(f, err)
	for range waiting {
		_, err := axle.OffloadIn(lane, untilCancelled, func(int, error) { ended++ })
		check(f, err)
	}
	check(f, f.Close())
	if endedBefore != waiting {
		t.Errorf("the running call ended after %d waiting ones, want %d", endedBefore, waiting)
	}
}

func TestBadLanesAreRefusedByName(t *testing.T) {
	f := newFixture(t, axle.Options{})
	for want, o := range map[string]axle.LaneOptions{"Workers is -1": {Workers: -1}, "Limit is -2": {Limit: -2}} {
		_, err := axle.NewLane(f.Loop, o)
		mentions(t, err, want)
	}
	check(t, f.Close())
	_, err := axle.NewLane(f.Loop, axle.LaneOptions{})
	equal(t, "on a closed loop", err, axle.ErrClosed)
}
