package wheel

import "time"

// An ID names an entry of one wheel. It holds a generation in its upper 32
// bits and a slot in the lower. No ID is issued twice, and 0 is never issued,
// so every method refuses one that is stale or made up.
type ID uint64

func makeID(generation, slot uint32) ID { return ID(generation)<<32 | ID(slot) }

func (id ID) slot() uint32       { return uint32(id) }
func (id ID) generation() uint32 { return uint32(id >> 32) }

// A Wheel holds values of type T until their deadlines. Make one with [New].
// Its methods are for one goroutine at a time.
//
// Add, Move and Cancel take constant time, and allocate only when the wheel
// comes to hold more entries than it has since the last [Wheel.Shrink], or ever.
// A deadline may be any Duration:
// one in the past is due at once, and the longest means practically never.
type Wheel[T any] struct {
	arena[T]
	bucketTable

	length int
	armed  uint64 // counts Add, Insert and Move, to order equal deadlines

	// spare is the next ID of the slot that was cancelled last, or 0. That slot
	// is left in its bucket, because the Add that so often follows a Cancel can
	// then take it over as cheaply as a Move.
	spare ID

	batch    []sortKey // entries that are due, in order
	yielded  int       // how much of batch has been dealt with
	expiring bool
	draining drainBuffer
}

// New returns an empty wheel with the given levels, finest first. With none,
// it has 1ms ticks and levels of 64 slots that reach past a year. An error
// names the level and the rule of [Level] that it breaks.
//
// Deadlines beyond the top level wait out whole rounds of it, at no cost for
// each round. Any goroutine may call it, and then owns the wheel.
func New[T any](levels ...Level) (*Wheel[T], error) {
	if len(levels) == 0 {
		levels = defaultLevels()
	}
	if err := validate(levels); err != nil {
		return nil, err
	}
	return &Wheel[T]{bucketTable: newBucketTable(levels)}, nil
}

// Cap returns the number of entries that the wheel has memory for. Call it on the
// wheel's goroutine.
func (w *Wheel[T]) Cap() int { return w.capacity() }

// Len returns the number of entries. An ID that is only reserved is not one.
// Call it on the wheel's goroutine.
func (w *Wheel[T]) Len() int { return w.length }

// Add inserts v with the given deadline and returns its ID. Call it on the
// wheel's goroutine.
func (w *Wheel[T]) Add(deadline time.Duration, v T) ID {
	id := w.spare
	if id == 0 {
		id = w.Reserve()
	}
	w.spare = 0
	w.length++
	e := w.at(id.slot())
	e.value = v
	if !w.rearm(e, deadline) {
		w.refile(id.slot(), e)
	}
	return id
}

// Reserve returns an ID for a value that does not exist yet, such as one that
// must know its own ID. Pass it to Insert, or to Cancel to give it up. Call it
// on the wheel's goroutine.
func (w *Wheel[T]) Reserve() ID {
	if w.vacancies.empty() {
		w.grow()
		w.provide(w.capacity())
	}
	slot := w.vacancies.take()
	e := w.at(slot)
	e.place = reserved
	return makeID(e.generation, slot)
}

// Insert is Add under an ID from Reserve. It reports false, and changes
// nothing, if id is not reserved or has been inserted already. Call it on the
// wheel's goroutine.
func (w *Wheel[T]) Insert(id ID, deadline time.Duration, v T) bool {
	e := w.find(id)
	if e == nil || e.place != reserved {
		return false
	}
	w.length++
	e.value = v
	w.rearm(e, deadline)
	w.refile(id.slot(), e)
	return true
}

// Move gives an entry a new deadline, earlier or later, and reports whether id
// named an entry. Among equal deadlines it counts as added anew. Call it on the
// wheel's goroutine.
func (w *Wheel[T]) Move(id ID, deadline time.Duration) bool {
	e := w.find(id)
	if e == nil || e.place == reserved {
		return false
	}
	if !w.rearm(e, deadline) {
		w.refile(id.slot(), e)
	}
	return true
}

// Cancel removes an entry and returns its value, to which the wheel keeps no
// reference. It also gives up an ID that is only reserved. For any other ID it
// reports false. Call it on the wheel's goroutine.
func (w *Wheel[T]) Cancel(id ID) (T, bool) {
	var zero T
	e := w.find(id)
	if e == nil {
		return zero, false
	}
	v := e.value
	if e.place != reserved {
		w.length--
	}
	e.forget()
	if !e.place.filed() || e.retired() {
		w.release(id.slot(), e)
		return v, true
	}
	w.dropSpare()
	w.spare = makeID(e.generation, id.slot())
	return v, true
}

// Deadline returns an entry's deadline exactly as it was given, and reports
// whether id named an entry. The one that Expire is yielding still is one. Call
// it on the wheel's goroutine.
func (w *Wheel[T]) Deadline(id ID) (time.Duration, bool) {
	e := w.find(id)
	if e == nil || e.place == reserved {
		return 0, false
	}
	return e.deadline, true
}

// Value returns the address of the value of an entry, or nil if id names
// none. It is good until the entry is removed. A reserved ID has a value too,
// at first the zero T, which Insert overwrites. Call it on the wheel's
// goroutine.
func (w *Wheel[T]) Value(id ID) *T {
	e := w.find(id)
	if e == nil {
		return nil
	}
	return &e.value
}

// find returns the inserted or reserved entry that id names, or nil.
func (w *Wheel[T]) find(id ID) *entry[T] {
	page := uint(id.slot() / pageSize)
	if page >= uint(len(w.pages)) || id == w.spare {
		return nil
	}
	e := &w.pages[page][id.slot()%pageSize]
	if e.generation != id.generation() || e.place == vacant {
		return nil
	}
	return e
}

// rearm sets e's deadline and reports whether e may stay where it is. An entry
// that moves later does stay, and is filed again when its bucket comes up.
func (w *Wheel[T]) rearm(e *entry[T], deadline time.Duration) bool {
	later := deadline >= e.deadline
	w.armed++
	e.deadline, e.order = deadline, w.armed
	return later && e.place.filed()
}

// refile sees to it that e is in a bucket that comes up by its deadline.
func (w *Wheel[T]) refile(slot uint32, e *entry[T]) {
	if e.place.filed() {
		if e.deadline >= w.bucketOf(e.place).earliest {
			return
		}
		w.unfile(e)
	}
	e.place = w.file(slot, e.deadline)
}

// unfile takes e out of its bucket, whose last entry fills the gap.
func (w *Wheel[T]) unfile(e *entry[T]) {
	w.at(w.remove(e.place)).place = e.place
}

// release vacates the slot of an entry that has been forgotten.
func (w *Wheel[T]) release(slot uint32, e *entry[T]) {
	if e.place.filed() {
		w.unfile(e)
	}
	e.place = vacant
	if !e.retired() {
		w.vacancies.put(slot)
	}
}

func (w *Wheel[T]) dropSpare() {
	if w.spare != 0 {
		w.release(w.spare.slot(), w.at(w.spare.slot()))
		w.spare = 0
	}
}
