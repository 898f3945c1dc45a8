package engine

import (
	"hash/maphash"
	"math/bits"
)

// An index finds a check's entries by their IDs. It is a hash table of their places,
// which at a million targets is a sixth of a map's size and holds no pointer.
type index struct {
	slots []slot // at most half are in use
}

// A slot is 0, or holds a place plus one. Above that are some bits of the ID's
// hash, so that a search seldom has to look at an entry that is not the one.
type slot uint32

const placeMask = 1<<24 - 1 // far more than discovery.MaxTargets

var indexSeed = maphash.MakeSeed()

func newIndex(entries int) index {
	return index{slots: make([]slot, 1<<bits.Len(uint(2*entries)))}
}

// search returns where the ID is, or else the empty slot where it belongs, and the bits of its hash that a slot holds.
func (x index) search(entries []Entry, id string) (at *slot, tag slot) {
	hash, mask := maphash.String(indexSeed, id), uint64(len(x.slots)-1)
	tag = slot(hash>>32) &^ placeMask
	for i := hash & mask; ; i = (i + 1) & mask {
		if s := x.slots[i]; s == 0 || s&^placeMask == tag && entries[s&placeMask-1].ID() == id {
			return &x.slots[i], tag
		}
	}
}

// addNext notes the ID of the entry that the caller is about to append. It returns false if an entry has that ID already.
func (x index) addNext(entries []Entry, id string) bool {
	at, tag := x.search(entries, id)
	if *at != 0 {
		return false
	}
	*at = tag | slot(len(entries)+1)
	return true
}

// find returns the place of the ID among the entries, or -1.
func (x index) find(entries []Entry, id string) int {
	if len(entries) == 0 {
		return -1
	}
	at, _ := x.search(entries, id)
	return int(*at&placeMask) - 1
}
