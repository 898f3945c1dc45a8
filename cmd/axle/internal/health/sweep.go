package health

import (
	"maps"
	"slices"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const (
	// Sweeps are a second apart, and a second more for each targetsPerSecond targets.
	targetsPerSecond = 250_000

	// pauseSlack is how late a sweep may be before the process counts as having been stopped.
	pauseSlack = 5 * time.Second

	pruneEvery = time.Hour

	// maxClosed bounds the targets that are remembered although the poller no longer has them.
	maxClosed = 1_000_000
)

// Sweep lets time pass for every record, so that a target that has been silent for too long goes
// blind. It returns when to call it again. One goroutine calls it, and that must not be a loop's,
// since a stuck loop is one cause of silence.
func (l *Ledger) Sweep(now time.Time) (wait time.Duration) {
	last := *l.swept.Load()
	paused := now.Round(0).Sub(last) > l.sweepWait+pauseSlack // The wall clock also sees a machine's sleep.
	if paused {
		l.offset.Add(-int64(max(now.Sub(last)-l.sweepWait, 0)))
		l.mu.Lock()
		l.addPause(last, now)
		l.mu.Unlock()
	}
	targets := 0
	for _, c := range l.allChecks() {
		targets += c.sweep(last, now, paused)
	}
	l.prune(now)
	l.swept.Store(&now)
	l.sweepWait = time.Duration(1+targets/targetsPerSecond) * time.Second
	return l.sweepWait
}

// A sweep is one pass over a check's records.
type sweep struct {
	last, now      time.Time
	paused         bool      // from last until now
	due            time.Time // a time of the schedule that has passed since the last sweep, or zero
	clock          time.Duration
	overdue, blind time.Duration
	tally          Tally
}

func (c *Check) sweep(last, now time.Time, paused bool) (targets int) {
	settings := c.settings.Load()
	if settings == nil {
		return 0
	}
	s := sweep{
		last: last, now: now, paused: paused, clock: c.ledger.clock(now),
		overdue: overdueAfter(settings), blind: blindAfter(settings), tally: Tally{silence: -1, at: now},
	}
	if !paused {
		s.due = c.unsweptDue(now)
	}
	records := c.openRecords()
	for _, r := range records {
		s.visit(r)
	}
	if s.tally.Targets < len(records) {
		c.dropClosed(records)
	}
	c.tally.Store(new(s.tally))
	return s.tally.Targets
}

// unsweptDue returns a time of the schedule that has passed since the last sweep, or zero.
func (c *Check) unsweptDue(now time.Time) time.Time {
	if calendar := c.settings.Load().Calendar; calendar != nil {
		if due := calendar.Next(*c.ledger.swept.Load()); !due.After(now) {
			return due
		}
	}
	return time.Time{}
}

// owesRunFor reports whether due is a time, and the target has had no result since.
func (r *Record) owesRunFor(due time.Time) bool {
	return !due.IsZero() && (r.last == nil || r.last.At.Before(due))
}

func (s *sweep) visit(r *Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holders == 0 {
		return
	}
	if s.paused && (r.last == nil || s.now.Round(0).Sub(r.last.At) > pauseSlack) {
		r.afterPause(s.last, s.now)
	}
	if r.silentFrom == notDue && r.owesRunFor(s.due) {
		r.silentFrom = s.clock - s.now.Sub(s.due)
	}
	if r.silentFrom != notDue {
		s.judgeSilence(r)
	}
	s.tally.add(r)
}

func (s *sweep) judgeSilence(r *Record) {
	if s.paused { // A result may have come before the clock was put back.
		r.silentFrom = min(r.silentFrom, s.clock)
	}
	silence := max(s.clock-r.silentFrom, 0)
	if silence >= s.overdue && !r.overdue {
		r.overdue = true
		r.changed()
	}
	if !r.overdue {
		s.tally.silence = max(s.tally.silence, silence)
	}
	if silence >= s.blind && r.troubleSoFar().blind == nil {
		r.goBlind(s.now)
	}
}

func (t *Tally) add(r *Record) {
	count := func(n *int, is bool) {
		if is {
			*n++
		}
	}
	trouble := r.troubleSoFar()
	refused := trouble.shortage != nil && trouble.shortage.Reason == probe.NotAllowed
	t.Targets++
	count(&t.Down, r.health == Down)
	count(&t.Blind, trouble.blind != nil)
	count(&t.Heard, r.last != nil)
	count(&t.Unable, !refused && (trouble.shortage != nil || r.overdue))
}

// dropClosed takes the records that have no holder out of c.open, which begins with seen.
func (c *Check) dropClosed(seen []*Record) {
	kept := slices.DeleteFunc(slices.Clone(seen), (*Record).isClosed)
	c.ledger.mu.Lock()
	defer c.ledger.mu.Unlock()
	c.open = slices.Concat(kept, c.open[len(seen):])
}

func (r *Record) isClosed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.holders == 0
}

// prune forgets the closed records that are too old, and the oldest if there are too many.
func (l *Ledger) prune(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	closed := 0
	for _, c := range l.checks {
		closed += len(c.closed)
	}
	if !l.settled || closed <= maxClosed && now.Sub(l.pruned) < pruneEvery {
		return
	}
	l.pruned = now
	oldest := now.Add(-Retention).UnixMilli()
	if closed > maxClosed {
		oldest = max(oldest, l.closingTimes()[closed-maxClosed*9/10])
	}
	for _, c := range l.checks {
		maps.DeleteFunc(c.closed, func(id, stored string) bool {
			expired := closedAt(stored) <= oldest
			if expired {
				delete(c.closedUnsaved, id)
			}
			return expired
		})
	}
}

func (l *Ledger) closingTimes() (times []int64) {
	for _, c := range l.checks {
		for _, stored := range c.closed {
			times = append(times, closedAt(stored))
		}
	}
	slices.Sort(times)
	return times
}
