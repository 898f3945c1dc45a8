package axle_test

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
)

func untilCancelled(ctx context.Context) (int, error) {
	<-ctx.Done()
	return 1, ctx.Err()
}

func taking(d time.Duration) func(context.Context) (int, error) {
	return func(context.Context) (int, error) {
		time.Sleep(d)
		return 2, nil
	}
}

// result returns a done function that records what it gets.
func (f *fixture) result(name string) func(int, error) {
	return func(v int, err error) { f.record(name, ": ", v, " ", err) }
}

func TestOffloadRunsBesideTheLoopAndHandsBackItsResult(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		fired := make(chan struct{})
		var workCtx context.Context
		cancel := axle.Offload(f.Loop, func(ctx context.Context) (int, error) {
			<-fired
			workCtx = ctx
			return 7, errBroken
		}, f.result("work"))
		f.After(ms, func() { close(fired) })
		f.drain()
		matches(f, "context afterwards", workCtx.Err(), context.Canceled)
		cancel()
		f.drain()
		f.saw("work: 7 broken")
	})
}

func TestCancelledOffloadIsDoneOnceAndNotInsideCancel(t *testing.T) {
	onBothClocks(t, axle.Options{Workers: 1}, func(f *fixture) {
		running := axle.Offload(f.Loop, untilCancelled, f.result("running"))
		waiting := axle.Offload(f.Loop, taking(0), f.result("waiting"))
		axle.Offload(f.Loop, taking(0), f.result("next"))
		for _, cancel := range []func(){waiting, waiting, running, running} {
			cancel()
		}
		f.saw()
		f.drain()
		f.saw("waiting: 0 context canceled", "running: 1 context canceled", "next: 2 <nil>")
	})
}

func TestOffloadThatPanicsOrExitsIsDoneAndFreesItsWorker(t *testing.T) {
	onBothClocks(t, axle.Options{Workers: 1}, func(f *fixture) {
		axle.Offload(f.Loop, func(context.Context) (int, error) {
			breakDown()
			return 1, nil
		}, func(v int, err error) {
			mentions(f, err, "axle_test.breakDown")
			f.record(v, " ", panicOf(f, err))
		})
		axle.Offload(f.Loop, func(context.Context) (int, error) {
			runtime.Goexit()
			return 1, nil
		}, f.result("exit"))
		axle.Offload(f.Loop, taking(0), f.result("next"))
		f.drain()
		f.saw("0 broken", "exit: 0 axle: offloaded work called runtime.Goexit", "next: 2 <nil>")
	})
}

func TestOffloadsBeyondWorkersQueueInOrder(t *testing.T) {
	virtual(t, axle.Options{Workers: 2}, func(f *fixture) {
		offload := func(name string, d time.Duration, then func()) {
			axle.Offload(f.Loop, taking(d), func(int, error) {
				f.stamp(name)()
				then()
			})
		}
		offload("a", 10*sec, nothing)
		offload("b", 3*sec, func() { offload("e", sec, nothing) })
		offload("c", 2*sec, nothing)
		offload("d", sec, nothing)
		f.drain()
		f.saw("b@3s", "c@5s", "d@6s", "e@7s", "a@10s")
	})
}

func TestWorkersDefaultTo256(t *testing.T) {
	virtual(t, axle.Options{}, func(f *fixture) {
		started := make(chan struct{}, 300)
		for range cap(started) {
			axle.Offload(f.Loop, func(ctx context.Context) (int, error) {
				started <- struct{}{}
				return untilCancelled(ctx)
			}, func(int, error) {})
		}
		defer f.inBackground()()
		time.Sleep(time.Hour)
		synctest.Wait()
		equal(f, "started", len(started), 256)
	})
}
