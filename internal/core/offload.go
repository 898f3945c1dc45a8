package core

import (
	"context"
	"errors"
	"time"
)

// Handshakes compute rather than wait, so running many at once would only push
// the loop's goroutine to the back of Go's run queue. A few run at a time, not
// counting those that are slow to end, as when a certificate is being fetched.
const (
	handshakeWorkers = 2
	slowHandshake    = 10 * time.Millisecond
)

var errGoexit = errors.New("axle: offloaded work called runtime.Goexit")

// Offload runs work off the loop, then done on it. Done gets the error that
// kept work from running or from returning, and must not touch what work writes
// unless that is nil.
func (l *Loop) Offload(work func(context.Context), done func(error)) (cancel func()) {
	return l.workers.add(work, done)
}

// OffloadHandshake is Offload for a step of a handshake, which has workers of
// its own.
func (l *Loop) OffloadHandshake(work func(context.Context), done func(error)) (cancel func()) {
	return l.handshakes.add(work, done)
}

func (l *Loop) offloading() bool { return l.workers.started.len+l.handshakes.started.len > 0 }

// lane runs offloads in order, a limited number at a time.
type lane struct {
	loop             *Loop
	usual, most      int
	waiting, started hooks
	stalled          int   // how many of the started do not count towards usual
	watchdog         Timer // fires if others wait and none has ended for a while
}

type offload struct {
	hook   Hook
	lane   *lane
	work   func(context.Context)
	done   func(error)
	cancel context.CancelFunc // once started
	err    error

	stalled bool
}

func (n *lane) init(l *Loop, usual, most int) { *n = lane{loop: l, usual: usual, most: most} }

func (n *lane) add(work func(context.Context), done func(error)) func() {
	if n.loop.refusesOffloads {
		n.loop.Defer(func() { done(ErrClosed) })
		return func() {}
	}
	o := &offload{lane: n, work: work, done: done}
	n.waiting.add(&o.hook, o)
	n.fill()
	return o.CloseWithLoop
}

// fill starts as many waiting offloads as may run.
func (n *lane) fill() {
	for n.waiting.First != nil && n.started.len < min(n.usual+n.stalled, n.most) {
		offloadOf(n.waiting.First).start()
	}
	if n.waiting.First != nil && n.started.len < n.most && n.watchdog == (Timer{}) {
		n.watchdog = n.loop.After(slowHandshake, n.passStalled)
	}
}

// refill is fill, with the wait for an end counted afresh.
func (n *lane) refill() {
	n.watchdog.Cancel()
	n.watchdog = Timer{}
	n.fill()
}

// passStalled lets the waiting go ahead of all that are running.
func (n *lane) passStalled() {
	for h := n.started.First; h != nil; h = h.links.Next {
		offloadOf(h).stalled = true
	}
	n.stalled = n.started.len
	n.refill()
}

func offloadOf(h *Hook) *offload {
	o, _ := h.closer.(*offload)
	return o
}

func (o *offload) start() {
	n, l := o.lane, o.lane.loop
	n.waiting.remove(&o.hook)
	n.started.add(&o.hook, o)
	ctx, cancel := context.WithCancel(context.Background())
	o.cancel = cancel
	l.WokeGoroutine()
	l.driver.Offload(func() { o.run(ctx) }, func() { l.handBack(o.finish) })
}

func (o *offload) run(ctx context.Context) {
	defer func() {
		if v := recover(); v != nil {
			o.err = Recovered(v)
		}
	}()
	o.err = errGoexit
	o.work(ctx)
	o.err = nil
}

func (o *offload) finish() {
	n := o.lane
	if o.hook.list == nil {
		return // It was abandoned.
	}
	n.started.remove(&o.hook)
	if o.stalled {
		n.stalled--
	}
	o.cancel()
	n.refill()
	o.done(o.err)
}

// CloseWithLoop cancels the offload. One that has not started never will.
func (o *offload) CloseWithLoop() {
	switch n := o.lane; o.hook.list {
	case &n.started:
		n.loop.Unblock(o.cancel)
	case &n.waiting:
		n.waiting.remove(&o.hook)
		n.loop.Defer(func() { o.done(context.Canceled) })
	}
}

func (n *lane) cancelAll() {
	for h := n.started.First; h != nil; h = h.links.Next {
		h.closer.CloseWithLoop()
	}
	for n.waiting.First != nil {
		n.waiting.First.closer.CloseWithLoop()
	}
}

// abandon stops waiting for the offloads that are running.
func (n *lane) abandon(cause error) {
	for n.started.First != nil {
		o := offloadOf(n.started.First)
		n.started.remove(&o.hook)
		n.loop.Defer(func() { o.done(cause) })
	}
}
