package health

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"
)

// A Heartbeat says until when the poller watched. It is stored as JSON.
type Heartbeat struct {
	// Watched is the latest time at which every record that is stored as open was open.
	Watched time.Time            `json:"watched"`
	Clock   time.Duration        `json:"clock_ns"` // how long the poller has run, over all its restarts
	Checks  map[string]CheckBeat `json:"checks"`
	Pauses  []byte               `json:"pauses"`
}

// A CheckBeat stands in for the time of each target's last result, which changes too often to be stored.
type CheckBeat struct {
	Targets int           `json:"targets"`
	Timing  string        `json:"timing"`
	Silence time.Duration `json:"silence_ns"` // the longest of any target that is not overdue; negative if none owes a result
}

// A Stored is a record in the form that a store keeps. Its Value is valid until the next is yielded.
type Stored struct {
	Check, ID string
	Value     []byte
}

// Saved is what a store held: the stored form of each record by its check and its ID, and the last heartbeat.
type Saved struct {
	Records   map[string]map[string]string
	Heartbeat Heartbeat
}

// Restore takes in what a store held, and owns it from then on. From now on the ledger
// queues its changes, all of which Unsaved yields. It is called at most once. If
// records are open by then, as when the store was locked at first, they gain their past.
func (l *Ledger) Restore(saved Saved) {
	l.mu.Lock()
	l.saved, l.saving = saved.Heartbeat, true
	if !l.saved.Watched.IsZero() {
		later := l.pauses
		l.pauses = past(l.saved.Pauses).periods()
		if l.saved.Watched.Before(l.started) {
			l.addPause(l.saved.Watched, l.started)
		}
		l.pauses = append(l.pauses, later...)
	}
	for name, records := range saved.Records {
		c := l.checkNamed(strings.Clone(name))
		c.closed, records = records, c.closed
		for id, stored := range records {
			c.putAway(id, stored)
		}
	}
	settled := l.settled
	l.mu.Unlock()
	for _, c := range l.allChecks() {
		for _, r := range c.openRecords() {
			r.adoptPast(&saved.Heartbeat)
		}
	}
	if settled {
		l.closeUnclaimed()
	}
}

// adoptPast puts what was stored of an open record before what it has learnt since.
func (r *Record) adoptPast(last *Heartbeat) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holders == 0 {
		return
	}
	if !r.blank() {
		r.changed()
	}
	r.check.ledger.mu.Lock()
	stored, found := r.check.take(r.ID())
	r.check.ledger.mu.Unlock()
	if !found {
		return
	}
	var old Record
	closed := old.decode(stored).asOf(last, "", false).closed
	switch {
	case r.health == Unknown && old.health == Down:
		r.health, r.since = Down, old.since
		r.troubled().reason, r.troubled().why = old.trouble.reason, old.trouble.why
	case r.health == old.health && r.past == "":
		r.since = old.since
	default:
		old.setHealth(Unknown, closed)
	}
	r.past = old.past.with(r.past.periods()...)
	r.adoptStanding(old.standing())
	r.changed()
}

// adoptStanding adds the bad news that was stored, as far as the last run does not take it back.
func (r *Record) adoptStanding(stored *Standing) {
	own, next := r.standing(), *stored
	next.ResourcesFailed = cmp.Or(own.ResourcesFailed, stored.ResourcesFailed)
	next.CertificateExpiry = cmp.Or(own.CertificateExpiry, stored.CertificateExpiry)
	known := map[string]bool{}
	for _, f := range stored.series {
		known[seriesKey(f.sample)] = true
	}
	for _, f := range own.series {
		if !known[seriesKey(f.sample)] && len(next.series) < maxFaults {
			next.series = append(next.series, f)
		}
	}
	r.setStanding(next)
	if r.last != nil {
		r.takeReadings(r.last)
	}
}

// Settle says that every target that the poller has at first has been opened. The heartbeats
// vouch for the open records from now on, so those that nobody has claimed count as closed.
func (l *Ledger) Settle() {
	l.closeUnclaimed()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settled = true
}

// closeUnclaimed also lets go of the memory that the records were read into.
func (l *Ledger) closeUnclaimed() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pruned = time.Time{}
	for _, c := range l.checks {
		read := c.closed
		c.closed = make(map[string]string, len(read))
		for id, stored := range read {
			if closedAt(stored) == 0 {
				c.putAway(strings.Clone(id), closeStored(stored, &l.saved, c.name))
			} else {
				c.closed[strings.Clone(id)] = strings.Clone(stored)
			}
		}
	}
}

