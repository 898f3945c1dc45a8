package coro

import (
	"errors"
	"math"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/core"
)

const (
	never time.Duration = math.MaxInt64

	// refusalLimit is how many waits may return a cause at once before the coroutine is taken to be ignoring it.
	refusalLimit = 1000

	errDeadline core.TimeoutError = "coro: deadline exceeded"
)

var (
	errOutside   = errors.New("coro: a call that waits must be made by the coroutine itself")
	errJoinNil   = errors.New("coro: cannot join a nil coroutine")
	errJoinSelf  = errors.New("coro: a coroutine cannot join itself")
	errOtherLoop = errors.New("coro: cannot join a coroutine of another loop")
)

// Sleep waits for at least d. With zero or less it waits for a later turn. Only c itself may call it.
func (c *Co) Sleep(d time.Duration) error {
	if err := c.beginWait(); err != nil {
		return err
	}
	deadline := c.loop.Deadline(d)
	for {
		timer := c.wakeAt(deadline)
		c.park()
		early := timer.Cancel()
		if err := c.cause(); err != nil || !early {
			return err
		}
	}
}

// Yield lets the loop run everything else that is ready, and goes on at the next turn. Only c itself may call it.
func (c *Co) Yield() error {
	if err := c.beginWait(); err != nil {
		return err
	}
	c.skipTurn()
	return c.cause()
}

// Join waits for other, a coroutine of the same loop, to end, and returns its error. A panic in other comes back as an
// *axle.PanicError that holds other's stack. Any number of coroutines may join one, before or after its end. If the
// wait ends early, other goes on. Only c itself may call it.
func (c *Co) Join(other *Co) error {
	switch {
	case other == nil:
		return errJoinNil
	case other == c:
		return errJoinSelf
	case other.loop != c.loop:
		return errOtherLoop
	}
	if err := c.beginWait(); err != nil {
		return err
	}
	if other.phase != finished {
		if _, err := other.joiners.wait(c, struct{}{}); err != nil {
			return err
		}
	}
	return other.err
}

// Within calls fn and returns its error. Once d has passed, the current wait in fn and every later one there return a
// cause that matches context.DeadlineExceeded and os.ErrDeadlineExceeded. Waits after Within are unaffected. Calls
// nest, and the earliest deadline holds. With zero or less, fn is called and every wait in it is refused. Only c itself
// may call it.
func (c *Co) Within(d time.Duration, fn func() error) error {
	refuseNil(fn == nil, "Within")
	if !c.isCaller() {
		return errOutside
	}
	outer, deadline := c.deadline, c.loop.Deadline(d)
	if deadline >= outer {
		return fn()
	}
	c.deadline = deadline
	timer := c.wakeAt(deadline)
	defer func() {
		timer.Cancel()
		c.deadline = outer
	}()
	return fn()
}

// cause returns the reason why c may not wait, or nil. A deadline is read from the clock and not from its timer, so
// that it also holds for a coroutine whose waits are all satisfied at once.
func (c *Co) cause() error {
	switch {
	case c.canceled != nil:
		return c.canceled
	case c.loop.Closing():
		return axle.ErrClosed
	case c.interrupted != nil && !c.enduring:
		return c.interrupted
	}
	for g := c.scope; g != nil; g = g.outer {
		if g.err != nil {
			return g.err
		}
	}
	if c.deadline != never && c.loop.Elapsed() >= c.deadline {
		return errDeadline
	}
	return nil
}

// isUnbounded is the usual case in which there is no cause. Unlike cause, it is inlined.
func (c *Co) isUnbounded() bool {
	return c.canceled == nil && c.interrupted == nil && c.scope == nil && c.deadline == never && !c.loop.Closing()
}

// beginWait begins every wait, and returns the reason if there is to be none.
func (c *Co) beginWait() error {
	if !c.isCaller() {
		return errOutside
	}
	if c.isUnbounded() {
		return nil
	}
	err := c.cause()
	if err == nil {
		return nil
	}
	c.refused++
	if c.refused > refusalLimit {
		if c.loop.Closing() {
			c.routine.unwind()
		}
		c.refused = 0
		c.skipTurn()
	}
	return err
}

func (c *Co) isCaller() bool { return c.self.IsCaller() }

// park pauses c until it is woken, which may be for any reason: callers check their condition again.
func (c *Co) park() {
	c.phase, c.refused = parked, 0
	c.loop.NoteWait(&c.hook)
	c.routine.pause()
}

func (c *Co) skipTurn() {
	c.phase = queued
	c.loop.NoteWait(&c.hook)
	c.loop.Defer(c.onTurn)
	c.routine.pause()
}

// parkUntil parks c until *done is true, or else returns the cause that ended the wait.
func (c *Co) parkUntil(done *bool) error {
	for !*done {
		if !c.isUnbounded() {
			if err := c.cause(); err != nil {
				return err
			}
		}
		c.park()
	}
	return nil
}

func (c *Co) wakeAt(deadline time.Duration) core.Timer {
	if c.onTimer == nil {
		c.onTimer = c.wake
	}
	return c.loop.At(deadline, c.onTimer)
}
