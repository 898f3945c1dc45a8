package health

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/axle/axle/cmd/axle/internal/config"
)

// maxPauses bounds the times that are remembered in which the poller did not run.
const maxPauses = 1000

// A Ledger holds all that a poller knows of its targets, and of those that it had in the last 30 days.
type Ledger struct {
	onChange func(Change)
	started  time.Time
	offset   atomic.Int64 // of the clock from the time since started
	unlisted *Check

	// A Record's lock may be held when mu is taken, and never the other way round.
	mu      sync.Mutex // also for the fields of the checks that say so
	checks  map[string]*Check
	pauses  []Period  // in which the poller did not run; never changed in place
	settled bool      // every target that the poller has at first has been opened
	saved   Heartbeat // the last one of the process before
	saving  bool      // a store takes the changes
	unsaved []*Record

	swept atomic.Pointer[time.Time] // when the last sweep that has ended began

	// These are for Sweep alone.
	pruned    time.Time
	sweepWait time.Duration
}

// NewLedger returns an empty ledger.
func NewLedger(now time.Time) *Ledger {
	l := &Ledger{started: now, checks: map[string]*Check{}, pruned: now}
	l.swept.Store(&now)
	l.unlisted = &Check{ledger: l}
	l.unlisted.settings.Store(&config.Check{Fall: 1, Rise: 1})
	return l
}

// OnChange has fn hear each change. It is called before any record is opened, and fn must neither block nor use the ledger.
func (l *Ledger) OnChange(fn func(Change)) { l.onChange = fn }

// clock returns how long this process has run, without the times in which it was stopped. Silence is measured on it.
func (l *Ledger) clock(now time.Time) time.Duration {
	return now.Sub(l.started) + time.Duration(l.offset.Load())
}

// Check returns the records of the check with this name, which from now on follow these settings.
func (l *Ledger) Check(settings *config.Check, now time.Time) *Check {
	l.mu.Lock()
	c := l.checkNamed(settings.Name)
	l.mu.Unlock()
	c.configure(settings, now)
	return c
}

func (l *Ledger) checkNamed(name string) *Check {
	c := l.checks[name]
	if c == nil {
		c = &Check{ledger: l, name: name, closed: map[string]string{}}
		l.checks[name] = c
	}
	return c
}

func (l *Ledger) allChecks() []*Check {
	l.mu.Lock()
	defer l.mu.Unlock()
	var checks []*Check
	for _, name := range slices.Sorted(maps.Keys(l.checks)) {
		checks = append(checks, l.checks[name])
	}
	return checks
}

// Unlisted returns a record for a target of no check. It never goes blind, reports no change and is not stored.
func (l *Ledger) Unlisted(name string) *Record { return &Record{Name: name, check: l.unlisted} }

// addPause notes a time in which the poller did not run. The caller holds mu.
func (l *Ledger) addPause(start, end time.Time) {
	pauses := slices.DeleteFunc(slices.Clone(l.pauses), func(p Period) bool {
		return end.Sub(p.End) > Retention || !p.Start.Before(start)
	})
	if len(pauses) == maxPauses { // To call too much unwatched is the safe mistake.
		pauses[1].Start, pauses = pauses[0].Start, pauses[1:]
	}
	pauses = append(pauses, Period{Kind: Unwatched, Start: start.Round(0), End: end.Round(0), Reason: Stopped})
	l.pauses = pauses
}

func (l *Ledger) pausesSoFar() []Period {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.pauses
}