// Heartbeat returns the heartbeat to store now. It may be stored only with or after
// what a later call of Unsaved yields, since it vouches for all that is not yielded.
func (l *Ledger) Heartbeat(now time.Time) Heartbeat {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := Heartbeat{Watched: now.Round(0), Clock: l.saved.Clock + l.clock(now), Checks: map[string]CheckBeat{}}
	if !l.settled {
		h.Watched = cmp.Or(l.saved.Watched, l.started.Round(0))
		maps.Copy(h.Checks, l.saved.Checks)
	}
	for name, c := range l.checks {
		tally := c.tally.Load()
		switch before, known := l.saved.Checks[name]; {
		case tally != nil && tally.Targets > 0:
			h.Checks[name] = CheckBeat{tally.Targets, *c.timing.Load(), c.silenceAt(tally, now)}
		case known && len(c.open) > 0: // no sweep has seen its targets yet
			if before.Silence >= 0 {
				before.Silence += l.clock(now)
			}
			h.Checks[name] = before
		}
	}
	var pauses encoder
	for _, p := range l.pauses {
		pauses = p.encode(pauses)
	}
	h.Pauses = pauses
	return h
}

// silenceAt returns the Silence of a heartbeat. A time of the schedule that no sweep has seen counts for every target.
func (c *Check) silenceAt(t *Tally, now time.Time) time.Duration {
	if t.silence >= 0 {
		return t.silence + now.Sub(t.at)
	}
	if due := c.unsweptDue(now); !due.IsZero() {
		return now.Sub(due)
	}
	return -1
}

// queue reports whether a store will take the record.
func (l *Ledger) queue(r *Record) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.saving {
		l.unsaved = append(l.unsaved, r)
	}
	return l.saving
}

// Unsaved yields the records that have changed since it last yielded them. The caller must take them all.
func (l *Ledger) Unsaved() iter.Seq[Stored] {
	return func(yield func(Stored) bool) {
		for _, c := range l.allChecks() {
			l.mu.Lock()
			ids := slices.Collect(maps.Keys(c.closedUnsaved))
			c.closedUnsaved = nil
			l.mu.Unlock()
			if !c.yieldClosed(ids, yield) {
				return
			}
		}
		l.mu.Lock()
		records := l.unsaved
		l.unsaved = nil
		l.mu.Unlock()
		l.yieldOpen(records, true, yield)
	}
}

// All yields every record that has anything to remember. One that changes meanwhile is left to Unsaved.
func (l *Ledger) All() iter.Seq[Stored] {
	return func(yield func(Stored) bool) {
		for _, c := range l.allChecks() {
			l.mu.Lock()
			ids := slices.Collect(maps.Keys(c.closed))
			l.mu.Unlock()
			// In this order, a record that is opened meanwhile is not missed.
			if !c.yieldClosed(ids, yield) || !l.yieldOpen(c.openRecords(), false, yield) {
				return
			}
		}
	}
}

// Len returns about how many records All yields.
func (l *Ledger) Len() (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.checks {
		n += len(c.open) + len(c.closed)
	}
	return n
}

func (c *Check) yieldClosed(ids []string, yield func(Stored) bool) bool {
	var value []byte
	for _, id := range ids {
		c.ledger.mu.Lock()
		stored, found := c.closed[id]
		c.ledger.mu.Unlock()
		value = append(value[:0], stored...)
		if found && !yield(Stored{c.name, id, value}) {
			return false
		}
	}
	return true
}

// yieldOpen leaves out the records that have been closed, and if they are not queued, those that are blank.
func (l *Ledger) yieldOpen(records []*Record, queued bool, yield func(Stored) bool) bool {
	l.mu.Lock()
	clockBefore := l.saved.Clock
	l.mu.Unlock()
	var value encoder
	for _, r := range records {
		value = r.encodeOpen(value[:0], queued, clockBefore)
		if len(value) > 0 && !yield(Stored{r.check.name, r.ID(), value}) {
			return false
		}
	}
	return true
}

func (r *Record) encodeOpen(e encoder, queued bool, clockBefore time.Duration) encoder {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsaved = r.unsaved && !queued
	if r.holders == 0 || !queued && r.blank() {
		return e
	}
	var s stamp
	if r.overdue {
		now := time.Now()
		s.silence, s.clock = r.silence(now), clockBefore+r.check.ledger.clock(now)
	}
	return r.encode(e, s)
}
