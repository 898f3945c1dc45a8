// Package saturate adds durations without overflow, so that the longest Duration
// can stand for "never".
package saturate

import (
	"math"
	"time"
)

// Add returns t + d, or the longest Duration if that is less. d must not be
// negative.
func Add(t, d time.Duration) time.Duration {
	if sum := t + d; sum >= t {
		return sum
	}
	return math.MaxInt64
}
