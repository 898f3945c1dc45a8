package goroutine

import (
	"iter"
	"runtime"
	"sync"
	"testing"
)

func deep(depth int, self func() ID) ID {
	if depth == 0 {
		runtime.Gosched()
		return self()
	}
	return deep(depth-1, self)
}

func TestLiveGoroutinesDifferAndKeepTheirIDs(t *testing.T) {
	for name, self := range map[string]func() ID{"Self": Self, "fromStack": fromStack} {
		const n = 50
		ids, release := make(chan ID, n), make(chan struct{})
		var wg sync.WaitGroup
		for range n {
			wg.Go(func() {
				id := self()
				if later := deep(1000, self); later != id { // The stack has moved by then.
					t.Errorf("%s: %d became %d", name, id, later)
				}
				ids <- id
				<-release
			})
		}
		seen := map[ID]bool{0: true, self(): true}
		for range n {
			seen[<-ids] = true
		}
		close(release)
		wg.Wait()
		if len(seen) != n+2 {
			t.Errorf("%s: %d distinct values, want %d", name, len(seen), n+2)
		}
	}
}

func TestMarkKnowsOnlyItsGoroutine(t *testing.T) {
	var m Mark
	if m.IsCaller() {
		t.Error("the zero Mark matches")
	}
	m.Set(Self())
	next, stop := iter.Pull(func(yield func(bool) bool) { yield(m.IsCaller()) })
	defer stop()
	if inner, _ := next(); inner || !m.IsCaller() {
		t.Errorf("a coroutine matches: %v; the marked goroutine: %v", inner, m.IsCaller())
	}
}
