package coro

import "errors"

var errNoPermits = errors.New("coro: Acquire on a semaphore that NewSemaphore did not make")

// Semaphore limits how many coroutines of one loop do something at once. With one permit it is a lock that may be held
// across a wait, which a sync.Mutex may not. Permits go to waiters in the order they came. Make one with
// [NewSemaphore]: the zero Semaphore has no permit to give, so Acquire on it is an error.
//
// Its methods are for that loop's coroutines. Those that do not wait also work in its callbacks.
type Semaphore struct {
	_ [0]func()

	permits, held int
	waiters       waitQueue[struct{}]
}

// NewSemaphore returns a semaphore with n permits. It panics if n is zero or less. Any goroutine may call it.
func NewSemaphore(n int) *Semaphore {
	if n <= 0 {
		panic("coro: NewSemaphore needs at least one permit")
	}
	return &Semaphore{permits: n}
}

// Acquire takes a permit, and makes c wait until there is one. After an error c holds none. Only c itself may call it.
func (s *Semaphore) Acquire(c *Co) error {
	if err := c.beginWait(); err != nil {
		return err
	}
	if s.permits == 0 {
		return errNoPermits
	}
	if s.TryAcquire() {
		return nil
	}
	_, err := s.waiters.wait(c, struct{}{})
	return err
}

// TryAcquire takes a permit if one is free, and reports whether it did. Call it on the loop.
func (s *Semaphore) TryAcquire() bool {
	if s.held == s.permits {
		return false
	}
	s.held++
	return true
}

// Release gives a permit back. It panics if none is held. Call it on the loop.
func (s *Semaphore) Release() {
	if s.held == 0 {
		panic("coro: Release of a semaphore that is not held")
	}
	if w := s.waiters.pop(); w != nil {
		w.satisfy()
		return
	}
	s.held--
}
