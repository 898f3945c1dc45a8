package wheel_test

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/wheel"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

func newWheel[T any](t testing.TB, levels ...wheel.Level) *wheel.Wheel[T] {
	t.Helper()
	w, err := wheel.New[T](levels...)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func wantDue(t *testing.T, w *wheel.Wheel[string], now time.Duration, want ...string) {
	t.Helper()
	var got []string
	for _, v := range w.Expire(now) {
		got = append(got, v)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("Expire(%v) yielded %q, want %q", now, got, want)
	}
}

func TestInvalidLevelIsNamedWithItsRule(t *testing.T) {
	fine := wheel.Level{Tick: 10 * time.Millisecond, Slots: 8}
	for _, c := range []struct {
		level wheel.Level
		want  string
	}{
		{wheel.Level{Tick: 20 * time.Millisecond, Slots: 0}, "power of two"},
		{wheel.Level{Tick: 20 * time.Millisecond, Slots: -8}, "power of two"},
		{wheel.Level{Tick: 20 * time.Millisecond, Slots: 60}, "power of two"},
		{wheel.Level{Tick: 20 * time.Millisecond, Slots: 1 << 30}, "at most 1048576"},
		{wheel.Level{Tick: 0, Slots: 8}, "positive"},
		{wheel.Level{Tick: -time.Second, Slots: 8}, "positive"},
		{wheel.Level{Tick: 25 * time.Millisecond, Slots: 8}, "whole multiple of the tick below, 10ms"},
		{wheel.Level{Tick: 5 * time.Millisecond, Slots: 8}, "whole multiple"},
		{wheel.Level{Tick: 90 * time.Millisecond, Slots: 8}, "span of the level below, 80ms"},
	} {
		_, err := wheel.New[int](fine, c.level)
		if err == nil || !strings.HasPrefix(err.Error(), "wheel: level 1 ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%d × %v: got %v, want level 1 and %q", c.level.Slots, c.level.Tick, err, c.want)
		}
	}
}

func TestEntryIsDueAtItsDeadlineRoundedUp(t *testing.T) {
	w := newWheel[string](t)
	w.Add(time.Hour+1, "late")
	w.Add(time.Hour, "exact")
	wantDue(t, w, time.Hour-1)
	wantDue(t, w, time.Hour, "exact")
	wantDue(t, w, time.Hour+time.Millisecond-1)
	wantDue(t, w, time.Hour+time.Millisecond, "late")
}

func TestMoveCountsAsArmingAnew(t *testing.T) {
	w := newWheel[string](t)
	a := w.Add(time.Second, "a")
	w.Add(time.Second, "b")
	w.Move(a, time.Second)
	w.Add(time.Second-1, "c")
	wantDue(t, w, time.Second, "c", "b", "a")
}

func TestDistantEntryCostsOneWakeUp(t *testing.T) {
	for _, shape := range shapes[:5] {
		w := newWheel[string](t, shape.levels...)
		for _, deadline := range []time.Duration{7 * time.Minute, 7 * year, 280 * year} {
			w.Add(deadline, "x")
			if next, ok := w.Next(); !ok || next != deadline {
				t.Fatalf("%s: Next = %v, %v; want %v", shape.name, next, ok, deadline)
			}
			wantDue(t, w, deadline, "x") // would not end if it took a step for each round
		}
	}
}

func TestCancelledEntryCostsNoWakeUp(t *testing.T) {
	w := newWheel[string](t)
	w.Reserve()
	far := w.Add(time.Hour, "far")
	w.Cancel(w.Add(time.Second, "near"))
	if next, _ := w.Next(); next != time.Hour {
		t.Errorf("Next = %v, want 1h", next)
	}
	w.Cancel(far)
	if _, ok := w.Next(); ok {
		t.Error("Next reports true with only a reserved ID")
	}
}

func TestReservedIDIsInsertedAtMostOnce(t *testing.T) {
	w := newWheel[string](t)
	used, unused := w.Reserve(), w.Reserve()
	if w.Move(used, 0) || w.Len() != 0 {
		t.Error("a reserved ID counts as an entry")
	}
	if !w.Insert(used, 1, "first") || w.Insert(used, 1, "second") {
		t.Error("want only the first Insert to succeed")
	}
	if _, ok := w.Cancel(unused); !ok || w.Insert(unused, 1, "cancelled") {
		t.Error("want Cancel to give up an unused ID")
	}
	wantDue(t, w, time.Second, "first")
}

func TestValueCanBeChangedInPlace(t *testing.T) {
	w := newWheel[string](t)
	id := w.Add(1, "old")
	v := w.Value(id)
	for range 5000 {
		w.Reserve()
	}
	*v = "new"
	wantDue(t, w, time.Second, "new")
	if w.Value(id) != nil || w.Value(0) != nil {
		t.Error("Value accepts a stale or zero ID")
	}
}

