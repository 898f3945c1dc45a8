package health

import (
	"cmp"
	"sync"
	"time"

	"github.com/axle/axle/cmd/axle/internal/condition"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// A Record is what is known of one target. A poller may have a million, so
// all that a healthy target lacks is behind one pointer.
type Record struct {
	Name   string  // the address, without a password
	params *string // what sets it apart from other targets at that address; nil for most
	check  *Check

	mu         sync.Mutex
	since      int64         // in Unix milliseconds; 0: never known
	silentFrom time.Duration // on the ledger's clock; notDue while a schedule owes no result
	last       *Outcome
	trouble    *trouble // nil until there is any
	past       past
	passed     uint64
	streak     uint32
	holders    int16
	health     Health
	overdue    bool // its own silence is stored, since its check's does not cover it
	unsaved    bool // it is in the ledger's queue for the store
	runs       recentRuns
}

// trouble is the part of a Record that only a failed or skipped run, blindness or other bad news needs.
type trouble struct {
	lastFailure, shortage    *Outcome
	failed, skipped, changes uint64
	standing                 *Standing
	blind                    *blindness

	// These explain the beginning of the present outage.
	reason probe.Reason
	why    string

	verdicts [HistoryLength]verdict // beside the record's runs
}

// noTrouble stands in for a nil trouble, and is only read.
var noTrouble trouble

func (r *Record) troubleSoFar() *trouble { return cmp.Or(r.trouble, &noTrouble) }

func (r *Record) troubled() *trouble {
	if r.trouble == nil {
		r.trouble = new(trouble)
	}
	return r.trouble
}

// ID tells the target from the others of its check.
func (r *Record) ID() string {
	if r.params == nil {
		return r.Name
	}
	return ID(r.Name, *r.params)
}

// ID returns the ID of the record that Check.Open gives for a name and parameters.
func ID(name, params string) string {
	if params == "" {
		return name
	}
	return name + " " + params
}

// State returns the present state.
func (r *Record) State() State {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := State{Health: r.health, Since: timeOf(r.since), Streak: int(r.streak), Last: r.last, Passed: r.passed}
	if r.streak > 0 {
		s.Needed = r.runsNeeded()
	}
	if r.trouble != nil {
		r.trouble.addTo(&s)
	}
	return s
}

func (t *trouble) addTo(s *State) {
	s.LastFailure, s.Shortage = t.lastFailure, t.shortage
	s.Failed, s.Skipped, s.Changes = t.failed, t.skipped, t.changes
	if s.Health == Down {
		s.Reason, s.Why = t.reason, t.why
		if o := t.lastFailure; o != nil {
			s.Reason, s.Why = o.Verdict(), o.message()
		}
	}
	if t.blind != nil {
		s.Blind, s.BlindSince = t.blind.cause, t.blind.since
	}
	if t.standing != nil {
		s.Standing = *t.standing
	}
}

// Add takes in the result of a run that ended at now, and returns what the check made of it.
// The judge is the caller's own, and may be nil for a check without conditions.
func (r *Record) Add(result probe.Result, now time.Time, judge *condition.Judge) *Outcome {
	o := &Outcome{Result: result, At: now}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !o.saysNothing() {
		r.takeReadings(o)
	}
	o.judge(r.check.settings.Load().FailIf, r.troubleSoFar().standing.faultSamples(), judge)
	r.noteRun(o)
	if o.saysNothing() {
		r.addSkipped(o)
	} else {
		r.addResult(o)
	}
	return o
}

// HasRun reports whether the target has had a run since the record was opened, even one that was skipped.
func (r *Record) HasRun() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.runCount() > 0
}

func (r *Record) runCount() uint64 {
	t := r.troubleSoFar()
	return r.passed + t.failed + t.skipped
}

func (r *Record) addSkipped(o *Outcome) {
	t := r.troubled()
	t.skipped, t.shortage = t.skipped+1, o
	if t.blind != nil || o.Reason == probe.NotAllowed { // Waiting does not mend a refusal.
		r.goBlind(o.At)
	}
}

func (r *Record) addResult(o *Outcome) {
	seen := Up
	if o.Passed() {
		r.passed++
	} else {
		t := r.troubled()
		t.failed, t.lastFailure = t.failed+1, o
		seen = Down
	}
	r.last = o
	r.endSilence(o.At)
	r.streak++
	switch {
	case seen == r.health:
		r.streak = 0
	case r.health == Unknown || int(r.streak) >= r.runsNeeded():
		r.follow(o, seen)
	}
}

// runsNeeded returns how many runs in a row it takes to leave the present health.
func (r *Record) runsNeeded() int {
	if r.health == Down {
		return r.check.settings.Load().Rise
	}
	return r.check.settings.Load().Fall
}

// follow changes the health because of a run.
func (r *Record) follow(o *Outcome, to Health) {
	r.report(to, o.At, o.Verdict().String(), o.Why())
	if r.health != Unknown {
		r.troubled().changes++
	}
	r.setHealth(to, o.At)
	if to == Down {
		r.trouble.reason, r.trouble.why = o.Verdict(), o.message()
	}
}

// setHealth moves the present health to the past.
func (r *Record) setHealth(to Health, at time.Time) {
	if r.health != Unknown {
		r.past = r.past.with(r.presentPeriod(at))
	}
	r.health, r.since, r.streak = to, at.UnixMilli(), 0
	r.changed()
}

func (r *Record) report(to Health, at time.Time, reason, why string) {
	if onChange := r.check.ledger.onChange; onChange != nil && r.holders > 0 {
		onChange(Change{Check: r.check.name, Target: r.ID(), From: r.health, To: to, At: at, Reason: reason, Why: why})
	}
}

// changed queues the record for the store.
func (r *Record) changed() {
	if !r.unsaved && r.holders > 0 {
		r.unsaved = r.check.ledger.queue(r)
	}
}
