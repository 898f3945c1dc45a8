package wheel

import (
	"math/rand/v2"
	"testing"
	"time"
)

// chunksComingUp counts those of the coarse buckets that Expire(now) must drain.
func chunksComingUp(w *Wheel[int], now time.Duration) (chunks int) {
	for _, r := range w.rings[1:] {
		for step := r.current + 1; step <= min(uint64(now)/r.tick, r.current+r.mask); step++ {
			for p := w.buckets[r.bucket(step)].last; p != vacant; p = w.link(p).previous {
				chunks++
			}
		}
	}
	return chunks
}

func TestDistantCrowdIsFiledAgainALittleAtATime(t *testing.T) {
	const n = 4 * overfullChunks * chunkSize
	const edge = 15 * 4096 * time.Millisecond // of a bucket of the third level
	for name, c := range map[string]struct{ lone, postponement time.Duration }{
		"alone":                     {lone: time.Hour},
		"just behind another entry": {lone: edge - time.Millisecond},
		"postponed":                 {lone: time.Hour, postponement: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			w, err := New[int]()
			if err != nil {
				t.Fatal(err)
			}
			rng, deadlines := rand.New(rand.NewPCG(5, 6)), []time.Duration{c.lone}
			w.Add(c.lone, 0)
			for i := 1; i <= n; i++ {
				deadline := edge + time.Duration(rng.IntN(50))*time.Millisecond
				deadlines = append(deadlines, deadline+c.postponement)
				if id := w.Add(deadline, i); c.postponement > 0 {
					w.Move(id, deadlines[i])
				}
			}
			followCrowd(t, w, deadlines)
		})
	}
}

// followCrowd keeps to Next until the wheel, whose values index deadlines, is empty.
func followCrowd(t *testing.T, w *Wheel[int], deadlines []time.Duration) {
	t.Helper()
	passes, yielded := 0, 0
	for now, ok := w.Next(); ok; now, ok = w.Next() {
		if chunks := chunksComingUp(w, now); chunks > 2*overfullChunks {
			t.Fatalf("the pass at %v files %d chunks again", now, chunks)
		}
		passes++
		if passes > 100 {
			t.Fatalf("%d passes by %v", passes, now)
		}
		previous := -1
		for _, i := range w.Expire(now) {
			if deadlines[i] != now || i <= previous {
				t.Fatalf("entry %d, due at %v, came at %v after entry %d", i, deadlines[i], now, previous)
			}
			previous = i
			yielded++
		}
	}
	if yielded != len(deadlines) {
		t.Errorf("%d of %d entries were yielded", yielded, len(deadlines))
	}
}

func TestCrowdMayChangeWhileItIsThinned(t *testing.T) {
	for _, levels := range [][]Level{
		{{Tick: 1, Slots: 1}},
		{{Tick: 7, Slots: 4}, {Tick: 21, Slots: 2}, {Tick: 21, Slots: 128}, {Tick: 2100, Slots: 1}},
		{{Tick: 1, Slots: 64}, {Tick: 64, Slots: 64}, {Tick: 4096, Slots: 64}},
	} {
		w, err := New[int](levels...)
		if err != nil {
			t.Fatal(err)
		}
		rng, ids := rand.New(rand.NewPCG(7, 8)), make([]ID, 3*overfullChunks*chunkSize)
		for i := range ids {
			ids[i] = w.Add(time.Duration(100_000+rng.IntN(40)), i)
		}
		left := len(ids)
		for now, ok := w.Next(); ok; now, ok = w.Next() {
			for id := range w.Expire(now) {
				if deadline, _ := w.Deadline(id); w.roundUp(deadline) != uint64(now) {
					t.Fatalf("%v: an entry due at %d came at %d", levels, deadline, now)
				}
				left--
			}
			for range 20 {
				w.Move(ids[rng.IntN(len(ids))], max(now+1, time.Duration(99_990+rng.IntN(100))))
				if _, ok := w.Cancel(ids[rng.IntN(len(ids))]); ok {
					left--
				}
			}
		}
		w.dropSpare()
		for i, b := range w.buckets {
			if b.chunks != 0 {
				t.Errorf("%v: bucket %d of an empty wheel counts %d chunks", levels, i, b.chunks)
			}
		}
		if left != 0 {
			t.Errorf("%v: %d entries were neither yielded nor cancelled", levels, left)
		}
	}
}
