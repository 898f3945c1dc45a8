package axle_test

import (
	"context"
	"io"
	"net"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/port"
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
		matches(t, "Shutdown", g.Shutdown(t.Context()), axle.ErrRunning)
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

// The second loop has nothing of its own to drain, so alone it would close long before the first.
func TestLoopsPostToEachOtherWhileTheirGroupShutsDown(t *testing.T) {
	g, loops := newGroup(t, 2)
	front, back := loops[0], loops[1]
	journal, err := axle.NewLane(back, axle.LaneOptions{})
	check(t, err)
	var written, confirmed []string
	record := func(line string) {
		matches(t, line, back.Post(func() {
			_, err := axle.OffloadIn(journal, func(context.Context) (int, error) {
				written = append(written, line)
				return 0, nil
			}, func(int, error) {
				matches(t, "confirming "+line, front.Post(func() { confirmed = append(confirmed, line) }), nil)
			})
			matches(t, "writing "+line, err, nil)
		}), nil)
	}

	const size = 16 << 20
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	p := port.Dial(front, "tcp", listener.Addr().String(), func(e port.Event) bool {
		if e.Kind == port.Close {
			record("port closed")
		}
		return false
	}, port.Options{WriteLimit: size})
	_, err = p.Write(make([]byte, size))
	check(t, err)
	coro.Spawn(front, func(c *coro.Co) error {
		defer record("coroutine ended")
		front.Stop()
		return c.Sleep(longest)
	})
	check(t, g.Run(t.Context()))

	var received int64
	var peer sync.WaitGroup
	peer.Go(func() {
		if conn, err := listener.Accept(); err == nil {
			received, _ = io.Copy(io.Discard, conn)
			conn.Close()
		}
	})
	check(t, g.Shutdown(t.Context()))
	peer.Wait()
	equal(t, "bytes received", received, size)
	if want := []string{"port closed", "coroutine ended"}; !slices.Equal(written, want) || !slices.Equal(confirmed, want) {
		t.Errorf("written %q and confirmed %q, want %q", written, confirmed, want)
	}
	matches(t, "Post afterwards", back.Post(nothing), axle.ErrClosed)
	check(t, g.Shutdown(t.Context()))
}

func TestEndlessPostsCannotHoldAGroupsShutdownUp(t *testing.T) {
	g, loops := newGroup(t, 2)
	var bounce func(to int)
	bounce = func(to int) { _ = loops[to].Post(func() { bounce(1 - to) }) } // It fails once that loop has closed.
	bounce(0)
	check(t, g.Shutdown(t.Context()))
}

func TestGroupsShutdownEndsWithItsContext(t *testing.T) {
	g, loops := newGroup(t, 3)
	check(t, loops[2].Close())
	ctx, cancel := context.WithCancelCause(t.Context())
	lane, err := axle.NewLane(loops[0], axle.LaneOptions{})
	check(t, err)
	var result error
	_, err = axle.OffloadIn(lane, untilCancelled, func(_ int, err error) { result = err })
	check(t, err)
	loops[1].Defer(func() { cancel(errBroken) })
	equal(t, "Shutdown", g.Shutdown(ctx), errBroken)
	equal(t, "the lane's call", result, errBroken)
}
