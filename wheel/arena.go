package wheel

import (
	"math/bits"
	"time"
)

// With an 8-byte value a page is 32 KiB, which the allocator serves without a
// header or rounding, so no entry straddles two cache lines.
const (
	pageSize = 1024
	maxPages = 1 << 21
)

type entry[T any] struct {
	value      T
	deadline   time.Duration
	order      uint64 // when it was armed
	generation uint32
	place      place
}

// forget drops the value and makes the entry's ID stale.
func (e *entry[T]) forget() {
	var zero T
	e.value = zero
	e.generation++
}

// retired reports whether the slot's generations are used up.
func (e *entry[T]) retired() bool { return e.generation == 0 }

// An arena holds the entries. It grows by pages, so that growing copies
// nothing and leaves little unused.
type arena[T any] struct {
	pages     []*[pageSize]entry[T]
	vacancies freeList
	gaps      []gap
	blank     *[pageSize]entry[T] // stands in each gap
}

func (a *arena[T]) at(slot uint32) *entry[T] {
	return &a.pages[slot/pageSize][slot%pageSize]
}

func (a *arena[T]) capacity() int { return (len(a.pages) - len(a.gaps)) * pageSize }

// grow adds a page, in a gap if there is one.
func (a *arena[T]) grow() {
	at := gap{page: len(a.pages), generation: 1}
	switch last := len(a.gaps) - 1; {
	case last >= 0:
		at, a.gaps = a.gaps[last], a.gaps[:last]
	case len(a.pages) == maxPages:
		panic("wheel: too many entries")
	default:
		a.pages = append(a.pages, nil)
		a.vacancies.groups = append(a.vacancies.groups, make([]group, groupsPerPage)...)
	}
	page := new([pageSize]entry[T])
	for i := range page {
		page[i].generation = at.generation
	}
	a.pages[at.page] = page
	a.vacancies.putPage(at.page)
}

// A freeList holds the vacant slots. It links groups of neighbours rather than
// single slots: a burst of adds then walks through memory in order, whatever
// order the slots were vacated in.
type freeList struct {
	groups []group
	head   uint32 // 1 + the index of a group with a vacancy, or 0

	// The slots vacated last are used first, while they are in the cache. The
	// surplus goes to the groups all at once, so that its cache misses overlap.
	recent [64]uint32
	held   int
}

const (
	groupSize     = 64
	groupsPerPage = pageSize / groupSize
	allVacant     = 1<<groupSize - 1
)

type group struct {
	vacant uint64 // a bit for each slot
	next   uint32 // as freeList.head
}

func (f *freeList) empty() bool { return f.held == 0 && f.head == 0 }

func (f *freeList) ofPage(page int) []group { return f.groups[page*groupsPerPage:][:groupsPerPage] }

// putPage adds every slot of a new page.
func (f *freeList) putPage(page int) {
	for i := (page+1)*groupsPerPage - 1; i >= page*groupsPerPage; i-- {
		f.groups[i] = group{vacant: allVacant, next: f.head}
		f.head = uint32(i + 1)
	}
}

func (f *freeList) take() uint32 {
	if f.held > 0 {
		f.held--
		return f.recent[f.held]
	}
	g := &f.groups[f.head-1]
	slot := (f.head-1)*groupSize + uint32(bits.TrailingZeros64(g.vacant))
	g.vacant &= g.vacant - 1
	if g.vacant == 0 {
		f.head = g.next
	}
	return slot
}

func (f *freeList) put(slot uint32) {
	if f.held == len(f.recent) {
		f.spill()
	}
	f.recent[f.held] = slot
	f.held++
}

func (f *freeList) spill() {
	for _, slot := range f.recent[:f.held] {
		g := &f.groups[slot/groupSize]
		if g.vacant == 0 {
			g.next, f.head = f.head, slot/groupSize+1
		}
		g.vacant |= 1 << (slot % groupSize)
	}
	f.held = 0
}
