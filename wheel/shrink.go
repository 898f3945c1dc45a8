package wheel

import (
	"slices"
)

// Shrink gives back the memory of entries that have gone, except where they lay
// among others that remain. IDs and order are unaffected. Its cost is in proportion
// to the memory held, and inside the body of Expire it does nothing. Call it on
// the wheel's goroutine.
func (w *Wheel[T]) Shrink() {
	if w.expiring {
		return
	}
	w.dropSpare()
	w.dropVacantPages()
	w.batch, w.yielded = append([]sortKey(nil), w.batch[w.yielded:]...), 0
	w.refileAll()
}

// A gap is a page that was dropped.
type gap struct {
	page       int
	generation uint32 // no ID of the page has had this one, or a later
}

// dropVacantPages puts one shared page, in which no ID is ever found, in the place of
// each that is not in use.
func (a *arena[T]) dropVacantPages() {
	a.vacancies.spill()
	for i, page := range a.pages {
		groups := a.vacancies.ofPage(i)
		if slices.ContainsFunc(groups, func(g group) bool { return g.vacant != allVacant }) {
			continue
		}
		dropped := gap{page: i}
		for j := range page {
			dropped.generation = max(dropped.generation, page[j].generation)
		}
		if a.blank == nil {
			a.blank = new([pageSize]entry[T])
		}
		a.pages[i], a.gaps = a.blank, append(a.gaps, dropped)
		clear(groups)
	}
	a.vacancies.relink()
}

// relink chains the groups that have a vacancy, lowest first.
func (f *freeList) relink() {
	f.head = 0
	for i, g := range slices.Backward(f.groups) {
		if g.vacant != 0 {
			f.groups[i].next, f.head = f.head, uint32(i+1)
		}
	}
}

// refileAll moves the buckets to a new pool of chunks, of the size that is needed now.
func (w *Wheel[T]) refileAll() {
	for i := range w.buckets {
		if w.buckets[i].last != vacant {
			w.detach(uint32(i))
		}
	}
	w.chunks = chunks{}
	w.provide(w.capacity())
	for i, page := range w.pages {
		if page == w.blank {
			continue
		}
		for j := range page {
			if e := &page[j]; e.place.filed() {
				e.place = w.file(uint32(i*pageSize+j), e.deadline)
			}
		}
	}
}
