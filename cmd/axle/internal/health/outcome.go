package health

import (
	"time"

	"github.com/axle/axle/cmd/axle/internal/condition"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// An Outcome is a probe's result, when it came, and what its check made of it. It never changes.
type Outcome struct {
	probe.Result
	At time.Time

	findings *Findings // nil when there are none
}

// Findings are what is amiss in a result apart from the probe's own failure.
type Findings struct {
	condition.Verdict
	Faults          []probe.Fault
	ResourcesFailed int
}

// judge completes a new Outcome. standing are the target's faults, which may be older than this run.
func (o *Outcome) judge(conditions []condition.Condition, standing []probe.Sample, judge *condition.Judge) {
	faults, failed := o.Faults(), o.ResourcesFailed()
	var verdict condition.Verdict
	if o.Success() {
		verdict = judge.Verdict(conditions, &o.Result, standing, o.At)
	}
	if verdict.Stalled {
		o.Result = probe.Skipped("axle stalled during the probe, so the time that it took says nothing about the target")
		return
	}
	if len(faults) > 0 || failed > 0 || verdict.Held != "" || len(verdict.Missing) > 0 {
		o.findings = &Findings{verdict, faults, failed}
	}
}

// Findings returns the findings, which the caller must not change.
func (o *Outcome) Findings() Findings {
	if o.findings == nil {
		return Findings{}
	}
	return *o.findings
}

// Verdict is the run's reason: the probe's, or probe.Condition if one of the check's conditions held.
func (o *Outcome) Verdict() probe.Reason {
	if o.findings != nil && o.findings.Held != "" {
		return probe.Condition
	}
	return o.Reason
}

// Passed reports whether the probe passed and no condition held.
func (o *Outcome) Passed() bool { return o.Verdict() == probe.None }

// saysNothing reports whether the poller could not make the run.
func (o *Outcome) saysNothing() bool { return !o.Success() && !o.Reason.OfTarget() }

// Why says in one line why the run did not pass, or is empty. It may quote the target.
func (o *Outcome) Why() string {
	if o.Verdict() == probe.Condition {
		return o.findings.Held
	}
	return o.Result.Why()
}

// message is Why without the target's own words, which belong to the transcript and are not stored.
func (o *Outcome) message() string {
	if o.Verdict() == probe.Condition {
		return o.findings.Held
	}
	return o.Message()
}
