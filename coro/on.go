package coro

import (
	"errors"
	"sync/atomic"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/core"
)

var errExitedOn = errors.New("coro: the function given to On called runtime.Goexit")

// On runs fn on the loop l and returns its result. Meanwhile c waits, and c's own loop goes on. fn is a callback of l,
// so it must not wait. A panic in fn comes back as an *axle.PanicError. If l refuses the post, On returns
// [axle.ErrQueueFull] or [axle.ErrClosed], and fn never runs. The wait keeps RunUntilIdle running. Only c itself may
// call On.
//
// If the wait ends early, On returns the cause at once, and fn is withdrawn unless it has begun. If it has, its result
// is dropped, and a panic in it is treated as a panic in any callback.
func On[T any](c *Co, l *axle.Loop, fn func() (T, error)) (T, error) {
	refuseNil(fn == nil, "On")
	var zero T
	if err := c.beginWait(); err != nil {
		return zero, err
	}
	call := &remoteCall[T]{home: c.loop, away: (*core.Loop)(l), fn: fn, promise: promise[T]{co: c}}
	if err := l.Post(call.run); err != nil {
		return zero, err
	}
	c.loop.CountAwaitedReplies(1)
	defer c.loop.CountAwaitedReplies(-1)
	return call.promise.wait(func() { call.withdrawn.Store(true) })
}

// remoteCall is one call of On.
type remoteCall[T any] struct {
	home, away *core.Loop
	fn         func() (T, error)
	withdrawn  atomic.Bool
	promise    promise[T] // for the home loop alone
}

// run calls fn on the other loop, and sends the result home.
func (r *remoteCall[T]) run() {
	if r.withdrawn.Load() {
		return
	}
	var value T
	err := errExitedOn
	defer func() {
		var panicked *axle.PanicError
		if v := recover(); v != nil {
			panicked = core.Recovered(v)
			err = panicked
		}
		refused := r.home.Inject(func() {
			if !r.promise.resolve(value, err) && panicked != nil {
				r.home.Panicked(panicked)
			}
		})
		if refused != nil && panicked != nil {
			r.away.Panicked(panicked)
		}
	}()
	value, err = r.fn()
}
