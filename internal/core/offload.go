package core

import (
	"context"
	"errors"
	"sync"
	"time"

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

// Offload is the state of a Job in its lane. A Job holds it by value, which saves
// an allocation.
type Offload struct {
	hook  Hook // in its lane's pending
	links list.Links[Offload]
	lane  *Lane
	job   Job
	ctx   lazyContext
	err   error
	phase offloadPhase
}

type offloadPhase uint8

const (
	offloadEnded offloadPhase = iota
	offloadWaiting
	offloadRunning
	offloadSlow // running, and no longer counted towards its lane's usual workers
)

func offloadLinks(o *Offload) *list.Links[Offload] { return &o.links }

func (o *Offload) run() {
	defer func() {
		if v := recover(); v != nil {
			o.err = Recovered(v)
		}
	}()
	o.err = errGoexit
	o.job.Work(&o.ctx)
	o.err = nil
}

func (o *Offload) finish() {
	o.lane.forget(o)
	o.ctx.cancel()
	o.job.Done(o.err)
}

// endEarly ends an offload for which no worker will hand back a result.
func (o *Offload) endEarly(cause error) {
	o.lane.forget(o)
	o.lane.loop.Defer(func() { o.job.Done(cause) })
}

// Cancel ends the context of an offload that runs. One that has not started never will.
func (o *Offload) Cancel() {
	n := o.lane
	n.loop.CheckCaller()
	n.mu.Lock()
	phase := o.phase
	if phase == offloadWaiting {
		n.dequeue(o, offloadEnded)
	}
	n.mu.Unlock()
	switch phase {
	case offloadWaiting:
		o.endEarly(context.Canceled)
	case offloadRunning, offloadSlow:
		n.loop.Unblock(o.ctx.cancel)
	case offloadEnded:
	}
}

// CloseWithLoop implements Closer.
func (o *Offload) CloseWithLoop() { o.Cancel() }

// lazyContext is a context.WithCancel that is made at its first use, since much
// work never looks at its context. Any goroutine may use it.
type lazyContext struct {
	mu       sync.Mutex
	made     context.Context
	stop     context.CancelFunc
	canceled bool
}

func (c *lazyContext) get() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.made == nil {
		c.made, c.stop = context.WithCancel(context.Background())
		if c.canceled {
			c.stop()
		}
	}
	return c.made
}

func (c *lazyContext) cancel() {
	c.mu.Lock()
	c.canceled = true
	stop := c.stop
	c.mu.Unlock()
	if stop != nil {
		stop()
	}
}

func (*lazyContext) Deadline() (time.Time, bool) { return time.Time{}, false }
func (c *lazyContext) Done() <-chan struct{}     { return c.get().Done() }
func (c *lazyContext) Err() error                { return c.get().Err() }
func (c *lazyContext) Value(key any) any         { return c.get().Value(key) }
