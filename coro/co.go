package coro

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/goroutine"
)

var errExited = errors.New("coro: coroutine called runtime.Goexit")

// Co is a coroutine that a loop resumes; [Spawn] makes one. Its methods are for the loop's goroutine and the loop's
// coroutines. A call that waits is made by the coroutine itself, and is an error from anywhere else, such as
// a goroutine or an iter.Pull that the coroutine started.
//
// A wait ends early with a cause: what [Co.Cancel] was given, the deadline of [Co.Within], the first error of a
// [Group], or [axle.ErrClosed] once the loop is closing. Later waits in the same scope return that cause without
// waiting. A coroutine that takes no notice cannot hang the loop: after a thousand refused waits it gives up a turn,
// or, if the loop is closing, is unwound as by runtime.Goexit.
type Co struct {
	routine  routine
	loop     *core.Loop
	hook     core.Hook
	self     goroutine.Mark // while fn runs or waits
	phase    phase
	served   bool   // by a waitQueue, since c last joined one
	enduring bool   // in Endure
	refused  uint16 // waits that returned a cause at once, since the last turn given up for that

	// Method values allocate, so each is made once.
	onTurn, onTimer func()

	canceled    error
	interrupted error         // see Interrupt
	deadline    time.Duration // of the tightest Within, on the loop's clock
	scope       *Group        // the innermost group whose function c is in

	entry   uintptr // of the function, to name it in the log
	err     error
	joiners waitQueue[struct{}]

	parent *Group // the group that started c, if any
	index  int    // in parent.children
}

type phase uint8

const (
	queued phase = iota // a deferred call will resume it
	active
	parked // until something wakes it
	finished
)

// Spawn starts fn as a coroutine on the loop's next turn. Call it on the loop.
//
// If fn fails while nobody waits in [Co.Join], the error is logged with fn's name, unless it is the cause that the
// coroutine was cancelled with or the closing of the loop. A panic with nobody waiting is treated as a panic in any
// callback: it goes to the loop's OnPanic, or ends Run. A later Join returns the error in either case.
//
// fn runs even if the coroutine is cancelled or the loop closed before that turn, so that it can release what it was
// handed. Only if the loop is already closing does fn never run; the coroutine has then ended with [axle.ErrClosed].
// Spawn panics if fn is nil.
func Spawn(l *axle.Loop, fn func(c *Co) error) *Co {
	refuseNil(fn == nil, "Spawn")
	(*core.Loop)(l).CheckCaller()
	c := &Co{loop: (*core.Loop)(l), deadline: never, entry: reflect.ValueOf(fn).Pointer()}
	if c.loop.Closing() {
		c.phase, c.err = finished, axle.ErrClosed
		return c
	}
	c.routine.fn = func() { c.run(fn) }
	c.onTurn = c.takeTurn
	c.loop.Attach(&c.hook, (*handle)(c))
	c.loop.CountCoroutines(1)
	c.loop.Defer(c.onTurn)
	return c
}

// run calls fn on the coroutine's own goroutine. The marks go before that ends, since another may then get its ID.
func (c *Co) run(fn func(c *Co) error) {
	c.self.Set(goroutine.Self())
	c.loop.SetCoroutine((*handle)(c), c.self.ID())
	defer c.unmark()
	c.err = fn(c)
}

func (c *Co) unmark() {
	c.self.Set(0)
	c.loop.SetCoroutine(nil, 0)
}

func refuseNil(isNil bool, call string) {
	if isNil {
		panic("coro: " + call + " with a nil function")
	}
}

// Loop returns the loop that c runs on. Any goroutine may call it.
func (c *Co) Loop() *axle.Loop { return (*axle.Loop)(c.loop) }

// Cancel makes c's current wait and every later one return cause, or context.Canceled if cause is nil. What c was
// waiting for is abandoned. c goes on at the next turn, never inside Cancel; a wait that had already been satisfied
// still returns its result. Only the first cause counts, and cancelling a coroutine that has ended does nothing. Call
// it on the loop.
func (c *Co) Cancel(cause error) {
	c.loop.CheckCaller()
	if c.canceled != nil || c.phase == finished {
		return
	}
	if cause == nil {
		cause = context.Canceled
	}
	c.canceled = cause
	c.wakeNextTurn()
}

func (c *Co) takeTurn() {
	if c.phase == queued {
		c.resume()
	}
}

// wake resumes a parked coroutine: at once from a plain callback, and on the next turn from a coroutine.
func (c *Co) wake() {
	if c.phase == parked && !c.loop.InCoroutine() {
		c.resume()
		return
	}
	c.wakeNextTurn()
}

func (c *Co) wakeNextTurn() {
	if c.phase == parked {
		c.phase = queued
		c.loop.Defer(c.onTurn)
	}
}

// resume runs c until it waits or ends. The way back is deferred, so that the loop is in order after a Goexit too.
func (c *Co) resume() {
	c.phase = active
	c.loop.SetCoroutine((*handle)(c), c.self.ID())
	defer func() {
		c.loop.SetCoroutine(nil, 0)
		if c.routine.ended {
			c.finish()
		}
	}()
	c.routine.resume()
}

// finish settles c's result, and gives it to whoever should have it.
func (c *Co) finish() {
	r := &c.routine
	switch {
	case r.panicked != nil:
		c.err = r.panicked
	case r.unwinding:
		c.err = axle.ErrClosed
	case !r.returned:
		c.err = errExited
	}
	c.phase = finished
	c.loop.Detach(&c.hook)
	c.loop.CountCoroutines(-1)

	delivered := false
	for w := c.joiners.pop(); w != nil; w = c.joiners.pop() {
		delivered = true
		w.satisfy()
	}
	if g := c.parent; g != nil {
		c.parent = nil
		delivered = g.childEnded(c) || delivered
	}
	if !delivered {
		c.report()
	}
}

// report makes known a failure that nobody was waiting for.
func (c *Co) report() {
	switch {
	case c.routine.panicked != nil:
		c.loop.Panicked(c.routine.panicked)
	case c.err == nil:
	case c.canceled != nil && errors.Is(c.err, c.canceled):
	case c.loop.Closing() && errors.Is(c.err, axle.ErrClosed):
	default:
		c.loop.Logger().Error("coro: coroutine failed", "error", c.err, "function", (*handle)(c).Function())
	}
}

// handle is a coroutine as the loop and the sibling packages see it. It keeps these methods out of Co's API.
type handle Co

// Suspend parks the coroutine until Wake, or returns the cause that ends its waits.
func (h *handle) Suspend() error {
	c := (*Co)(h)
	if err := c.beginWait(); err != nil {
		return err
	}
	c.park()
	return c.cause()
}

// Wake ends the current Suspend, if there is one.
func (h *handle) Wake() { (*Co)(h).wake() }

// Err returns the cause that Suspend would return at once, or nil.
func (h *handle) Err() error { return (*Co)(h).cause() }

// Function names the function that the coroutine runs.
func (h *handle) Function() string { return runtime.FuncForPC(h.entry).Name() }

// CloseWithLoop ends the current wait. No later one parks, except a group's wait for its children.
func (h *handle) CloseWithLoop() { (*Co)(h).wake() }
