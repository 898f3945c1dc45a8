package core

import (
	"context"
	"sync/atomic"
	"time"
)

// lazyContext is a context.WithCancel that is made at its first use, since much
// work never looks at its context. Any goroutine may use it.
type lazyContext struct{ made atomic.Pointer[cancelable] }

type cancelable struct {
	context.Context
	cancel context.CancelFunc
}

func newCancelable() *cancelable {
	ctx, cancel := context.WithCancel(context.Background())
	return &cancelable{ctx, cancel}
}

// canceledUnused stands for every context that was cancelled before its first use.
var canceledUnused = func() *cancelable {
	c := newCancelable()
	c.cancel()
	return c
}()

func (c *lazyContext) get() context.Context {
	if c.made.Load() == nil {
		c.made.CompareAndSwap(nil, newCancelable())
	}
	return c.made.Load()
}

func (c *lazyContext) cancel() {
	if !c.made.CompareAndSwap(nil, canceledUnused) {
		c.made.Load().cancel()
	}
}

func (*lazyContext) Deadline() (time.Time, bool) { return time.Time{}, false }
func (c *lazyContext) Done() <-chan struct{}     { return c.get().Done() }
func (c *lazyContext) Err() error                { return c.get().Err() }
func (c *lazyContext) Value(key any) any         { return c.get().Value(key) }
