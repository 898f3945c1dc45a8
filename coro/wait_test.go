package coro_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/axle/axle/coro"
)

type namedWait struct {
	name string
	wait func(*coro.Co) error
}

// everyWait lists the ways to wait, each for something that does not come.
func everyWait(f *fixture) []namedWait {
	neverEnds := coro.Spawn(f.loop, forever)
	taken := coro.NewSemaphore(1)
	taken.TryAcquire()
	return []namedWait{
		{"Sleep", func(c *coro.Co) error { return c.Sleep(time.Hour) }},
		{"Join", func(c *coro.Co) error { return c.Join(neverEnds) }},
		{"Receive", forever},
		{"Send", func(c *coro.Co) error { return coro.NewChan[int](0).Send(c, 1) }},
		{"Acquire", taken.Acquire},
		{"Await", func(c *coro.Co) error {
			_, err := coro.Await(c, func(func(int, error)) func() { return nil })
			return err
		}},
		{"Blocking", func(c *coro.Co) error {
			_, err := coro.Blocking(c, func(ctx context.Context) (int, error) { <-ctx.Done(); return 0, nil })
			return err
		}},
		{"WithGroup", func(c *coro.Co) error {
			return coro.WithGroup(c, func(g *coro.Group) error { g.Spawn(forever); return nil })
		}},
	}
}

func TestCancelEndsTheCurrentWaitAndEveryLaterOne(t *testing.T) {
	virtual(t, func(f *fixture) {
		waits, ended := everyWait(f), 0
		for _, first := range waits {
			co := f.spawn(func(c *coro.Co) {
				f.wantErr(first.wait(c), errBoom)
				for _, later := range waits {
					f.wantErr(later.wait(c), errBoom)
				}
				f.wantErr(c.Yield(), errBoom)
				ended++
			})
			f.loop.After(time.Second, func() {
				before := ended
				co.Cancel(errBoom)
				co.Cancel(io.EOF)
				if ended != before {
					f.Error("the coroutine ran inside Cancel")
				}
			})
		}
		f.run()
		f.wantElapsed(time.Second)
		if ended != len(waits) {
			f.Errorf("%d of %d ended", ended, len(waits))
		}
	})
}

func TestCancelledBeforeItsStartACoroutineStillRuns(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.spawn(func(c *coro.Co) { f.note(c.Yield()) }).Cancel(nil)
		f.run()
		f.wantNotes(context.Canceled.Error())
	})
}

func TestIgnoringACauseDoesNotHangTheLoop(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.complete(func(c *coro.Co) {
			served := false
			f.loop.Defer(func() { served = true })
			c.Cancel(nil)
			for i := 0; !served; i++ {
				if c.Sleep(time.Second) == nil || i > 5000 {
					f.Error("the loop got no turn, or the cause was lost")
					return
				}
			}
		})
	})
}

func TestWithinEndsEveryWaitInItsScopeOnly(t *testing.T) {
	virtual(t, func(f *fixture) {
		waits := everyWait(f)
		f.complete(func(c *coro.Co) {
			for _, w := range waits {
				err := c.Within(time.Second, func() error {
					f.wantErr(w.wait(c), context.DeadlineExceeded)
					return c.Yield()
				})
				if timeout, ok := errors.AsType[net.Error](err); !ok || !timeout.Timeout() {
					f.Errorf("%s: %v is not a timeout", w.name, err)
				}
				f.wantErr(err, os.ErrDeadlineExceeded)
				f.wantErr(c.Yield(), nil)
			}
		})
		f.wantElapsed(time.Duration(len(waits)) * time.Second)
	})
}

func TestWaitsShareTheDeadlineAndWithinNests(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.complete(func(c *coro.Co) {
			hang := func() error { return forever(c) }
			f.wantErr(c.Within(10*time.Second, func() error {
				f.wantErr(c.Within(time.Second, hang), context.DeadlineExceeded)
				f.wantErr(c.Sleep(2*time.Second), nil)
				f.wantElapsed(3 * time.Second)
				return c.Within(time.Hour, hang)
			}), context.DeadlineExceeded)
			f.wantErr(c.Within(time.Hour, func() error { return errBoom }), errBoom)
		})
		f.wantElapsed(10 * time.Second) // So no timer was left armed.
	})
}

