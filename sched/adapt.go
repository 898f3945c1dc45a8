package sched

import (
	"context"
	"errors"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/core"
)

var errGoexit = errors.New("sched: the task's coroutine called runtime.Goexit")

// Blocking returns a Func that calls fn off the loop, with the run's context,
// and acknowledges the run with its result. It returns nil if fn is nil.
//
// The call is an [axle.Offload] and holds one of the loop's workers until fn
// returns, even after an eviction, so fn should return when its context ends.
// Time spent waiting for a worker is part of the run. Any goroutine may call
// it.
func Blocking(fn func(context.Context) error) Func {
	if fn == nil {
		return nil
	}
	return func(r Run) {
		ctx := r.Context()
		work := func(context.Context) (struct{}, error) { return struct{}{}, fn(ctx) }
		r.OnAbort(axle.Offload((*axle.Loop)(r.s.loop), work, func(_ struct{}, err error) { r.finish(err) }))
	}
}

// Coroutine returns a Func that runs fn as a coroutine on the scheduler's loop, and
// acknowledges the run with its result. A panic is one failure, as in any Func. If
// the run is aborted, the coroutine is cancelled with the cause of the run's
// context. It returns nil if fn is nil. Any goroutine may call it.
func Coroutine(fn func(*coro.Co) error) Func {
	if fn == nil {
		return nil
	}
	return func(r Run) {
		co := coro.Spawn((*axle.Loop)(r.s.loop), func(c *coro.Co) error {
			err := errGoexit
			defer func() {
				if value := recover(); value != nil {
					err = core.Recovered(value)
				}
				r.finish(err)
			}()
			err = fn(c)
			return nil
		})
		r.OnAbort(func() { co.Cancel(context.Cause(r.Context())) })
	}
}

// finish is Done, and also logs a panic.
func (r Run) finish(err error) {
	if e, ok := errors.AsType[*axle.PanicError](err); ok {
		r.s.mu.Lock()
		r.s.reportPanic(r.id, e)
		r.s.mu.Unlock()
	}
	r.Done(err)
}
