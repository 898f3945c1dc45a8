package health

import (
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// Health is what a target's runs add up to. The values are stored, and so never change.
type Health uint8

// The first result decides between Up and Down. After that it takes the check's
// fall failures in a row to go down, and its rise successes to come up.
const (
	Unknown Health = iota
	Up
	Down
)

// String returns "unknown", "up" or "down".
func (h Health) String() string { return [...]string{"unknown", "up", "down"}[h] }

// A Change says that a target's health has changed, or that it has gone blind.
type Change struct {
	Check, Target string
	From, To      Health
	At            time.Time
	Reason, Why   string // empty for a run that passed
}

// State is a Record at one moment, without its history.
type State struct {
	Health Health
	Since  time.Time // when Health last changed; zero if it has never been known

	// Streak counts the latest runs in a row that contradict Health. If there are any, Needed is how many would change it.
	Streak, Needed int

	// Reason and Why explain the latest failure of a target that is down, also after a restart.
	Reason probe.Reason
	Why    string

	// Blind says why the target has had no result for too long, or is empty.
	Blind      Cause
	BlindSince time.Time

	// Last is the latest run that says something about the target, and
	// LastFailure the latest that failed. Shortage is the latest run if the
	// poller could not make it, and is nil again after the next that it could.
	Last, LastFailure, Shortage *Outcome

	Standing

	// These count runs, and changes between Up and Down, since the record was opened.
	Passed, Failed, Skipped, Changes uint64
}

// Current returns the run whose samples still count, or nil. Those of a probe that passed expire.
func (s *State) Current() *Outcome {
	if s.Last == nil || s.Health == Unknown || s.Blind != "" && s.Last.Success() {
		return nil
	}
	return s.Last
}

// AppendSamples appends the samples of the current run, and the bad news that stands although that run lacks it.
// It leaves out the samples of Columns.
func (s *State) AppendSamples(dst []probe.Sample) []probe.Sample {
	current := s.Current()
	if current != nil {
		dst = current.AppendSingleSamples(dst)
	}
	return s.appendUnread(dst, current)
}

// Columns returns those of the current run.
func (s *State) Columns() []probe.Column {
	if current := s.Current(); current != nil {
		return current.Columns()
	}
	return nil
}

// unixMilli and timeOf keep the zero time as 0.
func unixMilli(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func timeOf(unixMilli int64) time.Time {
	if unixMilli == 0 {
		return time.Time{}
	}
	return time.UnixMilli(unixMilli)
}
