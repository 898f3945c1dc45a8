package web

import (
	"cmp"
	"strings"
	"time"

	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/expo"
	"github.com/axle/axle/cmd/axle/internal/health"
)

// Nobody promises to ask again for a target of /probe. Its result counts for
// twice the time between its last two probes, within these bounds, and is then
// only shown with its age until it is dropped.
const (
	askedCountsAtLeast = 90 * time.Second
	askedCountsAtMost  = 10 * time.Minute
	askedDroppedAfter  = 15 * time.Minute
)

// A status is a target at one moment.
type status struct {
	*engine.Entry
	health.State

	Stale bool // it was asked for through /probe, and not lately, so its health is unknown
}

func newStatus(e *engine.Entry) status { return status{Entry: e, State: e.State()} }

// askedStatus reports false for a target that is to be dropped.
func askedStatus(e *engine.Entry, now time.Time) (s status, listed bool) {
	s, runs := newStatus(e), e.History()
	if len(runs) == 0 {
		return s, true
	}
	age, gap := now.Sub(runs[len(runs)-1].At), runs[len(runs)-1].At.Sub(runs[max(len(runs)-2, 0)].At)
	if age > min(max(2*gap, askedCountsAtLeast), askedCountsAtMost) {
		s.Stale, s.Health = true, health.Unknown
	}
	return s, age < askedDroppedAfter
}

// Faulty reports whether a part is broken, or could not be read and so may be.
func (s *status) Faulty() bool { return !s.Stale && (s.Standing.Faulty() || s.ResourcesFailed > 0) }

// latest is the last run, even if it was skipped, or nil.
func (s *status) latest() *health.Outcome { return cmp.Or(s.Shortage, s.Last) }

// A note is one thing that is amiss with a target.
type note struct{ Tone, Headline, Detail string }

// notes lists what is amiss, the most pressing first.
func (s *status) notes() (list []note) {
	if o := s.latest(); o != nil && !o.Passed() {
		list = append(list, note{toneOf(o.Verdict()), reasonText(o.Verdict(), o.Step), o.Why()})
	}
	if faults := s.Faults(); len(faults) > 0 {
		list = append(list, note{"down", pluralText(len(faults), "fault"), faultsText(faults)})
	}
	if n := s.ResourcesFailed; n > 0 {
		list = append(list, note{"warn", "partial", pluralText(n, "resource") + " could not be read"})
	}
	if o := s.Last; o != nil && o.Passed() && len(o.Findings().Missing) > 0 {
		list = append(list, note{"warn", "condition without a value", "the probe did not give " + strings.Join(o.Findings().Missing, ", ")})
	}
	return list
}

func faultsText(faults []health.Fault) string {
	const most = 20
	var names []string
	for _, f := range faults[:min(len(faults), most)] {
		names = append(names, f.Title())
	}
	if len(faults) > most {
		names = append(names, "…")
	}
	return expo.Visible(strings.Join(names, ", "))
}