func TestWhatTheBodyArmsWaitsForTheNextPass(t *testing.T) {
	w := newWheel[string](t)
	w.Add(time.Millisecond, "again")
	moved := w.Add(time.Second, "moved")
	for id, v := range w.Expire(time.Hour) {
		if v != "again" {
			t.Fatalf("yielded %q", v)
		}
		w.Move(id, 0)
		w.Move(moved, 2*time.Second)
		w.Add(time.Minute, "added")
	}
	wantDue(t, w, time.Hour, "again", "moved", "added")
}

func TestPanicInBodyRemovesOnlyTheYieldedEntry(t *testing.T) {
	w := newWheel[string](t)
	for _, v := range []string{"a", "b", "c"} {
		w.Add(1, v)
	}
	func() {
		defer func() {
			if got, _ := recover().(string); !strings.Contains(got, "inside the body") {
				t.Errorf("a nested pass panicked with %q", got)
			}
		}()
		for range w.Expire(time.Second) {
			wantDue(t, w, time.Second)
		}
	}()
	wantDue(t, w, time.Second, "b", "c")
}

func TestVacantSlotsHoldNoValue(t *testing.T) {
	w := newWheel[*[64]byte](t)
	add := func(deadline time.Duration) (wheel.ID, weak.Pointer[[64]byte]) {
		v := new([64]byte)
		return w.Add(deadline, v), weak.Make(v)
	}
	_, expired := add(0)
	id, cancelled := add(time.Hour)
	_, live := add(time.Hour)
	count(w, 0)
	w.Cancel(id)
	runtime.GC()
	if expired.Value() != nil || cancelled.Value() != nil || live.Value() == nil {
		t.Errorf("held: expired %p, cancelled %p, live %p", expired.Value(), cancelled.Value(), live.Value())
	}
	runtime.KeepAlive(w)
}

func count[T any](w *wheel.Wheel[T], now time.Duration) int {
	n := 0
	for range w.Expire(now) {
		n++
	}
	return n
}

func TestCrowdsComeOutInOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{10, 100, 1000, 10_000} {
		for _, spread := range []time.Duration{1, 50, time.Millisecond, time.Minute, year} {
			for _, sign := range []int{1, -1} { // what is overdue is sorted all at once
				w := newWheel[int](t)
				want := make([]record, n)
				for i := range want {
					deadline := time.Duration(sign) * (time.Second + 1 + time.Duration(rng.Int64N(int64(spread)))>>rng.IntN(2))
					want[i] = record{id: w.Add(0, i), deadline: deadline, value: i}
				}
				for armed, i := range rng.Perm(n) {
					w.Move(want[i].id, want[i].deadline)
					want[i].armed = armed
				}
				slices.SortFunc(want, inOrder)
				for _, v := range w.Expire(2 * year) {
					if v != want[0].value {
						t.Fatalf("%d over %v, sign %d: yielded %d, want %d", n, spread, sign, v, want[0].value)
					}
					want = want[1:]
				}
				if len(want) > 0 {
					t.Fatalf("%d over %v, sign %d: %d were not yielded", n, spread, sign, len(want))
				}
			}
		}
	}
}

func TestGrownWheelDoesNotAllocate(t *testing.T) {
	const runs, live = 4, 3000
	var grown []*wheel.Wheel[func()] // by a single deadline, where the runs spread over every level
	for range 1 + runs {
		w := newWheel[func()](t)
		for range live {
			w.Add(0, nil)
		}
		count(w, 0)
		grown = append(grown, w)
	}
	rng, ids, fired := rand.New(rand.NewPCG(3, 4)), make([]wheel.ID, live), 0
	draw := func() time.Duration { return time.Duration(rng.IntN(1<<20)) << rng.IntN(35) }
	fn := func() { fired++ }
	allocs := testing.AllocsPerRun(runs, func() {
		w := grown[0]
		grown = grown[1:]
		for i := range ids {
			ids[i] = w.Add(draw(), fn)
		}
		for i, id := range ids {
			w.Move(id, draw())
			w.Cancel(ids[i/2])
			ids[i/2] = w.Add(draw(), fn)
		}
		w.Next()
		for _, fn := range w.Expire(2 * year) {
			fn()
		}
	})
	if want := (1 + runs) * live; allocs != 0 || fired != want {
		t.Errorf("%v allocations and %d firings, want 0 and %d", allocs, fired, want)
	}
}

func TestEntryCostsAtMost48Bytes(t *testing.T) {
	const n = 100_000
	heap := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc)
	}
	before := heap()
	w := newWheel[uint64](t)
	for range n {
		w.Add(time.Second, 0)
	}
	live := (heap() - before) / n
	count(w, time.Second) // all in one tick, which takes the most room to sort
	sorted := (heap() - before) / n
	runtime.KeepAlive(w)
	if live > 40 || sorted > 48 {
		t.Errorf("%.1f B for an entry and %.1f B after sorting, want at most 40 and 48", live, sorted)
	}
}
