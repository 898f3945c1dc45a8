package http

import (
	"sync"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const (
	// maxHeld is the most bytes that the bodies of all probes take together, with what unpacks them.
	maxHeld = 256 << 20

	// A probe that holds more than smallShare leaves the reserve to those that hold less.
	smallShare, reserve = 256 << 10, 64 << 20
)

var errNoRoom = probe.Failf(probe.Local, "the bodies of other responses take all of the %d MiB that there is for them", maxHeld>>20)

// budget counts the bytes that are held for bodies in a process.
type budget struct {
	mu   sync.Mutex
	held int
}

// share is one probe's part of the budget. Any goroutine may use it.
type share struct {
	budget *budget
	held   int
	closed bool
}

// take reports whether there is room for n more bytes. A large body that has no other beside it always finds room, so
// that any body_size_limit can be met.
func (s *share) take(n int) bool {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	limit := maxHeld
	if s.held+n > smallShare {
		limit -= reserve
	}
	alone := s.held > smallShare && b.held-s.held < smallShare
	if s.closed || b.held+n > limit && !alone {
		return false
	}
	s.held, b.held = s.held+n, b.held+n
	return true
}

func (s *share) give(n int) {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	n = min(n, s.held)
	s.held, s.budget.held = s.held-n, s.budget.held-n
}

// close gives everything back. Work that was left behind gets no more.
func (s *share) close() {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	s.held, s.budget.held, s.closed = 0, s.budget.held-s.held, true
}
