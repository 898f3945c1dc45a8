package coro

import "errors"

// A Case is one channel operation that [Select] may carry out. [Chan.Receiving] and [Chan.Sending] make one, which
// may be used any number of times. The zero Case, like one of a nil Chan, is never ready.
type Case struct{ op operation }

type operation interface {
	// try carries the operation out if it need not wait, and otherwise returns ErrWouldWait.
	try() error
	// join has c wait for the operation. leave ends that, and gives what try would have.
	join(c *Co) (leave func() error)
}

// Select waits until one of the cases can go ahead, carries out that one alone, and returns its index. If several can
// at once, it takes the first listed. A closed channel is ready, as for Send and Receive, and gives its index with
// [ErrClosed]. If the wait ends early, the index is -1 and nothing was sent or received. For a timeout, use
// [Co.Within]. Only c itself may call it.
func Select(c *Co, cases ...Case) (index int, err error) {
	if err := c.beginWait(); err != nil {
		return -1, err
	}
	for i, k := range cases {
		if k.op == nil {
			continue
		}
		if err := k.op.try(); !errors.Is(err, ErrWouldWait) {
			return i, err
		}
	}
	leaves := make([]func() error, len(cases))
	for i, k := range cases {
		if k.op != nil {
			leaves[i] = k.op.join(c)
		}
	}
	c.served = false
	index, err = -1, c.parkUntil(&c.served)
	for i, leave := range leaves {
		if leave == nil {
			continue
		}
		if result := leave(); !errors.Is(result, ErrWouldWait) {
			index, err = i, result
		}
	}
	return index, err
}

// Receiving returns the case of a Receive, which stores the value in *into, unless that is nil. Any goroutine may call
// it.
func (ch *Chan[T]) Receiving(into *T) Case {
	if ch == nil {
		return Case{}
	}
	return Case{receiving[T]{ch, into}}
}

// Sending returns the case of a Send of v. Any goroutine may call it.
func (ch *Chan[T]) Sending(v T) Case {
	if ch == nil {
		return Case{}
	}
	return Case{sending[T]{ch, v}}
}

type receiving[T any] struct {
	ch   *Chan[T]
	into *T
}

func (r receiving[T]) try() error { return r.store(r.ch.TryReceive()) }

func (r receiving[T]) join(c *Co) func() error {
	var zero T
	w := r.ch.receivers.join(c, zero)
	return func() error {
		defer r.ch.receivers.leave(w)
		return r.store(w.value, w.result())
	}
}

func (r receiving[T]) store(v T, err error) error {
	if err == nil && r.into != nil {
		*r.into = v
	}
	return err
}

type sending[T any] struct {
	ch    *Chan[T]
	value T
}

func (s sending[T]) try() error { return s.ch.TrySend(s.value) }

func (s sending[T]) join(c *Co) func() error {
	w := s.ch.senders.join(c, s.value)
	return func() error {
		defer s.ch.senders.leave(w)
		return w.result()
	}
}

func (w *waiter[T]) result() error {
	if !w.satisfied {
		return ErrWouldWait
	}
	return w.err
}
