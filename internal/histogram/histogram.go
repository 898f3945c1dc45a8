// Package histogram gives percentiles of durations in constant memory.
package histogram

import (
	"math"
	"math/bits"
	"sync/atomic"
	"time"
)

// Each power of two is cut into 2^precision buckets.
const (
	precision = 3
	buckets   = (64 - precision) << precision
)

// Durations counts durations to within an eighth of their size. One goroutine
// at a time may Add, while any may read. The zero value is empty.
type Durations struct {
	counts [buckets]atomic.Uint64
	max    atomic.Int64
}

// Add counts d. Less than zero counts as zero.
func (h *Durations) Add(d time.Duration) {
	d = max(d, 0)
	if int64(d) > h.max.Load() {
		h.max.Store(int64(d))
	}
	shift := max(bits.Len64(uint64(d))-precision-1, 0)
	h.counts[shift<<precision+int(d>>shift)].Add(1)
}

// Quantile returns a duration that the share q of those counted do not exceed,
// or zero if there are none.
func (h *Durations) Quantile(q float64) time.Duration {
	var total uint64
	for i := range h.counts {
		total += h.counts[i].Load()
	}
	rank := max(uint64(math.Ceil(q*float64(total))), 1)
	var seen uint64
	for i := range h.counts {
		seen += h.counts[i].Load()
		if seen >= rank {
			return min(upperBound(i), h.Max())
		}
	}
	return h.Max()
}

// Max returns the longest duration counted.
func (h *Durations) Max() time.Duration { return time.Duration(h.max.Load()) }

func upperBound(bucket int) time.Duration {
	shift := max(bucket>>precision-1, 0)
	return time.Duration(uint64(bucket-shift<<precision+1)<<shift - 1)
}
