package axle

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/axle/axle/internal/core"
)

// Group is several loops that run and close together, to use several cores. The
// loops share nothing, and talk by [Loop.Post].
type Group struct {
	loops   []*Loop
	running atomic.Bool
}

// NewGroup returns n loops with the same options, or one for each of GOMAXPROCS
// if n is zero or less. Any goroutine may call it, and then owns them.
func NewGroup(n int, o Options) (*Group, error) {
	if n <= 0 {
		n = runtime.GOMAXPROCS(0)
	}
	g := &Group{}
	for range n {
		l, err := New(o)
		if err != nil {
			return nil, errors.Join(err, g.Close())
		}
		g.loops = append(g.loops, l)
	}
	return g, nil
}

// Loops returns the loops, always in the same order. Any goroutine may call it.
func (g *Group) Loops() []*Loop { return slices.Clone(g.loops) }

// Run runs each loop on a goroutine of its own. When one returns, because of
// ctx, Stop or a panic, it ends the others, and returns that loop's result
// joined with any panics of the rest. It is for the goroutine that owns the group.
func (g *Group) Run(ctx context.Context) error {
	if g.running.Swap(true) {
		return ErrRunning
	}
	defer g.running.Store(false)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	results := make(chan error, len(g.loops))
	var wg sync.WaitGroup
	for _, l := range g.loops {
		wg.Go(func() {
			defer cancel()
			results <- l.Run(ctx)
		})
	}
	wg.Wait()
	close(results)

	first := <-results
	for err := range results {
		if _, ok := errors.AsType[*PanicError](err); ok {
			first = errors.Join(first, err)
		}
	}
	return first
}

// Shutdown is [Loop.Shutdown] for all the loops at once. They go through its steps
// together, and take posts until the last lane has finished, so the last event of a
// port on one loop can still be handed to another. It returns the loops' errors, with
// the cause of ctx's end only once. It is for the goroutine that owns the group, and
// returns [ErrRunning] during Run.
func (g *Group) Shutdown(ctx context.Context) error {
	if g.running.Swap(true) {
		return ErrRunning
	}
	defer g.running.Store(false)

	engines := make([]*core.Loop, len(g.loops))
	for i, l := range g.loops {
		engines[i] = l.engine()
	}
	barrier, results := core.NewBarrier(engines), make([]error, len(engines))
	var wg sync.WaitGroup
	for i, l := range engines {
		wg.Go(func() { results[i] = barrier.Shutdown(ctx, l) })
	}
	wg.Wait()

	var all error
	for _, err := range results {
		if all == nil {
			all = err
		} else if err != nil && !errors.Is(all, err) {
			all = errors.Join(all, err)
		}
	}
	return all
}

// Close closes every loop. It is for the goroutine that owns the group, and
// returns [ErrRunning] during Run.
func (g *Group) Close() error {
	if g.running.Load() {
		return ErrRunning
	}
	var err error
	for _, l := range g.loops {
		err = errors.Join(err, l.Close())
	}
	return err
}
