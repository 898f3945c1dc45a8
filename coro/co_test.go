package coro_test

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/core"
)

func TestSpawnStartsOnTheNextTurn(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.spawn(func(c *coro.Co) {
			f.spawn(func(*coro.Co) { f.note("child") })
			f.note("parent", c.Loop() == f.loop)
		})
		f.note("spawned")
		f.run()
		f.wantNotes("spawned", "parent true", "child")
	})
}

func TestYieldTakesTurns(t *testing.T) {
	virtual(t, func(f *fixture) {
		for _, name := range []string{"a", "b"} {
			f.spawn(func(c *coro.Co) {
				for i := range 2 {
					f.note(name, i)
					f.wantErr(c.Yield(), nil)
				}
			})
		}
		f.run()
		f.wantNotes("a 0", "b 0", "a 1", "b 1")
	})
}

func TestSleepIsNeverShortOnTheRealClock(t *testing.T) {
	f := newFixture(t, axle.Auto)
	f.complete(func(c *coro.Co) {
		for _, d := range []time.Duration{-time.Second, 0, 50 * time.Microsecond, 2 * time.Millisecond} {
			start := time.Now()
			if err := c.Sleep(d); err != nil || time.Since(start) < d {
				t.Errorf("Sleep(%v) gave %v after %v", d, err, time.Since(start))
			}
		}
		f.wantErr(c.Within(time.Millisecond, func() error { return c.Sleep(1<<63 - 1) }), context.DeadlineExceeded)
	})
}

func TestJoinGivesTheResultToEveryJoinerBeforeAndAfterTheEnd(t *testing.T) {
	virtual(t, func(f *fixture) {
		worker := coro.Spawn(f.loop, func(c *coro.Co) error { f.wantErr(c.Sleep(time.Second), nil); return errBoom })
		for i, delay := range []time.Duration{0, 0, time.Minute} {
			f.spawn(func(c *coro.Co) {
				f.wantErr(c.Sleep(delay), nil)
				f.note(i, c.Join(worker), f.loop.Now().Sub(f.began))
			})
		}
		f.run()
		f.wantNotes("0 boom 1s", "1 boom 1s", "2 boom 1m0s")
		if f.log.Len() > 0 {
			f.Errorf("a joined failure was logged: %s", &f.log)
		}
	})
}

func TestPanicComesBackFromJoin(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.complete(func(c *coro.Co) { wantExplosion(f.T, c.Join(f.spawn(func(*coro.Co) { explode() }))) })
	})
}

func TestUnjoinedFailureIsLoggedButNotACancellation(t *testing.T) {
	virtual(t, func(f *fixture) {
		coro.Spawn(f.loop, func(*coro.Co) error { return errBoom })
		coro.Spawn(f.loop, func(c *coro.Co) error { return fmt.Errorf("waiting: %w", forever(c)) }).Cancel(io.EOF)
		coro.Spawn(f.loop, forever)
		f.run()
		f.close()
		if log := f.log.String(); strings.Count(log, "\n") != 1 || !strings.Contains(log, "error=boom") {
			f.Errorf("log: %s", log)
		}
	})
}

func TestUnjoinedPanicEndsRun(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.spawn(func(*coro.Co) { explode() })
		f.spawn(func(*coro.Co) { f.note("kept for the next run") })
		wantExplosion(f.T, f.loop.RunUntilIdle(context.Background()))
		f.wantNotes()
		f.run()
		f.wantNotes("kept for the next run")
	})
}

func TestCancelledJoinerDoesNotSwallowAPanic(t *testing.T) {
	virtual(t, func(f *fixture) {
		var joiner *coro.Co
		worker := f.spawn(func(c *coro.Co) {
			f.wantErr(c.Sleep(time.Second), nil)
			joiner.Cancel(nil)
			explode()
		})
		joiner = f.spawn(func(c *coro.Co) { f.note(c.Join(worker)) })
		wantExplosion(f.T, f.loop.RunUntilIdle(context.Background()))
		f.run()
		f.wantNotes("context canceled")
	})
}

func TestMisuseIsAnError(t *testing.T) {
	virtual(t, func(f *fixture) {
		other := f.spawn(func(c *coro.Co) { _ = forever(c) })
		foreign := newFixture(f.T, axle.Portable).spawn(func(*coro.Co) {})
		const outside = "coro: a call that waits must be made by the coroutine itself"
		f.note(other.Sleep(1))
		f.complete(func(c *coro.Co) {
			f.note(other.Yield())
			f.note(other.Within(1, func() error { return nil }))
			f.note(c.Join(c))
			f.note(c.Join(foreign))
		})
		f.wantNotes(outside, outside, outside,
			"coro: a coroutine cannot join itself", "coro: cannot join a coroutine of another loop")
		wantPanic(f.T, "nil function", func() { coro.Spawn(f.loop, nil) })
	})
}

func TestCloseEndsEveryWait(t *testing.T) {
	virtual(t, func(f *fixture) {
		waits := everyWait(f)
		for _, w := range waits {
			f.spawn(func(c *coro.Co) {
				f.wantErr(w.wait(c), axle.ErrClosed)
				f.wantErr(w.wait(c), axle.ErrClosed)
				f.note(w.name)
			})
		}
		f.loop.Defer(f.loop.Stop)
		f.wantErr(f.loop.Run(context.Background()), nil)
		f.close()
		if len(f.notes) != len(waits) {
			f.Errorf("only these ended: %q", f.notes)
		}
	})
}

