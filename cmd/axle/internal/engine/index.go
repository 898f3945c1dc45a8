package engine

import (
	"hash/maphash"
	"math/bits"
)

// An index finds a check's entries by their IDs. It is a hash table of their places,
// which at a million targets is a sixth of a map's size and holds no pointer.
type index struct {
	slots []int32 // a place plus one, or 0; at most half are in use
}

var indexSeed = maphash.MakeSeed()

func newIndex(entries int) index {
	return index{slots: make([]int32, 1<<bits.Len(uint(2*entries)))}
}

// slot returns where the ID is, or else the empty slot where it belongs.
func (x index) slot(entries []Entry, id string) *int32 {
	mask := uint64(len(x.slots) - 1)
	for i := maphash.String(indexSeed, id) & mask; ; i = (i + 1) & mask {
		if s := &x.slots[i]; *s == 0 || entries[*s-1].ID() == id {
			return s
		}
	}
}

// find returns the place of the ID among the entries, or -1.
func (x index) find(entries []Entry, id string) int {
	if len(entries) == 0 {
		return -1
	}
	return int(*x.slot(entries, id)) - 1
}
