package histogram

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestQuantileIsAtMostAnEighthAboveTheTrueOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Int64Min(0), 1, 200).Draw(t, "values")
		q := rapid.Float64Range(0.01, 1).Draw(t, "q")
		var h Durations
		for _, v := range values {
			h.Add(time.Duration(v))
		}
		slices.Sort(values)
		want := time.Duration(values[int(math.Ceil(q*float64(len(values))))-1])
		if got := h.Quantile(q); got < want || got-want > want/8 {
			t.Fatalf("Quantile(%v) = %d, want %d or up to an eighth more", q, got, want)
		}
		if got := int64(h.Max()); got != slices.Max(values) {
			t.Fatalf("Max() = %d, want %d", got, slices.Max(values))
		}
	})
}

func TestNothingAndNegativesReadAsZero(t *testing.T) {
	var h Durations
	empty := h.Quantile(0.5)
	h.Add(-time.Second)
	if got := h.Quantile(0.5); empty != 0 || got != 0 {
		t.Errorf("median is %v when empty and %v after a negative duration, want 0", empty, got)
	}
}
