package wheel

import (
	"math"
	"time"
)

// A bucketTable files arena slots in buckets by deadline. Every bucket but the
// overdue one covers a stretch of time that begins after reached.
type bucketTable struct {
	chunks
	rings   []ring
	buckets []bucket
	tick    uint64        // of the finest ring
	reached time.Duration // a whole number of ticks, or the longest Duration
}

// overdue is the bucket for deadlines that the wheel had reached already.
const overdue = 0

// A bucket is an unordered set of slots, kept in a chain of chunks of which
// all but the last are full. Unlike a list threaded through the entries, it
// lets the processor fetch many entries at once.
type bucket struct {
	earliest time.Duration // no entry has an earlier deadline
	last     place         // vacant if the bucket is empty
	ring     uint32
	chunks   int // in its chain
}

// newBucketTable adds rings above the given levels until every Duration has a
// bucket. One step of the first such ring is a round of the top level.
//
// A ring has buckets for two rounds of its level. It thus covers all of the
// next step of the ring above, whose bucket can be emptied ahead of time.
func newBucketTable(levels []Level) bucketTable {
	c := bucketTable{tick: uint64(levels[0].Tick)}
	buckets := overdue + 1
	for i, horizon := 0, uint64(0); horizon != math.MaxUint64; i++ {
		tick, slots := horizon/2, roundSlots
		if i < len(levels) {
			tick, slots = uint64(levels[i].Tick), levels[i].Slots
		}
		c.rings = append(c.rings, newRing(tick, 2*slots, buckets))
		buckets += 2 * slots
		horizon = c.rings[i].horizon
	}
	c.buckets = make([]bucket, buckets)
	c.buckets[overdue].earliest = math.MinInt64
	for i, r := range c.rings {
		for step := range r.mask + 1 {
			c.buckets[r.bucket(step)].ring = uint32(i)
		}
	}
	return c
}

// provide makes enough chunks for n entries however they are spread: each
// bucket may have one that is not full, and so may the one being drained.
func (c *bucketTable) provide(n int) {
	c.ensure(n/chunkSize + min(n, len(c.buckets)) + 1)
}

// file puts slot in the finest bucket that covers deadline.
func (c *bucketTable) file(slot uint32, deadline time.Duration) place {
	if deadline <= c.reached {
		return c.push(overdue, slot)
	}
	t := uint64(deadline) + c.tick - 1 // so that the division rounds up to a finest tick
	i := 0
	for t >= c.rings[i].horizon {
		i++
	}
	r := &c.rings[i]
	step := t / r.tick
	index := r.bucket(step)
	b := &c.buckets[index]
	if b.last == vacant {
		r.occupy(step)
		b.earliest = deadline
	}
	b.earliest = min(b.earliest, deadline)
	return c.push(index, slot)
}

func (c *bucketTable) push(index, slot uint32) place {
	b := &c.buckets[index]
	p := b.last + 1
	if b.last == vacant || p%chunkSize == 0 {
		p = c.take(link{previous: b.last, bucket: index})
		b.chunks++
	}
	b.last = p
	*c.cell(p) = slot
	return p
}

// remove overwrites p with the last slot of its bucket, and returns that slot.
func (c *bucketTable) remove(p place) uint32 {
	index := c.link(p).bucket
	b := &c.buckets[index]
	moved := *c.cell(b.last)
	*c.cell(p) = moved
	if b.last%chunkSize != 0 {
		b.last--
		return moved
	}
	b.chunks--
	b.last = c.put(b.last)
	if b.last == vacant {
		c.detach(index)
	}
	return moved
}

// detach marks an occupied bucket empty, and returns the end of its chain.
func (c *bucketTable) detach(index uint32) place {
	b := &c.buckets[index]
	if index != overdue {
		c.rings[b.ring].vacate(index)
	}
	last := b.last
	b.last, b.chunks = vacant, 0
	return last
}

func (c *bucketTable) bucketOf(p place) *bucket { return &c.buckets[c.link(p).bucket] }

// nextStart returns the time at which the first occupied bucket begins, or
// limit if that is sooner.
func (c *bucketTable) nextStart(limit uint64) uint64 {
	for i := range c.rings {
		if r := &c.rings[i]; r.used > 0 {
			limit = min(limit, r.first()*r.tick)
		}
	}
	return limit
}

// earliest returns a time that no deadline in the rings precedes.
func (c *bucketTable) earliest() time.Duration {
	t := time.Duration(math.MaxInt64)
	for i := range c.rings {
		if r := &c.rings[i]; r.used > 0 {
			t = min(t, c.buckets[r.bucket(r.first())].earliest)
		}
	}
	return t
}

// turnTo moves the table on to t, which must not pass the start of an
// occupied bucket. It returns the rings that came to a new step, whose current
// buckets the caller must drain.
func (c *bucketTable) turnTo(t uint64) []ring {
	c.reached = saturate(t)
	for i := range c.rings {
		r := &c.rings[i]
		step := t / r.tick
		if step == r.current {
			return c.rings[:i]
		}
		r.turnTo(step)
	}
	return c.rings
}

// roundUp returns the first whole tick at or after d, which is not negative.
func (c *bucketTable) roundUp(d time.Duration) uint64 {
	t := uint64(d) + c.tick - 1
	return t - t%c.tick
}

func saturate(t uint64) time.Duration { return time.Duration(min(t, math.MaxInt64)) }
