package core

import (
	"context"
	"errors"

	"github.com/axle/axle/internal/buffer"
	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/wheel"
)

// closeRounds bounds each draining of the queues while closing, so that a
// function that always defers itself cannot hold Close up for ever.
const closeRounds = 1000

// Closing reports that Close or Shutdown has begun. Any goroutine may call it.
func (l *Loop) Closing() bool { return l.closing.Load() }

// Closed reports that Close or Shutdown has ended. Any goroutine may call it.
func (l *Loop) Closed() bool { return l.state.Load() == closed }

// Close ends all that lives on the loop, after closing the ports gracefully if
// asked. It waits for ports and offloads only until ctx ends.
func (l *Loop) Close(ctx context.Context, graceful bool) error { return l.close(ctx, graceful, nil) }

// close is Close, in step with the other loops of m unless that is nil.
func (l *Loop) close(ctx context.Context, graceful bool, m *Barrier) error {
	if err := l.enter(); err != nil {
		if errors.Is(err, ErrClosed) {
			return nil
		}
		return err
	}
	next := idle // if a callback calls runtime.Goexit, so that Close can be called again
	defer func() {
		l.inside = false
		l.runner.Set(0)
		l.state.Store(next)
	}()
	defer l.wakeOn(ctx)()

	c := closer{Loop: l, ctx: ctx, barrier: m}
	l.beginClosing(m != nil)
	c.runQueues(1) // What was posted still finds everything open.
	if graceful {
		c.drainPorts()
	}
	c.awaitPeers(c.serveTurn)
	c.endAll(&l.ports)
	c.endAll(&l.others)
	c.awaitPeers(c.serveQueues)
	c.endOffloads(graceful)
	c.awaitPeers(c.serveQueues)
	l.beginClosing(false)
	c.endAll(&l.others)
	c.endAll(&l.subscriptions)
	l.watchdog.stop()
	c.note(l.driver.Close())

	l.forget()
	next = closed
	return c.err
}

// closer is one run of Close. It goes on after any error, and keeps the first.
type closer struct {
	*Loop
	ctx     context.Context
	barrier *Barrier // nil for a loop that closes alone
	err     error
}

// expired reports that the time for closing is up, and notes that.
func (c *closer) expired() bool {
	err := context.Cause(c.ctx)
	c.note(err)
	return err != nil
}

func (c *closer) note(err error) {
	if c.err == nil {
		c.err = err
	} else if e, ok := errors.AsType[*PanicError](err); ok {
		c.logPanic(e)
	}
}

func (c *closer) runQueues(rounds int) {
	for c.note(c.takeHalt()); rounds > 0 && c.hasWork(); rounds-- {
		for c.runQueued(); c.Halted(); c.runBatch() {
			c.note(c.takeHalt())
		}
		c.flush()
		c.note(c.takeHalt())
	}
}

func (c *closer) drainPorts() {
	for h := range c.ports.all {
		if p, ok := h.closer.(Port); ok {
			p.Drain()
		}
	}
	for ok := true; ok && c.ports.len > 0; {
		ok = !c.expired() && c.serveTurn()
	}
}

// serveTurn runs a whole turn, and reports false if the driver has failed.
func (c *closer) serveTurn() (ok bool) {
	err := c.turn(driver.Never)
	c.note(err)
	_, panicked := errors.AsType[*PanicError](err)
	return err == nil || panicked
}

// endAll closes the members of a list, and runs what that queues. It does the
// same for members added meanwhile.
func (c *closer) endAll(list *hooks) {
	for range closeRounds {
		for n := list.len; n > 0 && list.First != nil; n-- {
			member := list.First.closer
			list.remove(list.First)
			c.call(member.CloseWithLoop)
			c.note(c.takeHalt())
		}
		c.runQueues(closeRounds)
		if list.len == 0 {
			return
		}
	}
}

func (c *closer) endOffloads(graceful bool) {
	c.refusesOffloads = true
	for n := range c.lanes {
		if !graceful || !n.finishesOnShutdown() {
			n.CloseWithLoop()
		}
	}
	for c.runQueues(closeRounds); c.offloading(); c.runQueues(1) {
		err := context.Cause(c.ctx)
		if err == nil && !c.hasWork() { // The end of an offload may be queued already.
			err = c.sleep()
		}
		if err != nil {
			c.note(err)
			for n := range c.lanes {
				n.abandon(err)
			}
		}
	}
}

// sleep waits for another goroutine, once the ports have ended. A driver does not
// wait while it lists sockets as ready, so it is made to pass over the closed ones.
func (c *closer) sleep() error {
	_, err := c.wait(driver.Never)
	c.runCompletions()
	return err
}

// forget drops what will never run, so that it can be collected.
func (l *Loop) forget() {
	l.timers, _ = wheel.New[func()]() // The default levels are valid.
	l.queued, l.unflushed = queue[func()]{}, queue[Flusher]{}
	l.owners, l.buffers, l.trimmer = nil, buffer.Pool{}, trimmer{}
	l.publish()
}
