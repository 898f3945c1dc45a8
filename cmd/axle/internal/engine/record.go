package engine

import (
	"sync"
	"time"
)

// HistoryLength is how many of a target's runs are remembered.
const HistoryLength = 30

// A Record is what is known of one target.
type Record struct {
	Plan *Plan
	Name string // the address, without a password

	mu      sync.Mutex
	state   State
	history [HistoryLength]packedRun // a ring; the count of runs is its cursor
}

// State is a Record at one moment, without its history.
type State struct {
	Health Health
	Since  time.Time // when Health last changed

	// Last is the latest run that says something about the target, and
	// LastFailure the latest that failed. Shortage is the latest run if the
	// poller could not make it, and is nil again after the next that it could.
	Last, LastFailure, Shortage *Outcome

	Passed, Failed, Skipped uint64 // counts of runs
}

func (s *State) runs() uint64 { return s.Passed + s.Failed + s.Skipped }

// State returns the present state.
func (r *Record) State() State {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state
}

// History returns the recent runs, oldest first.
func (r *Record) History() []Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := r.state.runs()
	runs := make([]Run, 0, HistoryLength)
	for i := n - min(n, HistoryLength); i < n; i++ {
		runs = append(runs, r.history[i%HistoryLength].unpack())
	}
	return runs
}

// add notes a run and the health that follows from it, and returns the health before.
func (r *Record) add(o *Outcome, health Health) (before Health) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &r.state
	r.history[s.runs()%HistoryLength] = pack(o)
	switch {
	case o.Passed():
		s.Passed++
		s.Last, s.Shortage = o, nil
	case o.Verdict().OfTarget():
		s.Failed++
		s.Last, s.LastFailure, s.Shortage = o, o, nil
	default:
		s.Skipped++
		s.Shortage = o
		return s.Health
	}
	before = s.Health
	if health != before {
		s.Health, s.Since = health, o.At
	}
	return before
}