func TestDeadlineHoldsForWaitsThatNeedNotWait(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.complete(func(c *coro.Co) {
			roomy := coro.NewChan[int](10)
			send := func() error { return roomy.Send(c, 1) }
			f.wantErr(c.Within(0, send), context.DeadlineExceeded)
			f.wantErr(c.Within(time.Second, func() error { time.Sleep(time.Second); return send() }), context.DeadlineExceeded)
			f.wantErr(c.Within(1<<63-1, send), nil)
		})
	})
}

func TestPanicLeavesWithinsScope(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.complete(func(c *coro.Co) {
			wantPanic(f.T, "boom", func() { _ = c.Within(time.Second, func() error { panic(errBoom) }) })
			f.wantErr(c.Sleep(time.Minute), nil)
		})
	})
}

func TestAwaitTakesTheFirstResultOnly(t *testing.T) {
	virtual(t, func(f *fixture) {
		abandon := func() { f.note("abandoned") }
		f.complete(func(c *coro.Co) {
			f.note(coro.Await(c, func(resolve func(int, error)) func() {
				resolve(1, nil)
				resolve(2, errBoom)
				return abandon
			}))
			f.note(coro.Await(c, func(resolve func(int, error)) func() {
				f.loop.After(time.Second, func() {
					resolve(3, errBoom)
					resolve(4, nil)
					c.Cancel(nil) // It is too late for this wait.
					f.note("resolved")
				})
				return abandon
			}))
		})
		f.wantNotes("1 <nil>", "resolved", "3 boom")
	})
}

func TestAwaitAbandonsAndIgnoresALateResult(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.complete(func(c *coro.Co) {
			var late func(int, error)
			start := func(resolve func(int, error)) func() {
				late = resolve
				f.note("started")
				return func() { resolve(1, nil); f.note("abandoned") }
			}
			_ = c.Within(time.Second, func() error { f.note(coro.Await(c, start)); return nil })
			f.loop.After(time.Second, func() { late(2, nil) })
			f.wantErr(c.Sleep(time.Minute), nil)
			f.loop.After(time.Second, func() { c.Cancel(errBoom); late(3, nil) })
			f.note(coro.Await(c, start))
			f.note(coro.Await(c, start))
		})
		f.wantNotes("started", "abandoned", "0 coro: deadline exceeded", "started", "abandoned", "0 boom", "0 boom")
	})
}

func TestBlockingLeavesTheLoopFree(t *testing.T) {
	virtual(t, func(f *fixture) {
		release := make(chan int)
		f.loop.After(time.Second, func() { release <- 7 })
		f.complete(func(c *coro.Co) {
			f.note(coro.Blocking(c, func(context.Context) (int, error) { return <-release, io.EOF }))
			_, err := coro.Blocking(c, func(context.Context) (int, error) { explode(); return 0, nil })
			wantExplosion(f.T, err)
		})
		f.wantNotes("7 EOF")
	})
}

func TestPanicInAbandonedWorkIsNotLost(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.spawn(func(c *coro.Co) {
			f.loop.After(time.Second, func() { c.Cancel(io.EOF) })
			f.note(coro.Blocking(c, func(ctx context.Context) (int, error) { <-ctx.Done(); explode(); return 1, nil }))
		})
		wantExplosion(f.T, f.loop.RunUntilIdle(context.Background()))
		f.wantNotes("0 EOF")
	})
}

func TestYieldReturnsACauseThatCameDuringIt(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.complete(func(c *coro.Co) {
			f.loop.Defer(func() { c.Cancel(errBoom) })
			f.wantErr(c.Yield(), errBoom)
		})
	})
}
