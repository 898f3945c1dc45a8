package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	promconfig "github.com/prometheus/common/config"
)

// JSON holds the settings of the json prober.
type JSON struct {
	_ [0]func()

	HTTP   HTTP    `yaml:",inline"`
	Values []Value `yaml:"values"`
}

// Value says where in a JSON document the samples of a metric are. Paths are gjson's.
type Value struct {
	_ [0]func()

	Gauge  Gauge             `yaml:",inline"`
	Each   string            `yaml:"each,omitempty"`   // an array or object, whose members the other paths start from
	Path   string            `yaml:"value,omitempty"`  // empty: the member itself
	Labels map[string]string `yaml:"labels,omitempty"` // a path for each name, or "@key"
}

// Gauge names a metric, and says how a reading becomes its value.
type Gauge struct {
	_ [0]func()

	Metric string             `yaml:"metric"`
	Help   string             `yaml:"help,omitempty"` // the same for one metric throughout a configuration
	Map    map[string]float64 `yaml:"map,omitempty"`
	Scale  float64            `yaml:"scale"`
}

// File holds the settings of the file prober.
type File struct {
	_ [0]func()

	Gauge Gauge `yaml:",inline"`
}

// Redfish holds the settings of the redfish prober.
type Redfish struct {
	_ [0]func()

	Username     string                      `yaml:"username,omitempty"` // empty: no session
	Password     promconfig.Secret           `yaml:"password,omitempty"`
	PasswordFile string                      `yaml:"password_file,omitempty"`
	Client       promconfig.HTTPClientConfig `yaml:",inline"`
}

func (j *JSON) setDefaults(d *decoder) { j.HTTP.setDefaults(d) }

func (j *JSON) verify(b block) {
	if len(j.Values) == 0 && !b.faulty() {
		b.errorf("values", `a json module needs "values"`)
	}
	if j.HTTP.BodySizeLimit > MaxKeptBody {
		b.warnf("body_size_limit", "body_size_limit has no effect, because a JSON body may have %d MiB at most", MaxKeptBody>>20)
	}
	j.HTTP.verify(b)
}

func (v *Value) setDefaults(*decoder) { v.Gauge.Scale = 1 }

func (v *Value) verify(b block) {
	b.require("a value", "metric")
	if v.Each == "" {
		b.require("a value without each", "value")
	} else if len(v.Labels) == 0 && !b.faulty() {
		b.errorf("each", `each needs labels that tell the members apart, such as {name: "@key"}`)
	}
	v.Gauge.verify(b)
	labels := b.child("labels")
	paths := []string{v.Each, v.Path}
	for _, name := range slices.Sorted(maps.Keys(v.Labels)) {
		if fault := labelNameFault(name); fault != "" {
			labels.errorf(name, "label %q %s", name, fault)
		} else if slices.Contains(pollerLabels, name) {
			labels.errorf(name, "label %q is one that axle sets", name)
		}
		paths = append(paths, v.Labels[name])
	}
	for _, path := range paths {
		if strings.HasPrefix(path, "$.") || strings.HasPrefix(path, "{.") || strings.HasPrefix(path, "{ .") {
			b.warnf("", "%q looks like JSONPath; paths are written as disks.0.size", path)
		} else if path == "@key" && v.Each == "" {
			b.warnf("", "@key stands for nothing without each")
		}
	}
}

func (f *File) setDefaults(*decoder) { f.Gauge.Metric, f.Gauge.Scale = "sensor_value", 1 }
func (f *File) verify(b block)       { f.Gauge.verify(b) }

var (
	metricName     = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)
	reservedMetric = regexp.MustCompile(`^(probe|axle|blackbox|go|process|promhttp)_`)
	builtInMetric  = regexp.MustCompile(`^sensor_(temperature_celsius|fan_rpm|fan_ratio|voltage_volts|current_amperes|power_watts|healthy)$`)
	notGaugeSuffix = regexp.MustCompile(`_(total|count|sum|bucket)$`)
)

func (g *Gauge) verify(b block) {
	switch {
	case !b.has("metric"):
	case !metricName.MatchString(g.Metric):
		b.errorf("metric", "metric %q must be made of letters, digits and underscores, and not begin with a digit", g.Metric)
	case reservedMetric.MatchString(g.Metric):
		b.errorf("metric", "metric %q begins with %q, which is kept for axle's own", g.Metric, reservedMetric.FindString(g.Metric))
	case g.Metric == "up" || strings.HasPrefix(g.Metric, "scrape_"):
		b.errorf("metric", `metric %q would clash with those that Prometheus adds to a scrape: "up" and "scrape_…"`, g.Metric)
	case notGaugeSuffix.MatchString(g.Metric):
		b.warnf("metric", "metric %q is a gauge, and promtool objects to a gauge that ends in %q", g.Metric, notGaugeSuffix.FindString(g.Metric))
	}
	if g.Help != "" && builtInMetric.MatchString(g.Metric) {
		b.warnf("help", "help has no effect, because %s has a help text of its own", g.Metric)
	}
	if g.Scale == 0 {
		b.errorf("scale", "a scale of 0 would make every reading 0")
	}
}

func (r *Redfish) setDefaults(*decoder) { r.Client = promconfig.DefaultHTTPClientConfig }

func (r *Redfish) verify(b block) {
	b.exclusive("password", "password_file")
	if (r.Username != "") != (r.Password != "" || r.PasswordFile != "") && !b.faulty() {
		b.errorf("username", "a session needs both username and one of password and password_file")
	}
	verifyClient(&r.Client, b)
}

// Gauges returns the metrics that the module defines.
func (m *Module) Gauges() []*Gauge {
	var gauges []*Gauge
	if m.File != nil {
		gauges = append(gauges, &m.File.Gauge)
	}
	if m.JSON != nil {
		for i := range m.JSON.Values {
			gauges = append(gauges, &m.JSON.Values[i].Gauge)
		}
	}
	return gauges
}

// helpTexts gives each metric one help text, as the exposition format demands.
type helpTexts map[string]string

func (h helpTexts) learn(m *Module, modules block) {
	for _, g := range m.Gauges() {
		if known := h[g.Metric]; known == "" {
			h[g.Metric] = g.Help
		} else if g.Help != "" && g.Help != known {
			modules.errorf(m.Name, "metric %q has two different help texts", g.Metric)
		}
	}
}

func (h helpTexts) share(m *Module) {
	for _, g := range m.Gauges() {
		g.Help = h[g.Metric]
	}
}
