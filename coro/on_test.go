package coro_test

import (
	"context"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
)

// otherLoop returns a loop that starts to run after a delay.
func (f *fixture) otherLoop(delay time.Duration) *axle.Loop {
	l, err := axle.New(axle.Options{Backend: axle.Portable, SlowTurn: -1})
	f.wantErr(err, nil)
	ended := make(chan error)
	go func() {
		time.Sleep(delay)
		ended <- l.Run(context.Background())
	}()
	f.Cleanup(func() {
		l.Stop()
		f.wantErr(<-ended, nil)
		f.wantErr(l.Close(), nil)
	})
	return l
}

// until runs fn as a coroutine, and the loop until fn has returned.
func (f *fixture) until(fn func(c *coro.Co)) {
	f.spawn(func(c *coro.Co) {
		defer f.loop.Stop()
		fn(c)
	})
	f.wantErr(f.loop.Run(context.Background()), nil)
}

func TestOnRunsOnTheOtherLoopWhileItsOwnGoesOn(t *testing.T) {
	virtual(t, func(f *fixture) {
		other := f.otherLoop(2 * time.Second)
		f.loop.After(time.Second, func() { f.note("timer") })
		f.until(func(c *coro.Co) {
			f.note(coro.On(c, other, func() (int, error) {
				f.wantErr(other.Call(f.Context(), func() {}), axle.ErrRunning) // which shows where this runs
				return 7, errBoom
			}))
			f.note(coro.On(c, f.loop, func() (string, error) { return "at home", nil }))
		})
		f.wantNotes("timer", "7 boom", "at home <nil>")
	})
}

func TestOnHandsBackAPanic(t *testing.T) {
	virtual(t, func(f *fixture) {
		other := f.otherLoop(0)
		f.until(func(c *coro.Co) {
			_, err := coro.On(c, other, func() (int, error) {
				explode()
				return 0, nil
			})
			wantExplosion(f.T, err)
		})
	})
}

func TestOnIsWithdrawnIfTheWaitEndsFirst(t *testing.T) {
	virtual(t, func(f *fixture) {
		other, ran := f.otherLoop(2*time.Second), 0
		count := func() (int, error) {
			ran++
			return ran, nil
		}
		f.until(func(c *coro.Co) {
			f.wantErr(c.Within(time.Second, func() error {
				_, err := coro.On(c, other, count)
				return err
			}), context.DeadlineExceeded)
			f.wantElapsed(time.Second)
			f.note(coro.On(c, other, count))
		})
		f.wantNotes("1 <nil>")
	})
}

func TestPanicAfterOnHasReturnedIsNotLost(t *testing.T) {
	virtual(t, func(f *fixture) {
		other := f.otherLoop(0)
		f.spawn(func(c *coro.Co) {
			f.wantErr(c.Within(time.Second, func() error {
				_, err := coro.On(c, other, func() (int, error) {
					time.Sleep(time.Minute)
					explode()
					return 0, nil
				})
				return err
			}), context.DeadlineExceeded)
		})
		wantExplosion(f.T, f.loop.Run(context.Background()))
	})
}

func TestOnAClosedLoopIsAnError(t *testing.T) {
	virtual(t, func(f *fixture) {
		closed := newFixture(f.T, axle.Portable)
		closed.close()
		f.complete(func(c *coro.Co) {
			_, err := coro.On(c, closed.loop, func() (int, error) { panic("it ran") })
			f.wantErr(err, axle.ErrClosed)
		})
	})
}

func TestOnKeepsRunUntilIdleRunning(t *testing.T) {
	virtual(t, func(f *fixture) {
		other := f.otherLoop(time.Second)
		f.complete(func(c *coro.Co) { f.note(coro.On(c, other, func() (int, error) { return 7, nil })) })
		f.wantNotes("7 <nil>")
	})
}
