package wheel_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/axle/axle/wheel"
)

func TestShrinkKeepsEntriesAndNeverRevivesAnID(t *testing.T) {
	w, err := wheel.New[wheel.ID]()
	if err != nil {
		t.Fatal(err)
	}
	r, issued, now := rand.New(rand.NewPCG(1, 2)), map[wheel.ID]bool{}, time.Duration(0)
	var live, gone []wheel.ID
	for round := range 12 {
		for range r.IntN(8000) {
			id := w.Reserve()
			w.Insert(id, now+time.Duration(r.Int64N(int64(time.Hour))), id)
			if issued[id] {
				t.Fatalf("round %d: %#x was issued again", round, id)
			}
			issued[id], live = true, append(live, id)
		}
		live = slices.DeleteFunc(live, func(id wheel.ID) bool {
			if id%2503 == 0 {
				return false
			}
			if v, ok := w.Cancel(id); !ok || v != id {
				t.Fatalf("round %d: %#x was lost", round, id)
			}
			gone = append(gone, id)
			return true
		})
		w.Shrink()
		if w.Cap() > 1024*len(live) {
			t.Fatalf("round %d: room for %d is kept for %d entries", round, w.Cap(), len(live))
		}
		if i := slices.IndexFunc(gone, func(id wheel.ID) bool { return w.Value(id) != nil }); i >= 0 {
			t.Fatalf("round %d: %#x is back", round, gone[i])
		}
	}
	left := 0
	for id, v := range w.Expire(time.Hour) {
		deadline, _ := w.Deadline(id)
		left++
		if id != v || deadline < now {
			t.Fatalf("%#x came with %#x, at %v after %v", id, v, deadline, now)
		}
		now = deadline
	}
	if left == 0 || left != len(live) {
		t.Errorf("%d entries expired, want %d", left, len(live))
	}
}
