package web

import (
	"cmp"
	"fmt"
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

// notes lists what is amiss, the most pressing first. It leaves out the faults.
func (s *status) notes() (list []note) {
	switch {
	case s.Blind != "" && s.Shortage != nil:
		list = append(list, note{"warn", "blind", s.Blind.Explanation() + ": " + s.Shortage.Why()})
	case s.Blind != "":
		list = append(list, note{"warn", "blind", s.Blind.Explanation()})
	case s.Shortage != nil:
		list = append(list, note{"warn", "skipped", s.Shortage.Why()})
	}
	if n, found := s.runNote(); found {
		list = append(list, n)
	}
	if n := s.ResourcesFailed; n > 0 {
		list = append(list, note{"warn", "partial", pluralText(n, "resource") + " could not be read"})
	}
	if o := s.Current(); o != nil && o.Passed() && len(o.Findings().Missing) > 0 {
		list = append(list, note{"warn", "condition without a value", "the probe did not give " + strings.Join(o.Findings().Missing, ", ")})
	}
	return list
}

// runNote explains a failed run, or a health that the last run does not bear out.
func (s *status) runNote() (_ note, found bool) {
	switch o := s.Last; {
	case o == nil:
		return note{"down", s.Reason.String(), s.Why}, s.Health == health.Down // as it was stored
	case o.Passed():
		detail := fmt.Sprintf("The last run passed. It takes %d passes in a row to come up.", s.Needed)
		return note{"warn", fmt.Sprintf("rising, %d of %d", s.Streak, s.Needed), detail}, s.Streak > 0
	case s.Streak > 0:
		return note{"down", fmt.Sprintf("%s; falling, %d of %d", reasonText(o.Verdict(), o.Step), s.Streak, s.Needed), o.Why()}, true
	default:
		return note{"down", reasonText(o.Verdict(), o.Step), o.Why()}, true
	}
}

// rowNotes are the notes and the faults.
func (s *status) rowNotes() []note {
	if faults := s.Faults(); len(faults) > 0 {
		return append(s.notes(), note{"down", pluralText(len(faults), "fault"), faultsText(faults)})
	}
	return s.notes()
}

// flaps is false for a target of /probe, whose runs follow no period.
func (s *status) flaps(now time.Time) bool { return s.Plan.Check != "" && s.Flapping(now) }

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
