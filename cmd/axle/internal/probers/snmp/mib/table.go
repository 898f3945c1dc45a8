package mib

import (
	"bytes"
	"slices"
	"sync"

	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
)

// A table has the Values of a module unpacked and sorted, for looking them up. It is needed only while they are rendered.
type table struct {
	data    []byte
	entries []entry
	wanted  codec.OID // scratch space for find
}

// An entry places a name in table.data, and the value that follows it there.
type entry struct {
	readAt             int64
	start              uint32
	nameSize, dataSize uint16
	kind               codec.Type
}

var tables = sync.Pool{New: func() any { return new(table) }}

func newTable(values *Values) *table {
	t, _ := tables.Get().(*table)
	t.data, t.entries = slices.Grow(t.data[:0], values.size), slices.Grow(t.entries[:0], values.count)
	for b, readAt := range values.all {
		t.entries = append(t.entries, entry{readAt, uint32(len(t.data)), uint16(len(b.Name)), uint16(len(b.Data)), b.Type})
		t.data = append(append(t.data, b.Name...), b.Data...)
	}
	t.sort()
	return t
}

func (t *table) release() { tables.Put(t) }

func (t *table) name(e entry) codec.OID { return t.data[e.start:][:e.nameSize] }

func (t *table) value(e entry) codec.Value {
	return codec.Value{Type: e.kind, Data: t.data[e.start+uint32(e.nameSize):][:e.dataSize]}
}

// sort puts the values in the order of their names. Of an object that was read twice, it keeps the later value.
func (t *table) sort() {
	compare := func(a, b entry) int { return codec.Compare(t.name(a), t.name(b)) }
	for i := 1; i < len(t.entries); i++ {
		if compare(t.entries[i-1], t.entries[i]) >= 0 {
			slices.Reverse(t.entries)
			slices.SortStableFunc(t.entries, compare)
			t.entries = slices.CompactFunc(t.entries, func(a, b entry) bool { return compare(a, b) == 0 })
			return
		}
	}
}

func (t *table) search(name codec.OID) (place int, found bool) {
	return slices.BinarySearchFunc(t.entries, name, func(e entry, name codec.OID) int { return codec.Compare(t.name(e), name) })
}

// subtree returns the entries at and below root.
func (t *table) subtree(root codec.OID) []entry {
	start, _ := t.search(root)
	end := start
	for end < len(t.entries) && bytes.HasPrefix(t.name(t.entries[end]), root) {
		end++
	}
	return t.entries[start:end]
}

func (t *table) find(column, index codec.OID) (_ codec.Value, found bool) {
	t.wanted = append(append(t.wanted[:0], column...), index...)
	if i, found := t.search(t.wanted); found {
		return t.value(t.entries[i]), true
	}
	return codec.Value{}, false
}

// variantOf returns the syntax that a row's value in typeColumn chooses, if s varies.
func (t *table) variantOf(s syntax, typeColumn, index codec.OID) (_ syntax, known bool) {
	if !s.varies() {
		return s, true
	}
	choice, _ := t.find(typeColumn, index)
	n, _ := number(choice, true)
	return s.variant(int64(n))
}
