package health

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/axle/axle/cmd/axle/internal/config"
)

// A Check holds the records of one check, by the check's name.
type Check struct {
	ledger   *Ledger
	name     string
	settings atomic.Pointer[config.Check] // nil for a check that only the store knows
	timing   atomic.Pointer[string]       // sums up the settings that say how long a target may be silent
	tally    atomic.Pointer[Tally]

	// These are guarded by the ledger's mu.
	open          []*Record         // only appended to or replaced; Sweep takes out those that were closed
	closed        map[string]string // the stored form of each record that is not open, by its ID
	closedUnsaved map[string]bool
}

// A Tally counts a check's targets.
type Tally struct {
	Targets, Down, Blind int

	Heard  int // have had a result since they were opened
	Unable int // skipped their last run or are overdue, and not because they are refused

	// silence is the longest of any target that is not overdue, or -1 if none owes a result.
	silence time.Duration
	at      time.Time
}

// Tally returns the counts of the last Sweep.
func (c *Check) Tally() Tally {
	if t := c.tally.Load(); t != nil {
		return *t
	}
	return Tally{silence: -1}
}

// configure starts silence afresh when the timing changes, since it was allowed under the old one.
func (c *Check) configure(settings *config.Check, now time.Time) {
	timing := fmt.Sprint(settings.Every, " ", settings.Schedule, " ", settings.TimeZone, " ", settings.Timeout)
	old := c.timing.Swap(&timing)
	before := c.settings.Swap(settings)
	if old == nil || *old == timing {
		return
	}
	for _, r := range c.openRecords() {
		r.mu.Lock()
		switch {
		case r.overdue:
			r.silentFrom = c.ledger.clock(now) - min(c.ledger.clock(now)-r.silentFrom, overdueAfter(settings))
			r.changed()
		case before.Calendar != nil && r.silentFrom != notDue: // The reload cancels the run that is owed.
			r.silentFrom = c.ledger.clock(now)
		default:
			r.silentFrom = c.silenceStart(now)
		}
		r.mu.Unlock()
	}
}

// silenceStart returns the silentFrom of a target that has just had a result.
func (c *Check) silenceStart(now time.Time) time.Duration {
	if c.settings.Load().Calendar != nil {
		return notDue
	}
	return c.ledger.clock(now)
}

func (c *Check) openRecords() []*Record {
	c.ledger.mu.Lock()
	defer c.ledger.mu.Unlock()
	return c.open
}

// Open returns the record of a target that has no open one, with all that is remembered of it.
// params sets it apart from others at the same address, and is empty for most.
//
// A target that is taken over from another member is unknown and awaits a run, since that member
// knew better. Only its past is kept.
func (c *Check) Open(name, params string, takenOver bool) *Record {
	r, now := &Record{Name: name, check: c, holders: 1}, time.Now()
	if params != "" {
		r.params = new(params)
	}
	r.silentFrom = c.silenceStart(now)
	r.mu.Lock()
	defer r.mu.Unlock()

	c.ledger.mu.Lock()
	c.open = append(c.open, r)
	stored, found := c.take(r.ID())
	before := c.ledger.saved
	c.ledger.mu.Unlock()

	if found {
		r.reopen(stored, &before, takenOver, now)
	}
	if takenOver {
		r.silentFrom = c.ledger.clock(now)
	}
	return r
}

// take removes a closed record. The caller holds the ledger's mu.
func (c *Check) take(id string) (stored string, found bool) {
	stored, found = c.closed[id]
	if found {
		delete(c.closed, id)
		delete(c.closedUnsaved, id)
	}
	return stored, found
}

// reopen fills a new record from its stored form. before is the last heartbeat of the process before.
func (r *Record) reopen(stored string, before *Heartbeat, takenOver bool, now time.Time) {
	c := r.check
	stamp := r.decode(stored)
	if !stamp.closed.IsZero() {
		r.past = r.past.with(Period{Kind: Unwatched, Start: stamp.closed, End: now, Reason: Elsewhere})
	}
	if !stamp.closed.IsZero() || r.overdue {
		r.changed()
	}
	stamp = stamp.asOf(before, c.name, r.overdue)
	if takenOver {
		r.handOver(stamp.closed)
		return
	}
	if stamp.timing != "" && stamp.timing != *c.timing.Load() {
		stamp.silence = -1
	}
	if stamp.silence >= 0 {
		r.silentFrom = c.ledger.clock(now) - stamp.silence
	}
	r.afterPause(stamp.closed, now)
}

// handOver ends all that was so when another member took the target.
func (r *Record) handOver(at time.Time) {
	r.endBlindness(at)
	r.dropFaults(handedOver, at, func(faultySeries) bool { return true })
	r.setStanding(Standing{})
	r.setHealth(Unknown, at)
	r.overdue = false
}

// Hold adds a holder to an open record, which then needs one more Close. So a
// record passes from the task of one configuration to that of the next.
func (r *Record) Hold() *Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holders++
	return r
}

// Close ends a hold. After the last, the target is no longer this poller's. What is
// known of it is then put away for a later Open, and what is added is lost.
func (r *Record) Close(now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holders--
	if r.holders > 0 || r.blank() && !r.unsaved {
		return
	}
	c := r.check
	stored := r.encode(nil, stamp{closed: now, silence: r.silence(now)})
	c.ledger.mu.Lock()
	defer c.ledger.mu.Unlock()
	c.putAway(strings.Clone(r.ID()), string(stored))
}

// putAway keeps a closed record, and queues it for the store. The caller holds the ledger's mu.
func (c *Check) putAway(id, stored string) {
	c.closed[id] = stored
	if c.ledger.saving {
		if c.closedUnsaved == nil {
			c.closedUnsaved = map[string]bool{}
		}
		c.closedUnsaved[id] = true
	}
}

// blank reports whether there is nothing to remember.
func (r *Record) blank() bool {
	return r.since == 0 && r.past == "" && !r.overdue && r.troubleSoFar().blind == nil
}

// silence returns how long a result has been owed, or -1 if none is.
func (r *Record) silence(now time.Time) time.Duration {
	if r.silentFrom != notDue {
		return max(r.check.ledger.clock(now)-r.silentFrom, 0)
	}
	if due := r.check.unsweptDue(now); r.owesRunFor(due) {
		return now.Sub(due)
	}
	return -1
}
