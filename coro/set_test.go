package coro_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/axle/axle/coro"
)

func open(t *testing.T) *coro.Set {
	s := coro.Open()
	t.Cleanup(s.Close)
	return s
}

func resume(t *testing.T, s *coro.Set, id coro.ID) {
	t.Helper()
	if err := s.Resume(id); err != nil {
		t.Error(err)
	}
}

func wantStatus(t *testing.T, s *coro.Set, id coro.ID, want coro.Status) {
	t.Helper()
	if got := s.Status(id); got != want {
		t.Errorf("coroutine %d is %v, want %v", id, got, want)
	}
}

func TestNYieldsTakeNPlusOneResumes(t *testing.T) {
	s := open(t)
	var id coro.ID
	steps := 0
	id = s.New(func() {
		for range 3 {
			steps++
			if s.Running() != id {
				t.Errorf("Running is %d inside %d", s.Running(), id)
			}
			wantStatus(t, s, id, coro.Running)
			s.Yield()
		}
	})
	wantStatus(t, s, id, coro.Ready)
	for n := range 3 {
		if steps != n || s.Running() != coro.None || s.Len() != 1 {
			t.Fatalf("after %d resumes: %d steps, Running %d, Len %d", n, steps, s.Running(), s.Len())
		}
		resume(t, s, id)
		wantStatus(t, s, id, coro.Suspended)
	}
	resume(t, s, id)
	wantStatus(t, s, id, coro.Dead)
	if s.Len() != 0 {
		t.Errorf("Len is %d", s.Len())
	}
}

func TestSetHoldsManyAndNeverReusesAnID(t *testing.T) {
	const n = 3000
	s := open(t)
	issued := make(map[coro.ID]bool)
	for range 2 {
		var ids []coro.ID
		for range n {
			id := s.New(s.Yield)
			issued[id], ids = true, append(ids, id)
			resume(t, s, id)
		}
		if s.Len() != n {
			t.Fatalf("Len is %d", s.Len())
		}
		for _, id := range ids {
			resume(t, s, id)
		}
	}
	if len(issued) != 2*n || s.Len() != 0 {
		t.Errorf("%d ids, Len %d", len(issued), s.Len())
	}
}

func TestYieldReturnsToTheResumer(t *testing.T) {
	s := open(t)
	var order []string
	var outer coro.ID
	inner := s.New(func() {
		order = append(order, "inner")
		wantStatus(t, s, outer, coro.Running)
		for _, id := range []coro.ID{outer, s.Running()} {
			if err := s.Resume(id); !errors.Is(err, coro.ErrRunning) {
				t.Errorf("resuming a running coroutine: %v", err)
			}
		}
		s.Yield()
		order = append(order, "inner again")
	})
	outer = s.New(func() {
		resume(t, s, inner)
		order = append(order, fmt.Sprint("outer ", s.Running() == outer))
		s.Yield()
	})
	resume(t, s, outer)
	order = append(order, "main")
	resume(t, s, inner)
	if want := []string{"inner", "outer true", "main", "inner again"}; !slices.Equal(order, want) {
		t.Errorf("got %q, want %q", order, want)
	}
}

func TestResumingADeadCoroutineDoesNothing(t *testing.T) {
	s := open(t)
	runs := 0
	id := s.New(func() { runs++ })
	resume(t, s, id)
	resume(t, s, id)
	if runs != 1 {
		t.Errorf("it ran %d times", runs)
	}
	for _, madeUp := range []coro.ID{coro.None, id + 1} {
		wantStatus(t, s, madeUp, coro.Dead)
		if s.Resume(madeUp) == nil {
			t.Errorf("no error for the id %d, which was never issued", madeUp)
		}
	}
}

func TestSetMisusePanicsClearly(t *testing.T) {
	s := open(t)
	wantPanic(t, "Yield called outside a coroutine", s.Yield)
	wantPanic(t, "nil function", func() { s.New(nil) })
}

func TestPanicComesBackFromResume(t *testing.T) {
	s := open(t)
	id := s.New(func() { s.Yield(); explode() })
	resume(t, s, id)
	wantExplosion(t, s.Resume(id))
	wantStatus(t, s, id, coro.Dead)
	resume(t, s, id)
}

func TestCloseUnwindsOldestFirstEvenIfTheyRecoverAndYield(t *testing.T) {
	s := coro.Open()
	var unwound []int
	for i := range 20 {
		resume(t, s, s.New(func() {
			defer func() { unwound = append(unwound, i) }()
			defer s.Yield()
			for {
				func() {
					defer func() { _ = recover() }()
					s.Yield()
				}()
			}
		}))
	}
	s.New(func() { t.Error("Close ran a coroutine that was only ready") })
	s.Close()
	s.Close()
	if len(unwound) != 20 || !slices.IsSorted(unwound) || s.Len() != 0 {
		t.Errorf("unwound %v, Len %d", unwound, s.Len())
	}
	if id := s.New(func() {}); id != coro.None {
		t.Errorf("a closed set issued the id %d", id)
	}
}

func TestCloseInsideACoroutineUnwindsItAtItsNextYield(t *testing.T) {
	s := coro.Open()
	wentOn := false
	resume(t, s, s.New(func() {
		s.Close()
		wentOn = true
		s.Yield()
		t.Error("Yield returned in a closed set")
	}))
	if !wentOn || s.Len() != 0 {
		t.Errorf("went on: %v, Len %d", wentOn, s.Len())
	}
}

func TestPanicWhileUnwindingIsNotLost(t *testing.T) {
	s := coro.Open()
	resume(t, s, s.New(func() { defer explode(); s.Yield() }))
	resume(t, s, s.New(s.Yield))
	wantPanic(t, "boom", s.Close)
	if s.Len() != 0 {
		t.Errorf("Len is %d", s.Len())
	}
}

func TestGoexitEndsTheResumerAndLeavesTheSetInOrder(t *testing.T) {
	s := open(t)
	inner := s.New(runtime.Goexit)
	outer := s.New(func() { resume(t, s, inner) })
	if !exits(func() { resume(t, s, outer) }) {
		t.Error("the resumer went on")
	}
	if s.Len() != 0 || s.Running() != coro.None {
		t.Errorf("Len %d, Running %d", s.Len(), s.Running())
	}
}

func TestThreadStateIsThatOfTheFirstResume(t *testing.T) {
	s := coro.Open()
	ended := false
	id := s.New(func() { defer func() { ended = true }(); s.Yield() })
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	resume(t, s, id)
	s.Close()
	if !ended {
		t.Error("it was not unwound")
	}
}

func TestStatusNames(t *testing.T) {
	got := fmt.Sprint(coro.Dead, coro.Ready, coro.Running, coro.Suspended, coro.Status(9))
	if want := "dead ready running suspended Status(9)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
