package axle_test

import (
	"context"
	"errors"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
)

func TestTurnRunsTimersThenWhatWasQueuedBeforeThatStep(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		inTurn := func(event string) func() { return func() { f.record(event, " ", f.Stats().Turns) } }
		f.Defer(func() {
			inTurn("deferred")()
			f.Defer(inTurn("deferred by the queue"))
			check(f, f.Post(inTurn("posted by the queue")))
		})
		f.After(0, func() {
			inTurn("timer")()
			f.Defer(inTurn("deferred by the timer"))
		})
		time.Sleep(ms)
		f.drain()
		f.saw("timer 0", "deferred 0", "deferred by the timer 0", "deferred by the queue 1", "posted by the queue 1")
	})
}

func TestDefersAndPostsOfOneSenderKeepTheirOrder(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		send := func() {
			check(f, f.Post(f.note("a")))
			f.Defer(f.note("b"))
			f.Defer(f.note("c"))
			check(f, f.Post(f.note("d")))
			f.Defer(f.note("e"))
		}
		send()
		f.Defer(send)
		f.drain()
		f.saw("a", "b", "c", "d", "e", "a", "b", "c", "d", "e")
	})
}

func TestEveryAcceptedPostRunsOnceAndInItsSendersOrderThoughTheLoopCloses(t *testing.T) {
	for range 10 {
		f := newFixture(t, axle.Options{PostLimit: 64})
		var accepted, ran [4]int
		var wg sync.WaitGroup
		for sender := range accepted {
			wg.Go(func() {
				for {
					n := accepted[sender]
					err := f.Post(func() {
						equal(t, "next from this sender", n, ran[sender])
						ran[sender]++
						if n == 500 {
							f.Stop()
						}
					})
					switch {
					case err == nil:
						accepted[sender]++
					case errors.Is(err, axle.ErrQueueFull):
						runtime.Gosched()
					default:
						matches(t, "Post", err, axle.ErrClosed)
						return
					}
				}
			})
		}
		f.run()
		check(t, f.Close())
		wg.Wait()
		equal(t, "ran", ran, accepted)
	}
}

func TestPostAlwaysWakesTheLoop(t *testing.T) {
	f := newFixture(t, axle.Options{})
	defer f.inBackground()()
	ran := make(chan struct{}, 1)
	for range 2000 { // each races with the loop falling asleep
		check(t, f.Post(func() { ran <- struct{}{} }))
		<-ran
	}
}

func TestEndlessChainStarvesNothing(t *testing.T) {
	for name, again := range map[string]func(*fixture, func()){
		"defers":      func(f *fixture, fn func()) { f.Defer(fn) },
		"posts":       func(f *fixture, fn func()) { check(f, f.Post(fn)) },
		"zero timers": func(f *fixture, fn func()) { f.After(0, fn) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, axle.Options{})
			var link func()
			link = func() {
				if len(f.events) < 3 {
					again(f, link)
				}
			}
			link()
			f.After(2*ms, func() {
				f.record("timer")
				axle.Offload(f.Loop, func(context.Context) (int, error) {
					return 0, f.Post(f.note("post"))
				}, func(int, error) { f.record("offload") })
			})
			f.drain()
			f.saw("timer", "post", "offload")
		})
	}
}

func TestFullQueueIsAnErrorUntilItHasRun(t *testing.T) {
	for limit, o := range map[int]axle.Options{3: {PostLimit: 3}, 65536: {}} {
		f, ran := newFixture(t, o), 0
		for range 2 {
			for range limit {
				check(t, f.Post(func() { ran++ }))
			}
			matches(t, "Post", f.Post(f.note("refused")), axle.ErrQueueFull)
			f.Defer(f.note("deferred"))
			matches(t, "Post after Defer", f.Post(f.note("refused")), axle.ErrQueueFull)
			matches(t, "Call", f.Call(t.Context(), f.note("refused")), axle.ErrQueueFull)
			f.drain()
		}
		equal(t, "ran", ran, 2*limit)
		f.saw("deferred", "deferred")
	}
}

func TestCloseRunsWhatWasPostedAndRefusesMore(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		check(f, f.Post(func() {
			f.record("posted")
			matches(f, "Post while closing", f.Post(f.note("refused")), axle.ErrClosed)
			f.Defer(f.note("deferred"))
		}))
		check(f, f.Close())
		matches(f, "Post", f.Post(f.note("refused")), net.ErrClosed)
		matches(f, "Call", f.Call(f.Context(), f.note("refused")), axle.ErrClosed)
		f.saw("posted", "deferred")
	})
}

func TestCallIsWithdrawnIfItsContextEndsFirst(t *testing.T) {
	virtual(t, axle.Options{}, func(f *fixture) {
		ctx, cancel := context.WithTimeoutCause(f.Context(), sec, errBroken)
		defer cancel()
		matches(f, "while waiting", f.Call(ctx, f.note("withdrawn")), errBroken)
		matches(f, "already ended", f.Call(ctx, f.note("withdrawn")), errBroken)
		f.drain()
		f.saw()
	})
}

func TestCallOnTheLoopIsAnErrorAtOnce(t *testing.T) {
	virtual(t, axle.Options{}, func(f *fixture) {
		call := func() { f.record(errors.Is(f.Call(f.patience(), f.note("ran")), axle.ErrRunning)) }
		f.Defer(call)
		coro.Spawn(f.Loop, func(*coro.Co) error {
			call()
			return nil
		})
		f.drain()
		f.Defer(call)
		check(f, f.Close())
		f.saw("true", "true", "true")
		equal(f, "time", time.Since(f.start), 0)
	})
}

func TestCallSeesOutAFunctionThatHasBegun(t *testing.T) {
	virtual(t, axle.Options{OnPanic: func(*axle.PanicError) {}, SlowTurn: -1}, func(f *fixture) {
		defer f.inBackground()()
		ctx, cancel := context.WithTimeout(f.Context(), sec)
		defer cancel()
		check(f, f.Call(ctx, func() { time.Sleep(5 * sec) }))
		equal(f, "returned after", time.Since(f.start), 5*sec)
		check(f, f.Call(f.Context(), func() { panic(errBroken) }))
	})
}

func TestCallThatIsWaitingRunsInsideClose(t *testing.T) {
	virtual(t, axle.Options{}, func(f *fixture) {
		result := make(chan error)
		go func() { result <- f.Call(f.Context(), f.note("called")) }()
		synctest.Wait()
		check(f, f.Close())
		check(f, <-result)
		f.saw("called")
	})
}

func TestCallReturnsNilExactlyWhenItsFunctionRan(t *testing.T) {
	f := newFixture(t, axle.Options{})
	stop := f.inBackground()
	var ran, reported [1000]atomic.Bool
	for i := range ran {
		ctx, cancel := context.WithCancel(t.Context())
		go cancel()
		reported[i].Store(f.Call(ctx, func() { ran[i].Store(true) }) == nil)
	}
	stop()
	check(t, f.Close())
	for i := range ran {
		equal(t, "ran", ran[i].Load(), reported[i].Load())
	}
}
