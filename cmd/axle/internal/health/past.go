package health

import (
	"slices"
	"strings"
	"time"
)

const (
	// Retention is how long the past is kept.
	Retention = 30 * 24 * time.Hour

	// maxPeriods bounds a target's past periods of health, and also those of the other kinds together.
	maxPeriods = 100

	maxWhyBytes = 200
)

// A target flaps while it has changed between up and down FlapChanges times within FlapWindow.
// The alert CheckFlapping has the same figures.
const (
	FlapChanges = 5
	FlapWindow  = 30 * time.Minute
)

// A Kind says what a Period was. The values are stored, and so never change.
type Kind uint8

// The kinds.
const (
	Unwatched Kind = iota // the poller did not run, or the target was not its own
	WasUp
	WasDown
	WasBlind
	HadFault
)

// The Reason of an Unwatched period.
const (
	Stopped   = "stopped"   // the poller did not run
	Elsewhere = "elsewhere" // the target was another member's, or in no list
)

// A Period is a stretch of a target's life.
type Period struct {
	Kind       Kind
	Start, End time.Time
	Ongoing    bool // End is only the time of asking

	// Of an outage or of blindness, these give the reason and the message. Of a fault, they say how it ended and name the part.
	Reason, Why string
}

// Length returns how long the period lasted.
func (p Period) Length() time.Duration { return p.End.Sub(p.Start) }

// A past holds the periods that have ended, oldest end first. It stays in its stored
// form, which is a tenth of the size, since it is seldom read.
type past string

func (p past) periods() (periods []Period) {
	for d := (decoder{text: string(p)}); len(d.text) > 0; {
		period := Period{Kind: Kind(d.number()), Start: d.time()}
		period.End, period.Reason, period.Why = period.Start.Add(d.duration()), d.string(), d.string()
		if d.failed || period.Kind > HadFault {
			break
		}
		periods = append(periods, period)
	}
	return periods
}

// with adds periods, and drops those that are then too old or too many.
func (p past) with(more ...Period) past {
	if len(more) == 0 {
		return p
	}
	periods, oldest := append(p.periods(), more...), more[len(more)-1].End.Add(-Retention)
	var left [2]int
	group := func(p Period) *int {
		if p.Kind == WasUp || p.Kind == WasDown {
			return &left[0]
		}
		return &left[1]
	}
	for _, period := range periods {
		*group(period)++
	}
	e := make(encoder, 0, 128)
	for _, period := range periods {
		if *group(period) <= maxPeriods && period.End.After(oldest) {
			e = period.encode(e)
		}
		*group(period)--
	}
	return past(e)
}

func (p Period) encode(e encoder) encoder {
	return e.number(int64(p.Kind)).time(p.Start).number(max(p.End.UnixMilli()-p.Start.UnixMilli(), 0)).string(p.Reason).string(shorten(p.Why))
}

func shorten(why string) string {
	if len(why) <= maxWhyBytes {
		return why
	}
	return strings.ToValidUTF8(why[:maxWhyBytes-len("…")], "") + "…"
}

// presentPeriod is for a record whose health is known.
func (r *Record) presentPeriod(end time.Time) Period {
	p := Period{Kind: WasUp, Start: timeOf(r.since), End: end}
	if r.health == Down {
		p.Kind, p.Reason, p.Why = WasDown, r.trouble.reason.String(), r.trouble.why
	}
	return p
}

// Periods returns the target's life over the last 30 days, in the order of the starts.
// Periods overlap: an outage goes on through a time in which nobody watched.
func (r *Record) Periods(now time.Time) Periods {
	r.mu.Lock()
	periods := r.past.periods()
	ended := len(periods)
	if r.health != Unknown {
		periods = append(periods, r.presentPeriod(now))
	}
	if b := r.troubleSoFar().blind; b != nil {
		periods = append(periods, b.period(now))
	}
	standing := r.standing()
	r.mu.Unlock()

	for _, f := range standing.Faults() {
		periods = append(periods, Period{Kind: HadFault, Start: f.Since, End: now, Why: f.Title()})
	}
	for i := ended; i < len(periods); i++ {
		periods[i].Ongoing = true
	}
	periods = slices.DeleteFunc(append(periods, r.check.ledger.pausesSoFar()...), func(p Period) bool { return now.Sub(p.End) > Retention })
	slices.SortStableFunc(periods, func(a, b Period) int { return a.Start.Compare(b.Start) })
	return periods
}

// RecentChanges counts the changes between up and down within FlapWindow. A hand-over or a time of blindness is none.
func (periods Periods) RecentChanges(now time.Time) (changes int) {
	var before Period
	for _, p := range periods {
		if p.Kind != WasUp && p.Kind != WasDown {
			continue
		}
		if p.Kind != before.Kind && p.Start.Equal(before.End) && now.Sub(p.Start) <= FlapWindow {
			changes++
		}
		before = p
	}
	return changes
}

// Flapping reports whether the target has gone down and come up again and again, of late. It is quick for a steady target.
func (r *Record) Flapping(now time.Time) bool {
	r.mu.Lock()
	steady := r.past == "" || now.Sub(timeOf(r.since)) > FlapWindow
	r.mu.Unlock()
	return !steady && r.Periods(now).RecentChanges(now) >= FlapChanges
}
