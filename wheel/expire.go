package wheel

import (
	"iter"
	"math"
	"time"
)

// Next returns the time by which to call Expire, or false if the wheel has no
// entries. If some are due already, it is a time that Expire has been given, or
// one before that (zero, at first).
//
// It is the first deadline rounded up to the finest tick, however distant, but
// may be sooner where entries were moved or cancelled, or where thousands lie
// close together: Expire then yields nothing, and Next moves on. Its cost does
// not depend on the number of entries or on how far off they are. Call it on
// the wheel's goroutine.
func (w *Wheel[T]) Next() (time.Duration, bool) {
	if w.length == 0 {
		return 0, false
	}
	w.dropSpare()
	if w.expiring || w.yielded < len(w.batch) || w.buckets[overdue].last != vacant {
		return w.reached, true
	}
	return saturate(min(w.roundUp(w.earliest()), w.nextThinning())), true
}

// Expire yields the entries whose deadline, rounded up to the finest tick, is
// not after now, so never one before its deadline. The longest Duration yields
// them all. They come in deadline order, and equal deadlines in the order they
// were added or last moved. The cost is that of the entries that are due, not
// of the time that has passed. A crowd of distant entries is brought nearer a
// few thousand at a time, so a caller who keeps to Next meets no long pause.
//
// An entry is still in the wheel while it is yielded. If the body of the loop
// moves it, it lives on; otherwise it is removed when the body ends, even by a
// break or a panic. The body may add, move or cancel anything, and what it adds
// or moves is not yielded in the same pass. After a break the rest is still
// due. Ranging over Expire inside that body panics. Call it on the wheel's
// goroutine.
func (w *Wheel[T]) Expire(now time.Duration) iter.Seq2[ID, T] {
	return func(yield func(ID, T) bool) { w.expire(now, yield) }
}

func (w *Wheel[T]) expire(now time.Duration, yield func(ID, T) bool) {
	if w.expiring {
		panic("wheel: Expire inside the body of Expire")
	}
	if w.isQuiet(now) {
		return
	}
	w.expiring = true
	defer w.endPass()

	limit, newest := w.roundDown(now), w.armed
	w.batchOverdue()
	for w.yieldBatch(limit, yield) && w.reached < limit {
		w.advance(w.nextStart(w.roundUp(limit)), newest)
		if w.reached == limit {
			w.thin()
		}
	}
}

// isQuiet reports that nothing is overdue and no tick has passed. A busy loop asks
// many times in one tick.
func (w *Wheel[T]) isQuiet(now time.Duration) bool {
	return uint64(now-w.reached) < w.tick && now != math.MaxInt64 && len(w.batch) == 0 && w.buckets[overdue].last == vacant
}

// roundDown returns the last deadline that is due at now.
func (w *Wheel[T]) roundDown(now time.Duration) time.Duration {
	tick := time.Duration(w.tick)
	switch rest := now % tick; {
	case now == math.MaxInt64:
		return now
	case rest >= 0:
		return now - rest
	case now-rest < math.MinInt64+tick:
		return math.MinInt64
	default:
		return now - rest - tick
	}
}

// yieldBatch reports whether it came to the end of the batch.
func (w *Wheel[T]) yieldBatch(limit time.Duration, yield func(ID, T) bool) bool {
	for w.yielded < len(w.batch) {
		slot := w.batch[w.yielded].slot()
		e := w.at(slot)
		if e.place != batched { // moved or cancelled while it waited
			w.yielded++
			continue
		}
		if e.deadline > limit { // the caller's time has gone back
			return false
		}
		w.yielded++
		more := yield(makeID(e.generation, slot), e.value)
		w.finish(slot, e)
		if !more {
			return false
		}
	}
	w.batch, w.yielded = w.batch[:0], 0
	return true
}

// finish removes an entry that was yielded, unless the body has seen to it.
func (w *Wheel[T]) finish(slot uint32, e *entry[T]) {
	if e.place == batched {
		w.length--
		e.forget()
		w.release(slot, e)
	}
}

// endPass finishes the entry whose body panicked, if one did.
func (w *Wheel[T]) endPass() {
	w.expiring = false
	if w.yielded > 0 {
		slot := w.batch[w.yielded-1].slot()
		w.finish(slot, w.at(slot))
	}
}

// batchOverdue merges the overdue entries with what an earlier pass left.
func (w *Wheel[T]) batchOverdue() {
	w.dropSpare()
	if w.buckets[overdue].last == vacant {
		return
	}
	left := w.batch[w.yielded:]
	w.batch, w.yielded = w.batch[:0], 0
	for _, k := range left {
		if w.at(k.slot()).place == batched {
			w.batch = append(w.batch, k)
		}
	}
	w.drain(overdue, w.armed)
	w.sort(w.batch)
}

// advance moves the wheel on to t and fills the batch with what falls due.
func (w *Wheel[T]) advance(t, newest uint64) {
	w.dropSpare()
	turned := w.turnTo(t)
	for i := range turned {
		r := &turned[i]
		if r.used == 0 {
			continue // Its bucket is seldom in the cache.
		}
		if b := r.bucket(r.current); w.buckets[b].last != vacant {
			w.drain(b, newest)
		}
	}
	w.sort(w.batch)
}

// drain empties a bucket.
func (w *Wheel[T]) drain(bucket uint32, newest uint64) {
	for last := w.detach(bucket); last != vacant; {
		last = w.drainSome(last, newest)
	}
}

// drainSome takes some entries from the end of a chain, and returns its new end.
// Entries that are due, and were armed no later than newest, join the batch; the
// rest are filed again, nearer their deadlines.
func (w *Wheel[T]) drainSome(last place, newest uint64) place {
	slots, last := w.unload(w.draining.slots[:0], last)
	deadlines := w.draining.deadlines[:len(slots)]
	for i, slot := range slots { // a loop of its own, so that its cache misses overlap
		deadlines[i] = w.at(slot).deadline
	}
	for i, slot := range slots {
		e := w.at(slot)
		if deadlines[i] <= w.reached && e.order <= newest {
			e.place = batched
			w.batch = append(w.batch, sortKey(slot))
		} else {
			e.place = w.file(slot, deadlines[i])
		}
	}
	return last
}

const drainChunks = 8

// A drainBuffer holds the entries that drain works on at one time.
type drainBuffer struct {
	slots     [drainChunks * chunkSize]uint32
	deadlines [drainChunks * chunkSize]time.Duration
}
