package mib

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// An Object is an OID as a file has it.
type Object struct{ codec.OID }

// A Module says which objects to ask a device for, and which metrics they become.
type Module struct {
	Walk    []Object  `yaml:"walk"`
	Get     []Object  `yaml:"get"`
	Filters []Filter  `yaml:"filters"`
	Metrics []*Metric `yaml:"metrics"` // after Verify, in the order of their OIDs

	MaxRepetitions     int           `yaml:"max_repetitions"`
	Retries            int           `yaml:"retries"`
	Timeout            time.Duration `yaml:"timeout"` // of one request
	AnyAddress         bool          `yaml:"use_unconnected_udp_socket"`
	AllowNonIncreasing bool          `yaml:"allow_nonincreasing_oids"`

	labels []string
}

// SetDefaults implements setting.Defaulter.
func (m *Module) SetDefaults() { m.MaxRepetitions, m.Retries, m.Timeout = 25, 3, 5*time.Second }

// Verify implements setting.Verifier, and prepares the module.
func (m *Module) Verify(b setting.Block) {
	if m.MaxRepetitions < 0 {
		b.Errorf("max_repetitions", "max_repetitions must not be negative")
	}
	if m.Timeout <= 0 && !b.Failed("timeout") {
		b.Errorf("timeout", "timeout must be more than 0")
	}
	if b.Faulty() {
		return
	}
	m.Retries = max(m.Retries, 0)
	m.sortMetrics()
	layouts := map[string]*layout{}
	for _, metric := range m.Metrics {
		metric.prepare(layouts)
		m.labels = append(m.labels, metric.labelNames()...)
	}
	slices.Sort(m.labels)
	m.labels = slices.Clone(slices.Compact(m.labels))
}

// sortMetrics leaves one metric for each object, as snmp_exporter does. Of
// two with one OID the later counts, and a metric hides those in its subtree.
func (m *Module) sortMetrics() {
	slices.Reverse(m.Metrics)
	slices.SortStableFunc(m.Metrics, func(a, b *Metric) int { return codec.Compare(a.Object.OID, b.Object.OID) })
	kept := m.Metrics[:0]
	for _, metric := range m.Metrics {
		if len(kept) == 0 || !bytes.HasPrefix(metric.Object.OID, kept[len(kept)-1].Object.OID) {
			kept = append(kept, metric)
		}
	}
	m.Metrics = kept
}

// Labels returns the names of the labels that the module's samples may have. The caller must not change them.
func (m *Module) Labels() []string { return m.labels }

// Names yields the names of the module's metrics.
func (m *Module) Names() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, metric := range m.Metrics {
			for _, o := range metric.outputs {
				if !yield(o.desc.Name) {
					return
				}
			}
		}
	}
}

// Gives reports whether the module has a metric of this name.
func (m *Module) Gives(metric string) bool {
	for name := range m.Names() {
		if name == metric {
			return true
		}
	}
	return false
}

// A Filter narrows some columns of a table to the rows in which another column matches a pattern.
type Filter struct {
	Object   Object           `yaml:"oid"`
	Targets  []Object         `yaml:"targets"`
	Patterns []*regexp.Regexp `yaml:"values"`
}

// Verify implements setting.Verifier.
func (f *Filter) Verify(b setting.Block) { b.Require("a filter", "oid") }

// Apply returns what to walk and to get in place of walks and gets, given the values of the filter's own object.
func (f *Filter) Apply(walks, gets []Object, found *Values) (_, _ []Object) {
	walks = slices.DeleteFunc(slices.Clone(walks), func(o Object) bool { return f.hasTarget(o, bytes.Equal) })
	gets = slices.DeleteFunc(slices.Clone(gets), func(o Object) bool { return f.hasTarget(o, bytes.HasPrefix) })
	var rows []codec.OID
	for b := range found.all {
		text := valueText(b.Value, displayString)
		if slices.ContainsFunc(f.Patterns, func(p *regexp.Regexp) bool { return p != nil && p.MatchString(text) }) {
			_, row := b.Name.CutLast()
			rows = append(rows, slices.Clone(row))
		}
	}
	for _, target := range f.Targets {
		for _, row := range rows {
			gets = append(gets, Object{slices.Concat(target.OID, row)})
		}
	}
	return walks, gets
}

func (f *Filter) hasTarget(o Object, matches func(oid, target []byte) bool) bool {
	return slices.ContainsFunc(f.Targets, func(target Object) bool { return matches(o.OID, target.OID) })
}
