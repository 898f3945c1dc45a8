package coro_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
)

// wantRefusals makes every kind of wait in c's name.
func wantRefusals(f *fixture, c, other *coro.Co) {
	ch := coro.NewChan[int](0)
	_, receiveErr := ch.Receive(c)
	_, selectErr := coro.Select(c, ch.Receiving(nil))
	_, awaitErr := coro.Await(c, func(func(int, error)) func() { return nil })
	_, blockingErr := coro.Blocking(c, func(context.Context) (int, error) { return 0, nil })
	for name, err := range map[string]error{
		"Sleep": c.Sleep(time.Millisecond), "Yield": c.Yield(), "Join": c.Join(other),
		"Within": c.Within(time.Second, func() error { return nil }),
		"Send":   ch.Send(c, 1), "Receive": receiveErr, "Select": selectErr, "Await": awaitErr, "Blocking": blockingErr,
		"Acquire":   coro.NewSemaphore(1).Acquire(c),
		"WithGroup": coro.WithGroup(c, func(*coro.Group) error { return nil }),
	} {
		if err == nil || !strings.Contains(err.Error(), "by the coroutine itself") {
			f.Errorf("%s gave %v", name, err)
		}
	}
}

func TestAnotherGoroutineCannotSuspendARunningCoroutine(t *testing.T) {
	f := newFixture(t, axle.Auto)
	other := f.spawn(func(*coro.Co) {})
	f.complete(func(c *coro.Co) {
		f.loop.Defer(func() { f.note("callback") })
		exits(func() { wantRefusals(f, c, other) })
		f.note("coroutine")
	})
	f.wantNotes("coroutine", "callback")
}

func TestAnotherGoroutineIsRefusedWhateverTheCoroutineDoes(t *testing.T) {
	f := newFixture(t, axle.Auto)
	other, done := f.spawn(func(*coro.Co) {}), make(chan struct{})
	c := f.spawn(func(c *coro.Co) {
		for range 2000 {
			f.wantErr(c.Yield(), nil)
		}
	})
	go func() {
		defer close(done)
		for range 500 {
			wantRefusals(f, c, other)
		}
	}()
	f.run()
	<-done
	for range 20 { // One of these takes over the record of the coroutine's goroutine.
		exits(func() { wantRefusals(f, c, other) })
	}
}
