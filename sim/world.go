package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/sim/loops"
	"github.com/axle/axle/internal/sim/world"
)

// World is one run's hosts and the network between them. Its methods are for
// the test's goroutine and for the callbacks of its loops. Misuse, such as
// naming a host that does not exist, fails the test.
type World struct {
	t            *testing.T
	net          *world.World
	loops        []*loop
	programs     programs
	hasProcesses bool
	allowsRealIO bool
	coverage     coverage
	chaos        chaos

	prepareExitNotice func()
}

// Host returns a new loop on the host of that name, which it adds, or starts
// again after a crash, if need be. The loop's Backend is "sim", whatever o says.
//
// The name resolves to the host's IPv4 and IPv6 address; a name that is an IP
// address becomes the host's own. Each host also has a loopback, which
// "localhost" resolves to, and its own unix sockets, which leave no files.
//
// The world runs the loop whenever nothing else does, until it is closed. Stop
// only ends a call of the loop's own Run. Call it from the test or a loop's
// callback.
func (w *World) Host(name string, o axle.Options) *axle.Loop {
	w.t.Helper()
	d := loops.Open(w.add(name), world.Loop)
	engine, err := core.New(d, "sim", w.net.Seed(), core.Config{
		Tick: o.Tick, PostLimit: o.PostLimit, Workers: o.Workers,
		SlowTurn: o.SlowTurn, OnPanic: o.OnPanic, Logger: o.Logger, Debug: o.Debug,
		Unblock: w.net.Unblock,
	})
	if err != nil {
		w.t.Fatalf("sim: host %s: %v", name, err)
	}
	l := &loop{Loop: engine, t: w.t, host: name}
	w.loops = append(slices.DeleteFunc(w.loops, (*loop).Closed), l)
	d.Serve(l)
	return (*axle.Loop)(engine)
}

// add returns the host of that name, which it adds if need be.
func (w *World) add(name string) *world.Host {
	w.t.Helper()
	m, err := w.net.Host(name)
	if err != nil {
		w.t.Fatalf("sim: %v", err)
	}
	return m
}

// Run advances virtual time by d, and runs all that happens until then, the
// last instant included. If a callback panics on a loop without OnPanic, Run
// stops there and returns an error that names the host and wraps the
// [*axle.PanicError]; it may be called again.
//
// Turns take no time, except that after a thousand in a row at one instant each
// takes a little, so that a loop which is never idle still sees its timers
// fire. Call it on the test's goroutine.
func (w *World) Run(d time.Duration) error {
	if err := w.net.Run(d); err != nil {
		return fmt.Errorf("sim: %w", err)
	}
	return nil
}

// Digest condenses all that has happened, in order: every turn, fault and
// network event, with its time and its bytes. Runs with one seed have equal
// digests, but the value may change between releases. Call it from the test or
// a loop's callback.
func (w *World) Digest() uint64 { return w.net.History.Digest() }

// stop takes the world back from the goroutines that the test left running it,
// and ends the history that reports are made from.
func (w *World) stop() {
	for _, l := range w.loops {
		if l.Running() {
			l.Stop()
			time.Sleep(time.Nanosecond) // It has left its own synctest.Wait by then.
			synctest.Wait()
		}
	}
	w.net.Seal()
}

// close ends the processes and then the loops, newest first, and waits for their offloads.
func (w *World) close() {
	w.net.Freeze()
	w.endPrograms()
	w.net.EndProcesses()
	for len(w.loops) > 0 {
		last := len(w.loops) - 1
		l := w.loops[last]
		w.loops = w.loops[:last]
		l.closeWithin(context.Background())
	}
	if err := w.net.Drain(); err != nil {
		w.t.Errorf("sim: an offload outlived its loop: %v", err)
	}
}

// loop is a loop as the simulated driver sees it.
type loop struct {
	*core.Loop
	t    *testing.T
	host string
}

// Kill implements world.Runner.
func (l *loop) Kill() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	l.closeWithin(ended)
}

func (l *loop) closeWithin(ctx context.Context) {
	if err := l.Close(ctx, false); err != nil && !errors.Is(err, ctx.Err()) {
		l.t.Errorf("sim: closing a loop of host %s: %v", l.host, err)
	}
}
