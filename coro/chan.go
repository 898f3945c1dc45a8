package coro

import (
	"errors"

	"github.com/axle/axle/internal/core"
)

var (
	// ErrClosed is returned for a [Chan] that is closed, and matches net.ErrClosed. A closed loop gives axle.ErrClosed.
	ErrClosed error = core.ClosedError("coro: channel is closed")

	// ErrWouldWait is returned by [Chan.TrySend] and [Chan.TryReceive] where Send or Receive would have to wait.
	ErrWouldWait = errors.New("coro: channel is not ready")
)

// Chan is a bounded channel between the coroutines of one loop. Values arrive in order, and those who wait are served
// in order. A Send that returns an error has not delivered its value, and a Receive that returns one has taken none.
// The zero Chan is one of capacity zero.
//
// Its methods are for that loop's coroutines. Those that do not wait also work in its callbacks.
type Chan[T any] struct {
	ring               []T
	head, len          int
	senders, receivers waitQueue[T]
	closed             bool
}

// NewChan returns a channel that holds up to capacity values. With zero, a sender waits for a receiver. It panics if
// capacity is negative. Any goroutine may call it.
func NewChan[T any](capacity int) *Chan[T] {
	if capacity < 0 {
		panic("coro: NewChan with a negative capacity")
	}
	return &Chan[T]{ring: make([]T, capacity)}
}

// Send puts v into the channel, and makes c wait while there is no room. If the channel is closed before then, it
// returns [ErrClosed]. Only c itself may call it.
func (ch *Chan[T]) Send(c *Co, v T) error {
	if err := c.beginWait(); err != nil {
		return err
	}
	if ch.closed {
		return ErrClosed
	}
	if ch.put(v) {
		return nil
	}
	_, err := ch.senders.wait(c, v)
	return err
}

// TrySend is Send for callbacks: it returns [ErrWouldWait] instead of waiting. Call it on the loop.
func (ch *Chan[T]) TrySend(v T) error {
	switch {
	case ch.closed:
		return ErrClosed
	case ch.put(v):
		return nil
	}
	return ErrWouldWait
}

// Receive takes the oldest value, and makes c wait while there is none. A closed channel gives the values that it
// still holds, and then [ErrClosed]. Only c itself may call it.
func (ch *Chan[T]) Receive(c *Co) (T, error) {
	var zero T
	if err := c.beginWait(); err != nil {
		return zero, err
	}
	if v, ok := ch.take(); ok {
		return v, nil
	}
	if ch.closed {
		return zero, ErrClosed
	}
	return ch.receivers.wait(c, zero)
}

// TryReceive is Receive for callbacks: it returns [ErrWouldWait] instead of waiting. Call it on the loop.
func (ch *Chan[T]) TryReceive() (T, error) {
	v, ok := ch.take()
	switch {
	case ok:
		return v, nil
	case ch.closed:
		return v, ErrClosed
	}
	return v, ErrWouldWait
}

// Len returns the number of values that the channel holds. Call it on the loop.
func (ch *Chan[T]) Len() int { return ch.len }

// Close ends the waits of senders and receivers with [ErrClosed]. Closing twice is safe. Call it on the loop.
func (ch *Chan[T]) Close() {
	ch.closed = true
	for _, q := range [...]*waitQueue[T]{&ch.senders, &ch.receivers} {
		for w := q.pop(); w != nil; w = q.pop() {
			w.err = ErrClosed
			w.satisfy()
		}
	}
}

func (ch *Chan[T]) put(v T) bool {
	if w := ch.receivers.pop(); w != nil {
		w.value = v
		w.satisfy()
		return true
	}
	if ch.len == len(ch.ring) {
		return false
	}
	ch.ring[(ch.head+ch.len)%len(ch.ring)] = v
	ch.len++
	return true
}

func (ch *Chan[T]) take() (T, bool) {
	var waiting T
	w := ch.senders.pop()
	if w != nil {
		waiting = w.value
		w.satisfy()
	}
	if ch.len == 0 {
		return waiting, w != nil
	}
	// A sender waits only on a full ring, where the place that falls vacant is also the last in line.
	v := ch.ring[ch.head]
	ch.ring[ch.head] = waiting
	ch.head = (ch.head + 1) % len(ch.ring)
	if w == nil {
		ch.len--
	}
	return v, true
}
