package mib

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// A Lookup gives a row a label from another column. One without Keys takes the label away.
type Lookup struct {
	Keys   []string `yaml:"labels"`
	Label  string   `yaml:"labelname"`
	Object Object   `yaml:"oid"`
	Type   string   `yaml:"type"`

	syntax syntax
}

// Verify implements setting.Verifier.
func (l *Lookup) Verify(b setting.Block) {
	b.Require("a lookup", "labelname")
	l.syntax = syntaxNamed(b, l.Type)
}

// A layout says how a row gets its labels. The columns of a table share one, so each
// row is labelled once. Each name that it mentions has a slot, in which labelling works.
type layout struct {
	indexes []indexStep
	lookups []lookupStep
	slots   int

	names []string // of the labels that are left in the end, sorted
	from  []int    // the slot of each
}

type indexStep struct {
	Index
	slot int
}

type lookupStep struct {
	syntax             syntax
	column, typeColumn codec.OID
	keys               []int
	slot               int
}

func sharedLayout(known map[string]*layout, indexes []Index, lookups []Lookup) *layout {
	key := fmt.Sprintf("%#v%#v", indexes, lookups)
	if known[key] == nil {
		known[key] = newLayout(indexes, lookups)
	}
	return known[key]
}

func newLayout(indexes []Index, lookups []Lookup) *layout {
	l, slots, left := new(layout), map[string]int{}, map[string]int{}
	slotOf := func(name string) int {
		if _, ok := slots[name]; !ok {
			slots[name] = len(slots)
		}
		return slots[name]
	}
	for _, x := range indexes {
		l.indexes = append(l.indexes, indexStep{x, slotOf(x.Label)})
		left[escapeLabel(x.Label)] = slotOf(x.Label)
	}
	for _, lookup := range lookups {
		if len(lookup.Keys) == 0 {
			delete(left, escapeLabel(lookup.Label))
			continue
		}
		step := lookupStep{syntax: lookup.syntax, column: lookup.Object.OID, typeColumn: columnBefore(lookup.Object.OID), slot: slotOf(lookup.Label)}
		for _, key := range lookup.Keys {
			step.keys = append(step.keys, slotOf(key))
		}
		l.lookups = append(l.lookups, step)
		left[escapeLabel(lookup.Label)] = step.slot
	}
	l.slots, l.names = len(slots), slices.Sorted(maps.Keys(left))
	for _, name := range l.names {
		l.from = append(l.from, left[name])
	}
	return l
}

// A labeller works out the labels of rows. It is scratch space, so the zero labeller is ready.
type labeller struct {
	slots []slot
	arcs  []uint32
	index codec.OID
}

type slot struct {
	text string
	key  codec.OID // what stands for the label in a lookup's index; empty if nothing can
}

// labelsOf returns false for an index that makes no sense.
func (w *labeller) labelsOf(l *layout, index codec.OID, values *table) ([]probe.Label, bool) {
	w.slots = slices.Grow(w.slots[:0], l.slots)[:l.slots]
	for i := range w.slots {
		w.slots[i] = slot{key: w.slots[i].key[:0]}
	}
	r := indexReader{arcs: index.AppendArcs(w.arcs[:0])}
	for i := range l.indexes {
		step, start := &l.indexes[i], r.used
		s := &w.slots[step.slot]
		s.text = r.read(&step.Index)
		s.key = s.key[:0].Append(r.arcs[start:r.used]...)
	}
	w.arcs = r.arcs
	for i := range l.lookups {
		w.lookUp(&l.lookups[i], values)
	}
	labels := make([]probe.Label, len(l.names))
	for i, name := range l.names {
		labels[i] = probe.Label{Name: name, Value: w.slots[l.from[i]].text}
	}
	return labels, !r.tooLong
}

// lookUp leaves the label empty if the device has no such value.
func (w *labeller) lookUp(step *lookupStep, values *table) {
	s := &w.slots[step.slot]
	s.text, w.index = "", w.index[:0]
	for _, key := range step.keys {
		if len(w.slots[key].key) == 0 {
			return
		}
		w.index = append(w.index, w.slots[key].key...)
	}
	v, found := values.find(step.column, w.index)
	if !found {
		return
	}
	syntax := step.syntax
	if variant, known := values.variantOf(syntax, step.typeColumn, w.index); known {
		syntax = variant
	}
	s.text, s.key = valueText(v, syntax), s.key[:0]
	if n := v.Int(); n >= 0 && n <= math.MaxUint32 {
		s.key = s.key.Append(uint32(n))
	}
}

// withLabel returns a copy of labels in which name has this value.
func withLabel(labels []probe.Label, name, value string) []probe.Label {
	i := 0
	for i < len(labels) && labels[i].Name < name {
		i++
	}
	rest := labels[i:]
	if len(rest) > 0 && rest[0].Name == name {
		rest = rest[1:]
	}
	with := append(make([]probe.Label, 0, i+1+len(rest)), labels[:i]...)
	return append(append(with, probe.Label{Name: name, Value: value}), rest...)
}
