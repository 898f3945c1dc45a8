package axle_test

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/leaktest"
)

func newGroup(t *testing.T, n int) (*axle.Group, []*axle.Loop) {
	t.Helper()
	leaktest.Check(t)
	g, err := axle.NewGroup(n, axle.Options{})
	check(t, err)
	t.Cleanup(func() { check(t, g.Close()) })
	return g, g.Loops()
}

// together runs each function on its loop, once all those loops are in a callback.
func together(loops []*axle.Loop, fns ...func()) {
	var all sync.WaitGroup
	all.Add(len(fns))
	for i, fn := range fns {
		loops[i].Defer(func() {
			all.Done()
			all.Wait()
			fn()
		})
	}
}

func TestGroupHasALoopForEachProcessorByDefault(t *testing.T) {
	for _, n := range []int{0, -1} {
		g, loops := newGroup(t, n)
		equal(t, "loops", len(loops), runtime.GOMAXPROCS(0))
		clear(g.Loops())
		equal(t, "the same loops", slices.Equal(g.Loops(), loops) && loops[0] != nil, true)
	}
}

func TestGroupRunsItsLoopsAtOnceUntilOneStopsAndMayRunAgain(t *testing.T) {
	g, loops := newGroup(t, 3)
	for _, l := range loops {
		together(loops, nothing, l.Stop, nothing)
		check(t, g.Run(t.Context()))
	}
}

func TestGroupReturnsItsContextsCause(t *testing.T) {
	g, loops := newGroup(t, 3)
	ctx, cancel := context.WithCancelCause(t.Context())
	loops[1].After(ms, func() { cancel(errBroken) })
	equal(t, "Run", g.Run(ctx), errBroken)
}

func TestGroupLosesNoPanic(t *testing.T) {
	g, loops := newGroup(t, 4)
	together(loops, loops[0].Stop, func() { panic("first") }, func() { panic("second") })
	mentions(t, g.Run(t.Context()), "panic: first", "panic: second")
}

func TestGroupRefusesRunAndCloseWhileItRuns(t *testing.T) {
	g, loops := newGroup(t, 2)
	loops[0].Defer(func() {
		matches(t, "Run", g.Run(t.Context()), axle.ErrRunning)
		matches(t, "Close", g.Close(), axle.ErrRunning)
		matches(t, "Post to the other loop", loops[1].Post(loops[1].Stop), nil)
	})
	check(t, g.Run(t.Context()))
}

func TestGroupCloseClosesEveryLoopDespiteAPanic(t *testing.T) {
	g, loops := newGroup(t, 2)
	loops[0].Defer(breakDown)
	matches(t, "Close", g.Close(), errBroken)
	for _, l := range loops {
		matches(t, "Post", l.Post(nothing), axle.ErrClosed)
	}
	matches(t, "Run", g.Run(t.Context()), axle.ErrClosed)
}
