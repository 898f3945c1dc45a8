package coro_test

import (
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/core"
)

func TestResumeAndYieldDoNotAllocate(t *testing.T) {
	s := open(t)
	id := s.New(func() {
		for {
			s.Yield()
		}
	})
	if n := testing.AllocsPerRun(100, func() { resume(t, s, id) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestWaitingDoesNotAllocate(t *testing.T) {
	f := newFixture(t, axle.Auto)
	there, back := coro.NewChan[int](0), coro.NewChan[int](1)
	lock := coro.NewSemaphore(1)
	coro.Spawn(f.loop, func(c *coro.Co) error {
		for {
			v, err := there.Receive(c)
			if err != nil {
				return err
			}
			f.wantErr(back.Send(c, v), nil)
		}
	})
	f.complete(func(c *coro.Co) {
		self := (*core.Loop)(f.loop).Coroutine()
		wake, release := self.Wake, lock.Release
		lock.TryAcquire()
		for name, wait := range map[string]func() error{
			"Yield":   c.Yield,
			"Sleep":   func() error { return c.Sleep(time.Microsecond) },
			"Within":  func() error { return c.Within(time.Hour, c.Yield) },
			"Suspend": func() error { f.loop.Defer(wake); return self.Suspend() },
			"Acquire": func() error { f.loop.Defer(release); return lock.Acquire(c) },
			"channel": func() error {
				f.wantErr(there.Send(c, 1000), nil)
				_, err := back.Receive(c)
				return err
			},
		} {
			if n := testing.AllocsPerRun(100, func() { f.wantErr(wait(), nil) }); n != 0 {
				t.Errorf("%s: %v allocations", name, n)
			}
		}
	})
}