func TestCloseUnwindsACoroutineThatKeepsWaiting(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.spawn(func(c *coro.Co) {
			defer f.note("unwound")
			defer func() { _ = c.Yield() }()
			for {
				func() {
					defer func() { _ = recover() }()
					_ = forever(c)
				}()
			}
		})
		f.run()
		f.close()
		f.wantNotes("unwound")
		if f.log.Len() > 0 {
			f.Errorf("log: %s", &f.log)
		}
	})
}

func TestFunctionRunsUnlessTheLoopWasAlreadyClosing(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.spawn(func(c *coro.Co) {
			f.note(c.Yield())
			f.spawn(func(*coro.Co) { f.note("spawned while closing") })
		})
		f.close()
		f.spawn(func(*coro.Co) { f.note("spawned after closing") }).Cancel(nil)
		f.wantNotes(axle.ErrClosed.Error())
	})
}

func TestGoexitEndsRunsGoroutineAndLeavesTheLoopUsable(t *testing.T) {
	f := newFixture(t, axle.Auto)
	quitter := f.spawn(func(c *coro.Co) {
		defer f.note("deferred")
		f.wantErr(c.Yield(), nil)
		runtime.Goexit()
	})
	f.spawn(func(c *coro.Co) { f.note(c.Join(quitter)) })
	if !exits(f.run) {
		t.Error("Run returned")
	}
	if (*core.Loop)(f.loop).Coroutine() != nil {
		t.Error("the loop still has a running coroutine")
	}
	f.run()
	f.wantNotes("deferred", "coro: coroutine called runtime.Goexit")
}

func TestSpawnedUnderOneThreadStateAndRunUnderAnother(t *testing.T) {
	f := newFixture(t, axle.Auto)
	f.spawn(func(c *coro.Co) { f.note(forever(c)) })
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	f.run()
	f.close()
	f.wantNotes(axle.ErrClosed.Error())
}

func TestWakeResumesAtOnceFromACallbackAndLaterFromACoroutine(t *testing.T) {
	virtual(t, func(f *fixture) {
		engine := (*core.Loop)(f.loop)
		var self core.Coroutine
		co := f.spawn(func(*coro.Co) {
			self = engine.Coroutine()
			self.Wake() // There is no Suspend to end.
			for self.Err() == nil {
				f.note("resumed", self.Suspend())
			}
			f.note("at once", self.Suspend())
		})
		f.run()
		f.loop.Defer(func() { self.Wake(); f.note("callback", engine.Coroutine()) })
		f.spawn(func(*coro.Co) { self.Wake(); self.Wake(); f.note("coroutine") })
		f.run()
		co.Cancel(errBoom)
		f.run()
		self.Wake()
		f.wantNotes("resumed <nil>", "callback <nil>", "coroutine", "resumed <nil>", "resumed boom", "at once boom")
	})
}

func TestStrayWakeDoesNotEndAnotherWait(t *testing.T) {
	virtual(t, func(f *fixture) {
		ch := coro.NewChan[int](0)
		f.complete(func(c *coro.Co) {
			stray := f.loop.Every(300*time.Millisecond, (*core.Loop)(f.loop).Coroutine().Wake)
			defer stray.Cancel()
			f.wantErr(c.Sleep(time.Second), nil)
			f.wantElapsed(time.Second)
			f.loop.After(time.Second, func() { f.wantErr(ch.TrySend(7), nil) })
			f.note(ch.Receive(c))
		})
		f.wantNotes("7 <nil>")
	})
}

func failWithBoom(*coro.Co) error { return errBoom }

func TestLogNamesTheFunctionThatFailed(t *testing.T) {
	virtual(t, func(f *fixture) {
		coro.Spawn(f.loop, failWithBoom)
		f.run()
		if !strings.Contains(f.log.String(), "coro_test.failWithBoom") {
			f.Errorf("log: %s", &f.log)
		}
	})
}

func TestNilAndZeroValuesAreRefusedByName(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.complete(func(c *coro.Co) {
			wantPanic(f.T, "Await with a nil function", func() { _, _ = coro.Await[int](c, nil) })
			wantPanic(f.T, "Blocking with a nil function", func() { _, _ = coro.Blocking[int](c, nil) })
			wantPanic(f.T, "Within with a nil function", func() { _ = c.Within(time.Second, nil) })
			wantPanic(f.T, "WithGroup with a nil function", func() { _ = coro.WithGroup(c, nil) })
			wantPanic(f.T, "WithGroup did not make", func() { new(coro.Group).Spawn(forever) })
			f.note(c.Join(nil))
			f.note(new(coro.Semaphore).Acquire(c))
		})
		f.wantNotes("coro: cannot join a nil coroutine", "coro: Acquire on a semaphore that NewSemaphore did not make")
	})
}

func TestZeroChanHandsValuesOver(t *testing.T) {
	virtual(t, func(f *fixture) {
		var ch coro.Chan[int]
		f.wantErr(ch.TrySend(1), coro.ErrWouldWait)
		f.spawn(func(c *coro.Co) { f.wantErr(ch.Send(c, 2), nil) })
		f.complete(func(c *coro.Co) { f.note(ch.Receive(c)) })
		f.wantNotes("2 <nil>")
	})
}
