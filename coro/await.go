package coro

import (
	"context"
	"errors"

	"github.com/axle/axle"
)

// Await turns a callback into a wait. It calls start, then waits until resolve is called, and returns what resolve was
// given. Only c itself may call Await.
//
// resolve must be called on the loop, perhaps inside start; it never resumes c from inside itself. A second call is
// ignored, and so is one that comes after the wait was cancelled. If the wait ends early, Await calls abandon, unless
// that is nil, and returns the cause. If there is a cause beforehand, start is not called.
func Await[T any](c *Co, start func(resolve func(T, error)) (abandon func())) (T, error) {
	refuseNil(start == nil, "Await")
	var zero T
	if err := c.beginWait(); err != nil {
		return zero, err
	}
	p := &promise[T]{co: c}
	abandon := start(func(value T, err error) { p.resolve(value, err) })
	return p.wait(abandon)
}

// Blocking runs work off the loop, as axle.Offload does, and waits for its result. A panic in work comes back as an
// *axle.PanicError. Only c itself may call Blocking.
//
// If the wait ends early, work's context is cancelled and Blocking returns the cause without waiting for work, whose
// result is dropped. Should work panic after that, it is treated as a panic in any callback.
func Blocking[T any](c *Co, work func(context.Context) (T, error)) (T, error) {
	refuseNil(work == nil, "Blocking")
	var zero T
	if err := c.beginWait(); err != nil {
		return zero, err
	}
	p := &promise[T]{co: c}
	return p.wait(axle.Offload(c.Loop(), work, func(value T, err error) {
		if p.resolve(value, err) {
			return
		}
		if panicked, ok := errors.AsType[*axle.PanicError](err); ok {
			c.loop.Panicked(panicked)
		}
	}))
}

// promise is one result on its way to a coroutine.
type promise[T any] struct {
	co       *Co // nil once a result is no longer wanted
	value    T
	err      error
	resolved bool
}

// resolve reports whether the result was taken.
func (p *promise[T]) resolve(value T, err error) bool {
	c := p.co
	if c == nil || c.cause() != nil {
		return false
	}
	*p = promise[T]{value: value, err: err, resolved: true}
	c.wakeNextTurn()
	return true
}

func (p *promise[T]) wait(abandon func()) (T, error) {
	if p.resolved {
		return p.value, p.err
	}
	if err := p.co.parkUntil(&p.resolved); err != nil {
		p.co, p.err = nil, err
		if abandon != nil {
			abandon()
		}
	}
	return p.value, p.err
}
