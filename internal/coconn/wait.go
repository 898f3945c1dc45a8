package coconn

import (
	"errors"
	"net"
	"os"
	"time"

	"github.com/axle/axle/internal/core"
)

// The errors of a call from the wrong place.
var (
	ErrNoCoroutine = errors.New("axle: the caller is not a coroutine of the loop")
	ErrBusy        = errors.New("axle: another coroutine is already waiting to do that")
)

// Side is one direction of a connection: who waits to read or to write, and until when.
type Side struct {
	// By is the deadline, on the loop's clock; zero means none.
	By time.Duration

	waiter   core.Coroutine
	wakeFunc func() // wake, bound once
}

// Waiting reports whether a coroutine waits on this side.
func (s *Side) Waiting() bool { return s.waiter != nil }

func (s *Side) wake() {
	if s.waiter != nil {
		s.waiter.Wake()
	}
}

func (s *Side) waker() func() {
	if s.wakeFunc == nil {
		s.wakeFunc = s.wake
	}
	return s.wakeFunc
}

// WakeLater has a waiter look again, without running it inside the user's call.
func (c *Conn) WakeLater(s *Side) {
	if s.waiter != nil {
		c.Loop.Defer(s.waker())
	}
}

// check refuses an operation that may not begin.
func (c *Conn) check(op string, s *Side) error {
	switch {
	case c.Loop.Coroutine() == nil:
		return ErrNoCoroutine
	case c.closed:
		return c.closedError(op)
	case s.waiter != nil:
		return ErrBusy
	case c.Passed(s.By):
		return c.opError(op, os.ErrDeadlineExceeded)
	}
	return nil
}

// Wait suspends the caller until something may have changed for a side. It fails once the side's deadline has passed,
// or limit, unless that is zero.
func (c *Conn) Wait(op string, s *Side, limit time.Duration) error {
	if s.By != 0 && (limit == 0 || s.By < limit) {
		limit = s.By
	}
	if err := c.gone(op); err != nil {
		return err
	}
	if c.Passed(limit) {
		return c.opError(op, os.ErrDeadlineExceeded)
	}
	var timer core.Timer
	if limit != 0 {
		timer = c.Loop.At(limit, s.waker())
	}
	s.waiter = c.Loop.Coroutine()
	defer func() {
		timer.Cancel()
		s.waiter = nil
	}()
	if err := c.suspend(s.waiter); err != nil {
		return c.opError(op, err)
	}
	if c.closed {
		return c.closedError(op)
	}
	return nil
}

func (c *Conn) suspend(waiter core.Coroutine) error {
	if c.Endures {
		return waiter.Endure()
	}
	return waiter.Suspend()
}

// Yield gives up a turn, as a writer that had to wait would.
func (c *Conn) Yield() error {
	c.Loop.Defer(c.Writer.waker())
	return c.Wait("write", &c.Writer, 0)
}

// Deadline returns when a timeout that starts now ends, or zero if the timeout is zero or less.
func (c *Conn) Deadline(timeout time.Duration) time.Duration {
	if timeout <= 0 {
		return 0
	}
	return c.Loop.Deadline(timeout)
}

// Passed reports whether there is a deadline, and it has passed.
func (c *Conn) Passed(deadline time.Duration) bool {
	return deadline != 0 && c.Loop.Elapsed() >= deadline
}

// ClearLimits removes both deadlines and MaxSilence.
func (c *Conn) ClearLimits() { c.Reader.By, c.Writer.By, c.MaxSilence = 0, 0, 0 }

// SetDeadline sets both deadlines.
func (c *Conn) SetDeadline(t time.Time) error {
	if err := c.SetReadDeadline(t); err != nil {
		return err
	}
	return c.SetWriteDeadline(t)
}

// SetReadDeadline makes reads fail from t on, a read that waits included. The zero time clears the deadline.
func (c *Conn) SetReadDeadline(t time.Time) error {
	c.MaxSilence = 0
	return c.setDeadline(&c.Reader, t)
}

// SetWriteDeadline does the same for writes.
func (c *Conn) SetWriteDeadline(t time.Time) error { return c.setDeadline(&c.Writer, t) }

func (c *Conn) setDeadline(s *Side, t time.Time) error {
	c.Loop.CheckCaller()
	if c.closed {
		return c.opError("set", net.ErrClosed)
	}
	s.By = 0
	if !t.IsZero() {
		s.By = c.Loop.Deadline(t.Sub(c.Loop.Now()))
		if s.By == 0 {
			s.By = -1 // Zero would mean no deadline, and a simulated clock stands at zero until it first moves.
		}
	}
	c.WakeLater(s)
	return nil
}
