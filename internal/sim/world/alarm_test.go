package world

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestAlarmsRingByTimeAndThenInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s alarms
		var all [20]Alarm
		var want, rung []int
		for i := range all {
			all[i].Ring = func() { rung = append(rung, i) }
		}
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(all)-1), 50, 100).Draw(t, "alarms") {
			want = slices.DeleteFunc(want, func(other int) bool { return other == i })
			if at := rapid.IntRange(-1, 6).Draw(t, "time"); at < 0 {
				s.clear(&all[i])
			} else {
				s.set(&all[i], time.Duration(at))
				want = append(want, i)
			}
		}
		slices.SortStableFunc(want, func(a, b int) int { return cmp.Compare(all[a].at, all[b].at) })
		s.ringDue(6)
		if !slices.Equal(rung, want) {
			t.Fatalf("got %v, want %v", rung, want)
		}
	})
}
