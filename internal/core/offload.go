package core

import (
	"context"
	"errors"

	"github.com/axle/axle/internal/list"
)

var errGoexit = errors.New("axle: offloaded work called runtime.Goexit")

// A Job is blocking work, and what follows it.
type Job interface {
	// Work runs off the loop.
	Work(ctx context.Context)
	// Done runs on the loop. It gets the error that kept Work from running or from
	// returning, and must not touch what Work writes unless that is nil.
	Done(err error)
}

// funcJob is a Job made of two functions.
type funcJob struct {
	Offload
	work func(context.Context)
	done func(error)
}

func (j *funcJob) Work(ctx context.Context) { j.work(ctx) }
func (j *funcJob) Done(err error)           { j.done(err) }

// OffloadLookup runs the look-up of a name as a Job, on workers of its own.
func (l *Loop) OffloadLookup(work func(context.Context), done func(error)) (cancel func()) {
	j := &funcJob{work: work, done: done}
	return l.lookups.Add(&j.Offload, j)
}

// OffloadHandshake runs a step of a handshake as a Job, on workers of its own.
func (l *Loop) OffloadHandshake(work func(context.Context), done func(error)) (cancel func()) {
	j := &funcJob{work: work, done: done}
	return l.handshakes.Add(&j.Offload, j)
}

func (l *Loop) offloading() bool { return l.busyLanes.len > 0 }

// Offload is a Job's context and its way to cancel. A Job holds it by value, which saves an allocation.
type Offload struct {
	call *laneCall // nil once the Job is done, or about to be
	ctx  lazyContext
}

// Cancel ends the context of an offload that runs. One that has not started never will.
func (o *Offload) Cancel() {
	if o.call != nil {
		o.call.cancel()
	}
}

// A laneCall is the state of a Job in its lane. The loop reuses it for a later Job.
type laneCall struct {
	hook       Hook // in its lane's pending
	links      list.Links[laneCall]
	lane       *Lane
	job        Job
	offload    *Offload
	err        error
	phase      callPhase
	finishFunc func() // finish, bound once
}

type callPhase uint8

const (
	callEnded callPhase = iota
	callWaiting
	callRunning
	callSlow // running, and no longer counted towards its lane's usual workers
)

// maxSpareCalls bounds the ended calls that a loop keeps for reuse, at about 130 bytes each.
const maxSpareCalls = 2048

func callLinks(c *laneCall) *list.Links[laneCall] { return &c.links }

func (l *Loop) newCall() *laneCall {
	if last := len(l.spareCalls) - 1; last >= 0 {
		c := l.spareCalls[last]
		l.spareCalls = l.spareCalls[:last]
		return c
	}
	c := new(laneCall)
	c.finishFunc = c.finish
	return c
}

// recycle takes back a call that no worker refers to any more.
func (l *Loop) recycle(c *laneCall) {
	c.lane, c.job, c.offload, c.err = nil, nil, nil, nil
	if len(l.spareCalls) < maxSpareCalls {
		l.spareCalls = append(l.spareCalls, c)
	}
}

func (c *laneCall) run() {
	defer func() {
		if v := recover(); v != nil {
			c.err = Recovered(v)
		}
	}()
	c.err = errGoexit
	c.job.Work(&c.offload.ctx)
	c.err = nil
}

func (c *laneCall) finish() {
	job, err := c.job, c.err
	c.lane.forget(c)
	c.offload.ctx.cancel()
	c.lane.loop.recycle(c)
	job.Done(err)
}

// endEarly ends a call for which no worker will hand back a result. A worker may still be running it, so it is not reused.
func (c *laneCall) endEarly(cause error) {
	c.lane.forget(c)
	c.lane.loop.Defer(func() { c.job.Done(cause) })
}

func (c *laneCall) cancel() {
	n := c.lane
	n.loop.CheckCaller()
	n.mu.Lock()
	phase := c.phase
	if phase == callWaiting {
		n.dequeue(c, callEnded)
	}
	n.mu.Unlock()
	switch phase {
	case callWaiting:
		c.endEarly(context.Canceled)
	case callRunning, callSlow:
		n.loop.Unblock(c.offload.ctx.cancel)
	case callEnded:
	}
}

// CloseWithLoop implements Closer.
func (c *laneCall) CloseWithLoop() { c.cancel() }
