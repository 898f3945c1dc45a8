package wheel

import (
	"math"
	"math/bits"
	"slices"
)

// A sortKey holds a rank in its upper 32 bits and an arena slot in the lower,
// so that sorting compares plain integers and needs 8 bytes for an entry.
type sortKey uint64

func (k sortKey) slot() uint32 { return uint32(k) }
func (k sortKey) rank() uint32 { return uint32(k >> 32) }

// sort orders keys by deadline, then by when they were armed. A rank holds
// only the leading bits of that order, so each run of ties is sorted again.
func (w *Wheel[T]) sort(keys []sortKey) {
	if len(keys) < 2 {
		return
	}
	w.rank(keys)
	slices.Sort(keys)
	for start, i := 0, 1; i <= len(keys); i++ {
		if i < len(keys) && keys[i].rank() == keys[start].rank() {
			continue
		}
		if i-start > 1 {
			w.sort(keys[start:i])
		}
		start = i
	}
}

// rank spreads keys over the range of ranks by deadline or, if they all have
// the same one, by when they were armed.
func (w *Wheel[T]) rank(keys []sortKey) {
	first, last := int64(math.MaxInt64), int64(math.MinInt64)
	oldest, newest := uint64(math.MaxUint64), uint64(0)
	for _, k := range keys {
		e := w.at(k.slot())
		first, last = min(first, int64(e.deadline)), max(last, int64(e.deadline))
		oldest, newest = min(oldest, e.order), max(newest, e.order)
	}
	byOrder := first == last
	shift := bits.LeadingZeros64(uint64(last - first))
	if byOrder {
		shift = bits.LeadingZeros64(newest - oldest)
	}
	for i, k := range keys {
		e := w.at(k.slot())
		offset := uint64(int64(e.deadline) - first)
		if byOrder {
			offset = e.order - oldest
		}
		keys[i] = sortKey(offset<<shift)&^math.MaxUint32 | sortKey(k.slot())
	}
}
