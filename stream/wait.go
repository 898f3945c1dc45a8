package stream

import (
	"errors"
	"net"
	"os"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/core"
)

var (
	errNoCoroutine = errors.New("the caller is not a coroutine of the connection's loop")
	errBusy        = errors.New("another coroutine is already waiting to do that")
)

// side is one direction of a connection.
type side struct {
	waiter   core.Coroutine
	deadline time.Duration // on the loop's clock
	limited  bool          // there is a deadline
	timer    core.Timer    // armed only while somebody waits
	wakeFunc func()        // wake, bound once
}

func (s *side) wake() {
	if s.waiter != nil {
		s.waiter.Wake()
	}
}

func (s *side) waker() func() {
	if s.wakeFunc == nil {
		s.wakeFunc = s.wake
	}
	return s.wakeFunc
}

// wakeLater has a waiter look again, without running it inside the user's call.
func (c *Conn) wakeLater(s *side) {
	if s.waiter != nil {
		c.loop.Defer(s.waker())
	}
}

// check refuses an operation that may not begin.
func (c *Conn) check(op string, s *side) error {
	switch {
	case c.loop.Coroutine() == nil:
		return c.opError(op, errNoCoroutine)
	case c.closed:
		return c.opError(op, net.ErrClosed)
	case s.waiter != nil:
		return c.opError(op, errBusy)
	case s.limited && c.loop.Elapsed() >= s.deadline:
		return c.opError(op, os.ErrDeadlineExceeded)
	}
	return nil
}

// wait suspends the caller until something may have changed for its side.
func (c *Conn) wait(op string, s *side) error {
	if err := c.check(op, s); err != nil {
		return err
	}
	s.waiter = c.loop.Coroutine()
	if s.limited {
		s.timer = c.loop.At(s.deadline, s.waker())
	}
	defer s.leave()
	if err := s.waiter.Suspend(); err != nil {
		return c.opError(op, err)
	}
	return nil
}

func (s *side) leave() {
	s.timer.Cancel()
	s.waiter, s.timer = nil, core.Timer{}
}

// SetDeadline sets both deadlines. Call it on the loop.
func (c *Conn) SetDeadline(t time.Time) error {
	if err := c.SetReadDeadline(t); err != nil {
		return err
	}
	return c.SetWriteDeadline(t)
}

// SetReadDeadline makes reads fail from t on, one that waits included, with an
// error that matches os.ErrDeadlineExceeded. The connection is unharmed, and the
// zero time clears the deadline. Call it on the loop.
func (c *Conn) SetReadDeadline(t time.Time) error { return c.setDeadline(&c.reader, t) }

// SetWriteDeadline does the same for writes. Call it on the loop.
func (c *Conn) SetWriteDeadline(t time.Time) error { return c.setDeadline(&c.writer, t) }

func (c *Conn) setDeadline(s *side, t time.Time) error {
	c.loop.CheckCaller()
	if c.closed {
		return c.opError("set", net.ErrClosed)
	}
	if s.limited = !t.IsZero(); s.limited {
		s.deadline = c.loop.Deadline(t.Sub((*axle.Loop)(c.loop).Now()))
	}
	c.wakeLater(s)
	return nil
}
