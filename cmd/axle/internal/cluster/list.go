package cluster

import (
	"iter"
	"math/bits"
	"slices"
	"time"
)

const (
	// A bucket has up to twice these, unless the list is too long or too short for that.
	targetsPerBucket, changesPerBucket = 64, 8
	fewestTargetsPerBucket             = 16

	// mostExplained is how many changes in a bucket may explain a difference. With
	// many more, some of them would add up to any difference at all.
	mostExplained = 32

	mostChanges = mostBuckets * mostExplained
)

// A targetList is a check's targets and their recent changes, in the form in which members compare them.
//
// Members read their sources at different times, so lists that change are never equal. Each member therefore publishes
// the sums of its list as it was a refresh ago, when the others have seen as much. Another member accepts a bucket if its own recent
// changes add up to the difference. So churn costs nothing, and yet it cannot hide even one target that a member lacks for good.
type targetList struct {
	lag    time.Duration // until a change is published
	memory time.Duration // for which a change may explain a difference

	items     []uint64 // sorted; nil before the first list
	changes   map[uint64]change
	published sums
	present   map[int]sums // of the items, by the number of buckets
	dueAt     time.Time    // when a change is next published or forgotten; zero without changes
}

// A change is an item's latest coming or going.
type change struct {
	at        time.Time
	listed    bool
	keptUntil time.Time // it is published until then, although it has gone
}

func newTargetList(refresh time.Duration) targetList {
	// The other member may see a change a refresh later, publishes it after the lag and at its next review, and etcd takes a moment.
	lag := refresh + ReviewPeriod/2
	return targetList{lag: lag, memory: refresh + lag + ReviewPeriod + ReviewPeriod/2, present: map[int]sums{}}
}

// itemsOf gives each target a number that is in the bucket of its address.
func itemsOf(targets iter.Seq2[string, string]) []uint64 {
	items := []uint64{}
	for address, rest := range targets {
		item := Hash(address)
		if rest != "" {
			item ^= mix(item^Hash(rest)) >> bucketBits
		}
		items = append(items, item)
	}
	slices.Sort(items)
	return slices.Compact(items)
}

func (l *targetList) replace(items []uint64, now time.Time) {
	for old, next := l.items, items; l.items != nil && len(old)+len(next) > 0; {
		switch {
		case len(next) == 0 || len(old) > 0 && old[0] < next[0]:
			l.note(old[0], false, now)
			old = old[1:]
		case len(old) == 0 || next[0] < old[0]:
			l.note(next[0], true, now)
			next = next[1:]
		default:
			old, next = old[1:], next[1:]
		}
	}
	l.items, l.present, l.dueAt = items, map[int]sums{}, now
}

// note remembers a change. One that finds no room is published at once and explains nothing, which is safe.
func (l *targetList) note(item uint64, listed bool, now time.Time) {
	c, known := l.changes[item]
	if !known && len(l.changes) == mostChanges {
		return
	}
	if !listed && now.Sub(c.at) >= l.lag {
		c.keptUntil = now.Add(l.lag)
	}
	if l.changes == nil {
		l.changes = map[uint64]change{}
	}
	l.changes[item] = change{now, listed, c.keptUntil}
}

// age publishes and forgets the changes whose time has come. It reports whether there was anything to do.
func (l *targetList) age(now time.Time) bool {
	if l.dueAt.IsZero() || now.Before(l.dueAt) {
		return false
	}
	l.dueAt = time.Time{}
	for item, c := range l.changes {
		if now.Sub(c.at) >= l.memory {
			delete(l.changes, item)
		}
		for _, due := range []time.Time{c.keptUntil, c.at.Add(l.lag), c.at.Add(l.memory)} {
			if due.After(now) && (l.dueAt.IsZero() || due.Before(l.dueAt)) {
				l.dueAt = due
			}
		}
	}
	if len(l.changes) == 0 {
		l.changes = nil
	}
	l.published = slices.Clone(l.sums(l.buckets()))
	for item, c := range l.changes {
		if published := now.Before(c.keptUntil) || c.listed && now.Sub(c.at) >= l.lag; published != c.listed {
			l.published.toggle(item)
		}
	}
	return true
}

func (l *targetList) sums(buckets int) sums {
	if l.present[buckets] == nil {
		l.present[buckets] = sumsOf(l.items, buckets)
	}
	return l.present[buckets]
}

func (l *targetList) buckets() int {
	n := min(max(len(l.items)/targetsPerBucket, len(l.changes)/changesPerBucket), len(l.items)/fewestTargetsPerBucket, mostBuckets)
	return 1 << (bits.Len(uint(max(n, 1))) - 1)
}

// differences returns the buckets in which another member's list differs by more than this one's changes explain.
func (l *targetList) differences(other sums) (differing bucketSet) {
	buckets := len(other)
	own := l.sums(buckets)
	if slices.Equal(own, other) {
		return nil
	}
	changed := make([][]uint64, buckets)
	for item := range l.changes {
		b := bucketOf(item, buckets)
		changed[b] = append(changed[b], item)
	}
	for b := range buckets {
		if difference := own[b] ^ other[b]; difference != 0 && !someAddUpTo(changed[b], difference) {
			differing = differing.with(b, buckets)
		}
	}
	return differing
}

// someAddUpTo reports whether sum is the exclusive or of some of the items. This is Gaussian elimination.
func someAddUpTo(items []uint64, sum uint64) bool {
	if len(items) > mostExplained {
		return false
	}
	var basis [65]uint64 // by the length in bits
	reduce := func(v uint64) uint64 {
		for basis[bits.Len64(v)] != 0 {
			v ^= basis[bits.Len64(v)]
		}
		return v
	}
	for _, item := range items {
		rest := reduce(item)
		basis[bits.Len64(rest)] = rest
	}
	return reduce(sum) == 0
}
