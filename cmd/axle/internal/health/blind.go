package health

import (
	"math"
	"time"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// A Cause says why a target is blind. It is the reason label of axle_check_blind.
type Cause string

// The causes.
const (
	NotAllowed Cause = "not_allowed"
	NoSecret   Cause = "secret"
	Shortage   Cause = "shortage"
	NoRun      Cause = "no_run"
)

// Explanation says the same for people.
func (c Cause) Explanation() string {
	switch c {
	case NotAllowed:
		return "the module may not probe this target"
	case NoSecret:
		return "a secret or a certificate cannot be read"
	case Shortage:
		return "the poller is short of something that the probe needs"
	default:
		return "no run has ended in time"
	}
}

// causeOf takes the latest run if that was skipped, and otherwise nil.
func causeOf(skipped *Outcome) Cause {
	switch {
	case skipped == nil:
		return NoRun
	case skipped.Reason == probe.NotAllowed:
		return NotAllowed
	case skipped.LackedSecret():
		return NoSecret
	default:
		return Shortage
	}
}

type blindness struct {
	cause Cause
	since time.Time
}

const (
	leastPatience = 10 * time.Second
	scheduleGrace = time.Minute

	// notDue is the start of the silence of a target whose schedule owes no result.
	notDue = time.Duration(math.MaxInt64)
)

// blindAfter returns how long a target may be silent: since its last result or, on a schedule, since a due time.
func blindAfter(c *config.Check) time.Duration {
	if c.Calendar != nil {
		return c.Timeout + scheduleGrace
	}
	return max(3*min(c.Every, notDue/8)+c.Timeout, leastPatience)
}

// overdueAfter returns a silence that is longer than any between two runs that came on time.
func overdueAfter(c *config.Check) time.Duration {
	return max(blindAfter(c)/2, min(c.Every, notDue/8)+c.Timeout)
}

// goBlind may be called again, to bring the cause up to date.
func (r *Record) goBlind(now time.Time) {
	t := r.troubled()
	cause := causeOf(t.shortage)
	if t.blind != nil {
		if t.blind.cause != cause {
			t.blind.cause = cause
			r.changed()
		}
		return
	}
	t.blind = &blindness{cause, now}
	r.silentFrom = min(r.silentFrom, r.check.ledger.clock(now)) // On a schedule too, a result is owed from now on.
	r.changed()
	why := cause.Explanation()
	if t.shortage != nil {
		why = t.shortage.Why()
	}
	if r.health == Down {
		r.report(Down, now, "blind", why)
		return
	}
	r.report(Unknown, now, "blind", why)
	if r.health == Up {
		r.setHealth(Unknown, now)
	}
}

// endSilence notes that a result has come.
func (r *Record) endSilence(now time.Time) {
	r.silentFrom = r.check.silenceStart(now)
	if r.overdue {
		r.overdue = false
		r.changed()
	}
	if r.trouble != nil {
		r.trouble.shortage = nil
		r.endBlindness(now)
	}
}

func (r *Record) endBlindness(now time.Time) {
	if b := r.troubleSoFar().blind; b != nil {
		r.past = r.past.with(b.period(now))
		r.trouble.blind = nil
		r.changed()
	}
}

func (b *blindness) period(end time.Time) Period {
	return Period{Kind: WasBlind, Start: b.since, End: end, Reason: string(b.cause), Why: b.cause.Explanation()}
}

// AwaitsRun reports whether a result is owed. On a schedule that is so after a due time
// that has not had its run, and for a target that came from another member.
func (r *Record) AwaitsRun() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.silence(time.Now()) >= 0
}

// afterPause applies what follows from nobody having watched the target from start until now.
func (r *Record) afterPause(start, now time.Time) {
	settings := r.check.settings.Load()
	owedSince := start
	if settings.Calendar != nil && r.silentFrom == notDue {
		owedSince = settings.Calendar.Next(start)
		if owedSince.IsZero() || owedSince.After(now) {
			return
		}
		r.silentFrom = r.check.ledger.clock(now)
	}
	if r.health == Up && now.Round(0).Sub(owedSince) > blindAfter(settings) {
		r.setHealth(Unknown, start)
	}
}

// Hindrance says why the poller cannot probe the target just now, or is empty: its last run was
// skipped, or its result is overdue. A refusal does not count.
func (r *Record) Hindrance() Cause {
	r.mu.Lock()
	defer r.mu.Unlock()
	skipped := r.troubleSoFar().shortage
	if cause := causeOf(skipped); cause != NotAllowed && (skipped != nil || r.overdue) {
		return cause
	}
	return ""
}
