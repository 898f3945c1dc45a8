// Package condition holds the items of a check's fail_if: what fails a run
// although its probe has passed.
package condition

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// A Condition is one of three things: a certificate's expiry, a bound on a metric, or a sensor's fault.
type Condition struct {
	ExpiresWithin time.Duration `yaml:"certificate_expires_within,omitempty"`

	Metric string            `yaml:"metric,omitempty"`
	Labels map[string]string `yaml:"labels,omitempty"`
	Above  *float64          `yaml:"above,omitempty"`
	Below  *float64          `yaml:"below,omitempty"`

	// Optional lets a run pass that does not give the metric.
	Optional bool `yaml:"optional,omitempty"`

	SensorFault bool `yaml:"sensor_fault,omitempty"`

	labels []probe.Label // Labels, sorted; an empty value asks for a sample without that label
}

// Verify implements setting.Verifier.
func (c *Condition) Verify(b setting.Block) {
	kinds := slices.DeleteFunc([]string{"certificate_expires_within", "metric", "sensor_fault"}, func(key string) bool { return !b.Has(key) })
	switch {
	case b.Faulty():
	case len(kinds) == 0:
		b.Errorf("", `a condition needs "certificate_expires_within", "metric" or "sensor_fault"`)
	case len(kinds) > 1:
		b.Errorf(kinds[1], "%s and %s are two conditions; give each an item of its own", kinds[0], kinds[1])
	case kinds[0] == "metric":
		c.verifyMetric(b)
	default:
		c.verifyPlain(b, kinds[0])
	}
}

func (c *Condition) verifyPlain(b setting.Block, kind string) {
	for _, key := range []string{"labels", "above", "below", "optional"} {
		if b.Has(key) {
			b.Errorf(key, "%s goes with metric, not with %s", key, kind)
		}
	}
	switch {
	case kind == "sensor_fault" && !c.SensorFault:
		b.Errorf(kind, "sensor_fault can only be true; leave the condition out to turn it off")
	case kind != "sensor_fault" && c.ExpiresWithin == 0:
		b.Errorf(kind, "%s must be longer than 0", kind)
	}
}

func (c *Condition) verifyMetric(b setting.Block) {
	switch {
	case !model.LegacyValidation.IsValidMetricName(c.Metric):
		b.Errorf("metric", "%q is not the name of a metric; put its labels under labels", c.Metric)
	case c.Above == nil && c.Below == nil:
		b.Errorf("metric", `a condition on a metric needs "above" or "below"`)
	case c.Above != nil && c.Below != nil && *c.Below > *c.Above:
		b.Errorf("below", "every value is above %s or below %s, so every run would fail", number(*c.Above), number(*c.Below))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Labels)) {
		if fault := probe.LabelNameFault(name); fault != "" {
			b.Child("labels").Errorf(name, "label %q %s", name, fault)
		}
		c.labels = append(c.labels, probe.Label{Name: name, Value: c.Labels[name]})
	}
}

// subject names what the condition looks at.
func (c *Condition) subject() string {
	switch {
	case c.SensorFault:
		return "the health of a sensor"
	case c.Metric == "":
		return "a certificate's expiry"
	}
	return series(c.Metric, c.labels)
}

func series(metric string, labels []probe.Label) string {
	if len(labels) == 0 {
		return metric
	}
	pairs := make([]string, len(labels))
	for i, label := range labels {
		pairs[i] = label.Name + "=" + strconv.Quote(label.Value)
	}
	return metric + "{" + strings.Join(pairs, ", ") + "}"
}

func number(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
