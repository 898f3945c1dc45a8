package sensor

import (
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// Value says where in a JSON document the samples of a metric are. Paths are gjson's.
type Value struct {
	Gauge  Gauge             `yaml:",inline"`
	Each   string            `yaml:"each,omitempty"`   // an array or object, whose members the other paths start from
	Path   string            `yaml:"value,omitempty"`  // empty: the member itself
	Labels map[string]string `yaml:"labels,omitempty"` // a path for each name, or "@key"
}

// Gauge names a metric, and says how a reading becomes its value.
type Gauge struct {
	Metric string             `yaml:"metric"`
	Help   string             `yaml:"help,omitempty"` // the same for one metric throughout a configuration
	Map    map[string]float64 `yaml:"map,omitempty"`
	Scale  float64            `yaml:"scale"`
}

// Verify implements setting.Verifier.
func (v *Value) Verify(b setting.Block) {
	b.Require("a value", "metric")
	if v.Each == "" {
		b.Require("a value without each", "value")
	} else if len(v.Labels) == 0 && !b.Faulty() {
		b.Errorf("each", `each needs labels that tell the members apart, such as {name: "@key"}`)
	}
	labels := b.Child("labels")
	paths := []string{v.Each, v.Path}
	for _, name := range slices.Sorted(maps.Keys(v.Labels)) {
		if fault := probe.LabelNameFault(name); fault != "" {
			labels.Errorf(name, "label %q %s", name, fault)
		} else if slices.Contains(probe.CheckLabels, name) {
			labels.Errorf(name, "label %q is one that axle sets", name)
		}
		paths = append(paths, v.Labels[name])
	}
	for _, path := range paths {
		if strings.HasPrefix(path, "$.") || strings.HasPrefix(path, "{.") || strings.HasPrefix(path, "{ .") {
			b.Warnf("", "%q looks like JSONPath; paths are written as disks.0.size", path)
		} else if path == "@key" && v.Each == "" {
			b.Warnf("", "@key stands for nothing without each")
		}
	}
}

var (
	reservedMetric = regexp.MustCompile(`^(probe|axle|blackbox|go|process|promhttp)_`)
	notGaugeSuffix = regexp.MustCompile(`_(total|count|sum|bucket)$`)
)

// Verify implements setting.Verifier.
func (g *Gauge) Verify(b setting.Block) {
	switch {
	case !b.Has("metric"):
	case !probe.ValidName.MatchString(g.Metric):
		b.Errorf("metric", "metric %q must be made of letters, digits and underscores, and not begin with a digit", g.Metric)
	case reservedMetric.MatchString(g.Metric):
		b.Errorf("metric", "metric %q begins with %q, which is kept for axle's own", g.Metric, reservedMetric.FindString(g.Metric))
	case g.Metric == "up" || strings.HasPrefix(g.Metric, "scrape_"):
		b.Errorf("metric", `metric %q would clash with those that Prometheus adds to a scrape: "up" and "scrape_…"`, g.Metric)
	case notGaugeSuffix.MatchString(g.Metric):
		b.Warnf("metric", "metric %q is a gauge, and promtool objects to a gauge that ends in %q", g.Metric, notGaugeSuffix.FindString(g.Metric))
	}
	if g.Help != "" && builtIn[g.Metric] != nil {
		b.Warnf("help", "help has no effect, because %s has a help text of its own", g.Metric)
	}
	if g.Scale == 0 {
		b.Errorf("scale", "a scale of 0 would make every reading 0")
	}
}

// SetDefaults implements setting.Defaulter.
func (g *Gauge) SetDefaults() { g.Scale = 1 }

// HelpTexts is probe.Documented's method for the gauges of a module.
func HelpTexts(gauges ...*Gauge) iter.Seq2[string, *string] {
	return func(yield func(string, *string) bool) {
		for _, g := range gauges {
			if !yield(g.Metric, &g.Help) {
				return
			}
		}
	}
}

// Defines reports whether one of the gauges is the metric.
func Defines(metric string, gauges ...*Gauge) bool {
	return slices.ContainsFunc(gauges, func(g *Gauge) bool { return g.Metric == metric })
}

// IsBuiltIn reports whether any survey of a device may give the metric.
func IsBuiltIn(metric string) bool {
	return builtIn[metric] != nil || probe.Among(metric, []*probe.Desc{probe.ResourcesFailed})
}
