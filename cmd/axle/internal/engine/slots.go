package engine

import (
	"container/list"
	"sync/atomic"
	"time"

	"github.com/axle/axle"
)

// maxInFlight bounds memory where descriptors do not.
const maxInFlight = 100_000

// burstLimit is how many runs start before the loop looks at its sockets again.
// After a stall a crowd of runs is due. Starting them faster than their answers
// are read would fill the cap, and time out targets that had answered.
const burstLimit = 32

// inFlightLimit leaves an eighth of the descriptors to the web server, name
// look-ups, files and idle sessions.
func inFlightLimit(descriptors uint64) int {
	n := int(min(descriptors, 2*maxInFlight))
	return min(max(n-max(n/8, 32), askWeight), maxInFlight)
}

// slots is one loop's share of the cap on probes in flight. Runs that wait for
// a slot are served in order, so that no target is always the one left out.
type slots struct {
	loop    *axle.Loop
	free    int
	inUse   *atomic.Int64 // over all loops
	waiting list.List     // of *waiter; empty while admit would succeed
	asked   int           // slots that Ask holds
	burst   int           // runs admitted since the last pause
}

type waiter struct {
	place  *list.Element
	giveUp axle.Timer
	done   func(granted bool)
}

// take takes n slots if that many are free.
func (s *slots) take(n int) bool {
	if s.free < n {
		return false
	}
	s.free -= n
	s.inUse.Add(int64(n))
	return true
}

// admit takes one slot for a run, unless it is time to pause for a turn.
func (s *slots) admit() bool {
	if s.burst == burstLimit || !s.take(1) {
		return false
	}
	s.burst++
	if s.burst == burstLimit {
		s.loop.Defer(s.resume)
	}
	return true
}

// resume ends the pause after a burst, unless TLS handshakes are queueing for CPU
// time. More runs would only wait behind them, with their deadlines running.
func (s *slots) resume() {
	if s.loop.Stats().HandshakesWaiting > 2*burstLimit {
		s.loop.After(time.Millisecond, s.resume)
		return
	}
	s.burst = 0
	s.serve()
}

// await queues for one slot, after admit has failed.
func (s *slots) await(limit time.Duration, done func(granted bool)) *waiter {
	w := &waiter{done: done}
	w.place = s.waiting.PushBack(w)
	w.giveUp = s.loop.After(limit, func() {
		s.leave(w)
		done(false)
	})
	return w
}

// leave takes w out of the queue without a word to it.
func (s *slots) leave(w *waiter) {
	s.waiting.Remove(w.place)
	w.giveUp.Cancel()
}

func (s *slots) release(n int) {
	s.free += n
	s.inUse.Add(int64(-n))
	s.serve()
}

func (s *slots) serve() {
	for s.waiting.Len() > 0 && s.admit() {
		w, _ := s.waiting.Front().Value.(*waiter)
		s.leave(w)
		w.done(true)
	}
}
