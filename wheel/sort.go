package wheel

import (
	"cmp"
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
	radixSort(keys, 0)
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

// radixSort sorts keys that agree in their first known bits. It deals them in
// place into piles by the bits that follow, which spares most of a comparison
// sort's mispredicted branches, and then sorts each pile.
func radixSort(keys []sortKey, known int) {
	if len(keys) < 32 || known >= 32 || keys[0] > keys[len(keys)-1] && isDescending(keys) {
		slices.Sort(keys)
		return
	}
	width := min(bits.Len(uint(len(keys)))-1, 8)
	pile := func(k sortKey) uint8 { return uint8(k << known >> (64 - width)) }
	var next, end [256]uint32
	for _, k := range keys {
		end[pile(k)]++
	}
	for p := 1; p < 1<<width; p++ {
		next[p] = end[p-1]
		end[p] += end[p-1]
	}
	start := uint32(0)
	for p := range 1 << width {
		for i := next[p]; i < end[p]; i = next[p] {
			to := pile(keys[i])
			keys[i], keys[next[to]] = keys[next[to]], keys[i]
			next[to]++
		}
		if end[p]-start > 1 {
			radixSort(keys[start:end[p]], known+width)
		}
		start = end[p]
	}
}

// isDescending spots a common order that slices.Sort turns round in one pass.
func isDescending(keys []sortKey) bool {
	return slices.IsSortedFunc(keys, func(a, b sortKey) int { return cmp.Compare(b, a) })
}
