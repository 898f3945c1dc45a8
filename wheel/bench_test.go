package wheel_test

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/axle/axle/wheel"
)

// These are for profiling. The comparisons with peers are in the bench module.

func withLive(b *testing.B, step func(w *wheel.Wheel[func()], id *wheel.ID, deadline time.Duration)) {
	for _, n := range []int{10_000, 1_000_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			w := newWheel[func()](b, wheel.Level{Tick: 100 * time.Microsecond, Slots: 64})
			ids := make([]wheel.ID, n)
			for i := range ids {
				ids[i] = w.Add(time.Minute+rand.N(time.Minute), nil)
			}
			for b.Loop() {
				step(w, &ids[rand.N(n)], time.Minute+rand.N(time.Minute))
			}
		})
	}
}

func BenchmarkCancelAndAdd(b *testing.B) {
	withLive(b, func(w *wheel.Wheel[func()], id *wheel.ID, deadline time.Duration) {
		w.Cancel(*id)
		*id = w.Add(deadline, nil)
	})
}

func BenchmarkMove(b *testing.B) {
	withLive(b, func(w *wheel.Wheel[func()], id *wheel.ID, deadline time.Duration) { w.Move(*id, deadline) })
}

func BenchmarkAddAndExpire(b *testing.B) {
	const n = 1_000_000
	for _, spread := range []time.Duration{1, 50 * time.Millisecond, time.Second, time.Minute} {
		b.Run(spread.String(), func(b *testing.B) {
			w := newWheel[func()](b, wheel.Level{Tick: 100 * time.Microsecond, Slots: 64})
			now := time.Duration(0)
			for b.Loop() {
				for range n {
					w.Add(now+time.Millisecond+rand.N(spread), nil)
				}
				now += spread + time.Second
				count(w, now)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/n, "ns/entry")
		})
	}
}

// BenchmarkLongestPass follows Next through the lives of a million 60s timeouts
// that were armed in 100ms, and reports the longest Expire.
func BenchmarkLongestPass(b *testing.B) {
	const n, timeout = 1_000_000, time.Minute
	for _, postponements := range []int{0, 5} {
		b.Run("postponed "+strconv.Itoa(postponements), func(b *testing.B) {
			var longest time.Duration
			for b.Loop() {
				w, ids := newWheel[func()](b), make([]wheel.ID, n)
				for i := range ids {
					ids[i] = w.Add(timeout+time.Duration(i)*100, nil)
				}
				for round := range postponements {
					now := time.Duration(round+1) * timeout / 2
					longest = max(longest, longestPass(w, now))
					for _, id := range ids {
						w.Move(id, now+timeout+rand.N(time.Second))
					}
				}
				longest = max(longest, longestPass(w, never))
			}
			b.ReportMetric(longest.Seconds()*1000, "ms/pass")
		})
	}
}

func longestPass(w *wheel.Wheel[func()], until time.Duration) (longest time.Duration) {
	for now, ok := w.Next(); ok && now <= until; now, ok = w.Next() {
		start := time.Now()
		count(w, now)
		longest = max(longest, time.Since(start))
	}
	return longest
}
