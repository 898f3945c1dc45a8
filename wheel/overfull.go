package wheel

import "math"

// overfullChunks is the most of one coarse bucket that a pass should have to file
// again. A bucket that holds more is thinned in the step before its own.
const overfullChunks = 8192 / chunkSize

func (b *bucket) overfull() bool { return b.chunks > overfullChunks }

// nextThinning returns the first tick at which thin has work, if that comes
// before the first bucket of its ring is over, or else a later time.
func (c *bucketTable) nextThinning() uint64 {
	t := uint64(math.MaxUint64)
	for i := 1; i < len(c.rings); i++ {
		r := &c.rings[i]
		if r.used == 0 {
			continue
		}
		switch first := r.first(); {
		case c.buckets[r.bucket(first)].overfull():
			t = min(t, (first-1)*r.tick)
		case c.buckets[r.bucket(first+1)].overfull():
			t = min(t, first*r.tick)
		}
	}
	return max(t, uint64(c.reached)+c.tick)
}

// thin files part of each overfull bucket that is next in its ring. None of that
// is due, and none comes back, since the finer rings cover the bucket's step.
func (w *Wheel[T]) thin() {
	for i := 1; i < len(w.rings); i++ {
		r := &w.rings[i]
		if r.used == 0 {
			continue
		}
		b := &w.buckets[r.bucket(r.current+1)]
		for n := 0; n < overfullChunks && b.overfull(); n += drainChunks {
			b.last = w.drainSome(b.last, w.armed)
			b.chunks -= drainChunks
		}
	}
}
