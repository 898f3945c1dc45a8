package core

import (
	"context"
	"errors"
)

var errGoexit = errors.New("axle: offloaded work called runtime.Goexit")

// Offload runs work off the loop, then done on it. Done gets the error that
// kept work from running or from returning, and must not touch what work writes
// unless that is nil.
func (l *Loop) Offload(work func(context.Context), done func(error)) (cancel func()) {
	return l.workers.add(work, done)
}

// OffloadLookup is Offload for looking up a name, which has workers of its own.
func (l *Loop) OffloadLookup(work func(context.Context), done func(error)) (cancel func()) {
	return l.lookups.add(work, done)
}

// OffloadHandshake is Offload for a step of a handshake, which has workers of
// its own.
func (l *Loop) OffloadHandshake(work func(context.Context), done func(error)) (cancel func()) {
	return l.handshakes.add(work, done)
}

func (l *Loop) offloading() bool { return l.busyLanes.len > 0 }

type offload struct {
	hook   Hook // in its lane's waiting or started
	lane   *Lane
	work   func(context.Context)
	done   func(error)
	cancel context.CancelFunc // once started
	err    error

	slow bool
}

func offloadOf(h *Hook) *offload {
	o, _ := h.closer.(*offload)
	return o
}

func (o *offload) start() {
	n, l := o.lane, o.lane.loop
	n.move(o, &n.started)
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
	if !o.hook.attached() {
		return // It was abandoned.
	}
	n.move(o, nil)
	if o.slow {
		n.slow--
	}
	o.cancel()
	n.refill()
	o.done(o.err)
}

// CloseWithLoop cancels the offload. One that has not started never will.
func (o *offload) CloseWithLoop() {
	n := o.lane
	n.loop.CheckCaller()
	switch o.hook.list {
	case &n.started:
		n.loop.Unblock(o.cancel)
	case &n.waiting:
		n.move(o, nil)
		n.loop.Defer(func() { o.done(context.Canceled) })
	}
}
