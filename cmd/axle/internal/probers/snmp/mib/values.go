package mib

import (
	"bytes"
	"math"
	"slices"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
)

// The most that one module may gather from a device. The first also bounds a poll's samples, and the second their labels.
const (
	MaxValues = 500_000
	MaxBytes  = 32 << 20
)

// ErrTooMuch is the error for a device that passes a bound.
var ErrTooMuch = probe.Failf(probe.Limit, "the device has more than %d values or %d MiB for one poll", MaxValues, MaxBytes>>20)

// Values are what a device has answered for one module, packed without pointers. The zero Values are empty.
type Values struct {
	data    []byte
	entries []entry
	first   int64     // when the first was read, in Unix milliseconds
	wanted  codec.OID // scratch space for find
}

// An entry places a name in Values.data, and the value that follows it there.
type entry struct {
	start              uint32
	readAfter          int32 // milliseconds since the first
	nameSize, dataSize uint16
	kind               codec.Type
}

// Reset empties v, and keeps its room.
func (v *Values) Reset() { v.data, v.entries = v.data[:0], v.entries[:0] }

// Len returns how many values were added.
func (v *Values) Len() int { return len(v.entries) }

// Fits reports whether Add can take a binding.
func Fits(b *codec.Binding) bool { return len(b.Name)+len(b.Data) <= math.MaxUint16 && b.Valid() }

// Add copies a binding that Fits, and that was read at a time in Unix milliseconds.
func (v *Values) Add(b *codec.Binding, readAt int64) error {
	if len(v.entries) == MaxValues || len(v.data) > MaxBytes {
		return ErrTooMuch
	}
	if len(v.entries) == 0 {
		v.first = readAt
	}
	v.entries = append(v.entries, entry{uint32(len(v.data)), int32(readAt - v.first), uint16(len(b.Name)), uint16(len(b.Data)), b.Type})
	v.data = append(append(v.data, b.Name...), b.Data...)
	return nil
}

func (v *Values) name(e entry) codec.OID { return v.data[e.start:][:e.nameSize] }

func (v *Values) value(e entry) codec.Value {
	return codec.Value{Type: e.kind, Data: v.data[e.start+uint32(e.nameSize):][:e.dataSize]}
}

func (v *Values) readAt(e entry) int64 { return v.first + int64(e.readAfter) }

// sort puts the values in the order of their names. Of an object that was read twice, it keeps the later value.
func (v *Values) sort() {
	compare := func(a, b entry) int { return codec.Compare(v.name(a), v.name(b)) }
	for i := 1; i < len(v.entries); i++ {
		if compare(v.entries[i-1], v.entries[i]) >= 0 {
			slices.Reverse(v.entries)
			slices.SortStableFunc(v.entries, compare)
			v.entries = slices.CompactFunc(v.entries, func(a, b entry) bool { return compare(a, b) == 0 })
			return
		}
	}
}

func (v *Values) search(name codec.OID) (place int, found bool) {
	return slices.BinarySearchFunc(v.entries, name, func(e entry, name codec.OID) int { return codec.Compare(v.name(e), name) })
}

// subtree returns the entries at and below root. Like find, it needs sorted values.
func (v *Values) subtree(root codec.OID) []entry {
	start, _ := v.search(root)
	end := start
	for end < len(v.entries) && bytes.HasPrefix(v.name(v.entries[end]), root) {
		end++
	}
	return v.entries[start:end]
}

func (v *Values) find(column, index codec.OID) (_ codec.Value, found bool) {
	v.wanted = append(append(v.wanted[:0], column...), index...)
	if i, found := v.search(v.wanted); found {
		return v.value(v.entries[i]), true
	}
	return codec.Value{}, false
}

// variantOf returns the syntax that a row's value in typeColumn chooses, if s varies.
func (v *Values) variantOf(s syntax, typeColumn, index codec.OID) (_ syntax, known bool) {
	if !s.varies() {
		return s, true
	}
	choice, _ := v.find(typeColumn, index)
	n, _ := number(choice, true)
	return s.variant(int64(n))
}
