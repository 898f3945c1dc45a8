package mib

import (
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
)

// Options are the choices in rendering that no module makes.
type Options struct {
	// WrapCounters takes a 64-bit counter modulo 2^53, so that a float holds it exactly.
	WrapCounters bool

	// ZeroForText gives 0 where a number is due and the device sent something
	// else, as snmp_exporter does. Without it, such a value is skipped.
	ZeroForText bool
}

// Skipped counts the values that gave no sample though they should have.
type Skipped struct {
	Count int
	First string // says which was the first, and why
}

// Add counts one more value.
func (s *Skipped) Add(what fmt.Stringer, why string) {
	if s.Count == 0 {
		s.First = what.String() + " " + why
	}
	s.Count++
}

// A Renderer turns the values of one poll into samples, module by module.
// It is for one goroutine, and may be used again after Reset.
type Renderer struct {
	options  Options
	gathered columnSet

	// Of the present module.
	values   *table
	skipped  *Skipped
	labeller labeller
	rows     map[rowKey][]probe.Label
	hashes   map[rowHash]struct{}
	alike    bool // two rows of a table may have the same labels

	column     probe.Column // scratch space for the present one
	labelBytes int
}

type rowKey struct {
	layout *layout
	index  string
}

type rowHash struct {
	layout *layout
	labels uint64
}

var hashSeed = maphash.MakeSeed()

// Reset begins a poll.
func (r *Renderer) Reset(o Options) {
	if r.rows == nil {
		r.rows, r.hashes = map[rowKey][]probe.Label{}, map[rowHash]struct{}{}
	}
	r.options, r.labelBytes = o, 0
	r.gathered.reset()
}

// Columns returns the samples so far, which the Renderer does not touch again after Reset.
func (r *Renderer) Columns() []probe.Column { return slices.Clone(r.gathered.columns) }

// AddGauge adds a sample that no module defines.
func (r *Renderer) AddGauge(d *probe.Desc, labels []probe.Label, value float64) {
	r.gathered.add(probe.Column{Desc: d, Labels: [][]probe.Label{labels}, Values: []float64{value}}, true, new(Skipped))
}

// Render adds the samples of a module, and counts in skipped what it has to leave out.
func (r *Renderer) Render(m *Module, values *Values, skipped *Skipped) error {
	defer clear(r.rows)
	defer clear(r.hashes)
	r.values, r.skipped, r.alike = newTable(values), skipped, false
	defer func() {
		r.values.release()
		r.values = nil
	}()
	for _, metric := range m.Metrics {
		entries := r.values.subtree(metric.Object.OID)
		for i := 0; i < len(metric.outputs) && len(entries) > 0; i++ {
			if err := r.renderColumn(metric, &metric.outputs[i], entries); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Renderer) renderColumn(m *Metric, o *output, entries []entry) error {
	c := &r.column
	*c = probe.Column{Desc: o.desc, Labels: c.Labels[:0], Values: c.Values[:0], ReadAt: c.ReadAt[:0]}
	for _, e := range entries {
		name := r.values.name(e)
		index := name[len(m.Object.OID):]
		if labels, ok := r.row(m.layout, index); !ok {
			r.skipped.Add(name, "has an index that makes no sense")
		} else if !r.renderValue(m, o, labels, index, r.values.value(e)) {
			r.skipped.Add(name, "is not of the type that "+m.Name+" needs")
		}
		if len(c.ReadAt) < len(c.Values) && o.desc.Counter {
			c.ReadAt = append(c.ReadAt, e.readAt)
		}
		if r.gathered.samples+len(c.Values) > MaxValues || r.labelBytes > MaxBytes {
			return ErrTooMuch
		}
	}
	column := *c
	if !o.desc.Counter {
		column.ReadAt = nil
	}
	// A name of an enum may stand twice, and its label may take the place of an index.
	r.gathered.add(column, r.alike || m.form == asStateSet || m.form == asBits || m.form == asInfo && slices.Contains(m.layout.names, m.Name), r.skipped)
	clear(c.Labels)
	return nil
}

// row returns the labels of a row, which all of its columns share.
func (r *Renderer) row(l *layout, index codec.OID) ([]probe.Label, bool) {
	if labels, known := r.rows[rowKey{l, string(index)}]; known {
		return labels, true
	}
	labels, ok := r.labeller.labelsOf(l, index, r.values)
	r.labelBytes += len(r.labeller.arcs) // an index that claims to be long costs time, even if its label is dropped
	if !ok {
		return nil, false
	}
	hash := rowHash{layout: l}
	for _, label := range labels {
		hash.labels = 31*hash.labels + maphash.String(hashSeed, label.Value)
		r.labelBytes += len(label.Value)
	}
	_, seen := r.hashes[hash]
	r.alike = r.alike || seen
	r.rows[rowKey{l, string(index)}], r.hashes[hash] = labels, struct{}{}
	return labels, true
}

// renderValue returns false for a value of the wrong type. A text that holds
// no date or number is not wrong, since devices say "none" in that way.
func (r *Renderer) renderValue(m *Metric, o *output, labels []probe.Label, index codec.OID, v codec.Value) bool {
	var value float64
	var ok bool
	switch m.form {
	case asNumber, asInfo, asStateSet:
		return r.renderNumber(m, labels, v)
	case asBits:
		return r.renderBits(m, labels, v)
	case asExtract:
		if value, ok := extract(o.extracts, r.text(m, index, v)); ok {
			r.emit(labels, value)
		}
	case asText:
		value, ok = 1, true
		if !slices.Contains(m.layout.names, m.Name) {
			labels = withLabel(labels, m.Name, r.text(m, index, v))
		}
	case asDate:
		value, ok = date(v)
	case asPatternedDate:
		value, ok = patternedDate(v, m.DatePattern)
	case asNTPTime:
		value, ok = ntpTime(v)
	}
	if ok {
		r.emit(labels, m.scaled(value))
	}
	return ok || m.form != asNTPTime
}

func (r *Renderer) renderNumber(m *Metric, labels []probe.Label, v codec.Value) bool {
	value, ok := number(v, r.options.WrapCounters)
	switch {
	case !ok && !r.options.ZeroForText:
		return false
	case m.form == asNumber:
		r.emit(labels, m.scaled(value))
		return true
	}
	state := int64(value)
	r.emit(withLabel(labels, m.Name, m.Enum.name(state)), 1)
	if m.form == asInfo {
		return true
	}
	for _, other := range m.Enum.numbers {
		if other != state {
			r.emit(withLabel(labels, m.Name, m.Enum.name(other)), 0)
		}
	}
	return true
}

func (r *Renderer) renderBits(m *Metric, labels []probe.Label, v codec.Value) bool {
	if !isBytes(v) {
		return false
	}
	for _, bit := range m.Enum.numbers {
		r.emit(withLabel(labels, m.Name, m.Enum.name(bit)), probe.OneIf(hasBit(v.Data, bit)))
	}
	return true
}

func (r *Renderer) text(m *Metric, index codec.OID, v codec.Value) string {
	s, _ := r.values.variantOf(m.syntax, m.typeColumn, index)
	text := valueText(v, s)
	r.labelBytes += len(text)
	return text
}

func (r *Renderer) emit(labels []probe.Label, value float64) {
	r.column.Labels, r.column.Values = append(r.column.Labels, labels), append(r.column.Values, value)
}

func (m *Metric) scaled(value float64) float64 {
	if m.Scale != 0 {
		value = float64(value * m.Scale) // the conversion forbids a fused operation, which rounds differently
	}
	return value + m.Offset
}
