package core

import (
	"context"
	"sync"
	"sync/atomic"
)

// inbox holds what other goroutines hand to the loop.
type inbox struct {
	mu    sync.Mutex
	fns   []func()
	posts int // counted against PostLimit, until their batch begins

	admitted uint64 // ever
	shut     bool   // to posts; it follows closing at once, unless the loop has peers

	offloads, offloadsWaiting int // in all lanes

	// A sender sets filled and then reads asleep; the loop does the reverse.
	// So one of them sees the other, and a busy loop costs no wake-up.
	filled atomic.Bool
	asleep atomic.Bool

	takenEarly bool // the loop has taken posts that still count; only it uses this
}

// Defer queues fn.
func (l *Loop) Defer(fn func()) {
	mustHave(fn, "Defer")
	l.CheckCaller()
	if !l.inside && l.state.Load() == closed {
		return
	}
	if l.inbox.filled.Load() {
		l.takeInbox(false) // The caller may have posted before.
	}
	l.queued.push(fn)
	l.publishIfIdle()
}

// Post queues fn, within the limit. Any goroutine may call it.
func (l *Loop) Post(fn func()) error {
	mustHave(fn, "Post")
	return l.admit(fn, 1)
}

// Inject is Post without the limit, for callers that bound their own work.
func (l *Loop) Inject(fn func()) error { return l.admit(fn, 0) }

func (l *Loop) admit(fn func(), posts int) error {
	in := &l.inbox
	in.mu.Lock()
	switch {
	case in.shut, posts == 0 && l.closing.Load():
		in.mu.Unlock()
		return ErrClosed
	case in.posts+posts > l.config.PostLimit:
		in.mu.Unlock()
		return ErrQueueFull
	}
	in.posts += posts
	in.admitted++
	in.add(fn)
	in.mu.Unlock()
	l.wakeIfAsleep()
	return nil
}

func (l *Loop) postsAdmitted() uint64 {
	l.inbox.mu.Lock()
	defer l.inbox.mu.Unlock()
	return l.inbox.admitted
}

// beginClosing makes Inject fail from now on, and Post too unless it is to stay open.
func (l *Loop) beginClosing(takesPosts bool) {
	l.inbox.mu.Lock()
	defer l.inbox.mu.Unlock()
	l.closing.Store(true)
	l.inbox.shut = !takesPosts
}

// handBack queues a signal or the end of a context, which a closing loop still takes.
func (l *Loop) handBack(fn func()) {
	if l.Closed() {
		return // It was abandoned.
	}
	l.inbox.mu.Lock()
	l.inbox.add(fn)
	l.inbox.mu.Unlock()
	l.wakeIfAsleep()
}

func (in *inbox) add(fn func()) {
	in.fns = append(in.fns, fn)
	if len(in.fns) == 1 {
		in.filled.Store(true)
	}
}

func (l *Loop) wakeIfAsleep() {
	if l.inbox.asleep.Load() && l.inbox.asleep.Swap(false) {
		l.driver.Wake()
	}
}

// takeInbox moves the inbox to the end of the loop's own queue.
func (l *Loop) takeInbox(batchBegins bool) {
	in := &l.inbox
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(l.queued.waiting) == 0 {
		l.queued.waiting, in.fns = in.fns, l.queued.waiting
	} else {
		l.queued.waiting = append(l.queued.waiting, in.fns...)
		clear(in.fns)
		in.fns = in.fns[:0]
	}
	in.filled.Store(false)
	in.takenEarly = !batchBegins
	if batchBegins {
		in.posts = 0
	}
}

func (l *Loop) runQueued() {
	if l.Halted() {
		return
	}
	if l.inbox.filled.Load() || l.inbox.takenEarly {
		l.takeInbox(true)
	}
	l.queued.begin()
	l.runBatch()
}

// runBatch runs what is left of the current batch.
func (l *Loop) runBatch() {
	for finished := false; !finished; {
		finished = l.runUntilPanic()
	}
}

// runUntilPanic reports false if a panic cut it short. One guard serves the whole
// batch, since a guard costs as much as a short function.
func (l *Loop) runUntilPanic() (finished bool) {
	defer l.Catch()
	for !l.Halted() {
		fn, ok := l.queued.pop()
		if !ok {
			break
		}
		fn()
	}
	return true
}

// OnLoop reports whether the caller is a callback or a coroutine of this loop. Any
// goroutine may call it.
func (l *Loop) OnLoop() bool { return l.runner.IsCaller() || l.coroutineMark.IsCaller() }

// Call posts fn and waits for it. Any goroutine may call it.
func (l *Loop) Call(ctx context.Context, fn func()) error {
	mustHave(fn, "Call")
	if l.OnLoop() {
		return errCallOnLoop
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var claimed atomic.Bool // by the loop to run fn, or by the caller to give up
	ran := make(chan struct{})
	err := l.Post(func() {
		if claimed.CompareAndSwap(false, true) {
			defer l.Unblock(func() { close(ran) })
			fn()
		}
	})
	if err != nil {
		return err
	}
	select {
	case <-ran:
	case <-ctx.Done():
		if claimed.CompareAndSwap(false, true) {
			return context.Cause(ctx)
		}
		<-ran
	}
	return nil
}

// mustHave makes a nil function fail where it is passed, not turns later.
func mustHave(fn func(), method string) {
	if fn == nil {
		panic("axle: " + method + " with a nil function")
	}
}
