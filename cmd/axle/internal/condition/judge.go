package condition

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/axle/axle/cmd/axle/internal/expo"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// A Verdict is what a check's conditions make of one result.
type Verdict struct {
	Held    string   // the first condition that holds, with the value that failed; or empty
	Missing []string // what conditions look at and the probe did not give

	// Stalled is set when nothing holds but a time that is too long, by no more than axle itself stalled.
	Stalled bool
}

// A Judge applies conditions. It keeps a buffer, so it is for one goroutine.
type Judge struct{ samples []probe.Sample }

// Verdict judges a result, and the faults that stand after it, as health samples.
// It does not allocate while every condition has its value and none holds.
func (j *Judge) Verdict(conditions []Condition, r *probe.Result, faults []probe.Sample, now time.Time) (v Verdict) {
	if len(conditions) == 0 {
		return v
	}
	j.samples = r.AppendSamples(j.samples[:0])
	for i := range conditions {
		c := &conditions[i]
		held, found := c.apply(r, j.samples, faults, now)
		if !found {
			v.Missing = append(v.Missing, c.subject())
		}
		if held != "" && found && c.explainedBy(r.Stalled(), j.samples) {
			v.Stalled = true
		} else {
			v.Held = cmp.Or(v.Held, expo.Visible(held))
		}
	}
	v.Stalled = v.Stalled && v.Held == ""
	return v
}

func (c *Condition) apply(r *probe.Result, samples, faults []probe.Sample, now time.Time) (held string, found bool) {
	switch {
	case c.SensorFault:
		return faulty(probe.FaultsOf(faults)), slices.ContainsFunc(samples, probe.Sample.IsHealth)
	case c.Metric == "":
		return c.expiring(r, now)
	}
	held, found = c.outOfBounds(samples)
	if held == "" {
		held, _ = c.outOfBounds(faults) // A fault stands although this run has not read its part.
	}
	if held == "" && !found && !c.Optional {
		held = "the probe did not give " + c.subject()
	}
	return held, found
}

// outOfBounds describes the first sample that is beyond a bound. NaN is within no bounds and beyond none, so it is no value.
func (c *Condition) outOfBounds(samples []probe.Sample) (held string, found bool) {
	for _, s := range samples {
		if !c.selects(s) || math.IsNaN(s.Value) {
			continue
		}
		found = true
		if c.Above != nil && s.Value > *c.Above {
			return fmt.Sprintf("%s is %s, above %s", series(c.Metric, s.Labels), number(s.Value), number(*c.Above)), true
		}
		if c.Below != nil && s.Value < *c.Below {
			return fmt.Sprintf("%s is %s, below %s", series(c.Metric, s.Labels), number(s.Value), number(*c.Below)), true
		}
	}
	return "", found
}

// explainedBy reports whether the condition is on a time, and would not hold without a stall of this length.
func (c *Condition) explainedBy(stall time.Duration, samples []probe.Sample) bool {
	return c.isTiming() && !slices.ContainsFunc(samples, func(s probe.Sample) bool {
		return c.selects(s) && (c.Above != nil && s.Value-stall.Seconds() > *c.Above || c.Below != nil && s.Value < *c.Below)
	})
}

// isTiming reports whether the metric is a time that the probe measures.
func (c *Condition) isTiming() bool {
	return strings.HasPrefix(c.Metric, "probe_") && strings.HasSuffix(c.Metric, "_seconds") &&
		!strings.Contains(c.Metric, "_timestamp_") && c.Metric != "probe_timeout_seconds"
}

func (c *Condition) selects(s probe.Sample) bool {
	return s.Desc.Name == c.Metric && !slices.ContainsFunc(c.labels, func(l probe.Label) bool { return s.Label(l.Name) != l.Value })
}

func (c *Condition) expiring(r *probe.Result, now time.Time) (held string, found bool) {
	unix, found := r.CertificateExpiry()
	expiry := time.Unix(unix, 0).UTC()
	switch left := expiry.Sub(now); {
	case !found || left > c.ExpiresWithin:
		return "", found
	case left < 0:
		return "the certificate expired at " + expiry.Format(time.RFC3339), true
	}
	return fmt.Sprintf("the certificate expires at %s, within %v", expiry.Format(time.RFC3339), model.Duration(c.ExpiresWithin)), true
}

func faulty(faults []probe.Fault) string {
	if len(faults) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString(cmp.Or(faults[0].Name, "a sensor") + " is not healthy")
	if len(faults) > 1 {
		fmt.Fprintf(&b, ", and %d more", len(faults)-1)
	}
	return b.String()
}
