package saturate

import (
	"math"
	"testing"
	"time"
)

func TestSumStopsAtTheLongestDuration(t *testing.T) {
	const longest = math.MaxInt64
	for _, c := range [][3]time.Duration{
		{2, 3, 5}, {-5, 3, -2}, {-1, longest, longest - 1}, {0, longest, longest}, {1, longest, longest}, {longest, longest, longest},
	} {
		if got := Add(c[0], c[1]); got != c[2] {
			t.Errorf("%d + %d = %d, want %d", c[0], c[1], got, c[2])
		}
	}
}
