//go:build unix

package axle_test

import (
	"context"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle"
)

// These signals are ignored where nothing listens, so a late one harms nothing.
const first, second = syscall.SIGUSR1, syscall.SIGWINCH

func raise(t testing.TB, s syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(os.Getpid(), s); err != nil {
		t.Error(err)
	}
}

func TestSignalsReachTheLoopUntilStopped(t *testing.T) {
	f := newFixture(t, axle.Options{})
	hear := func(name string) func(os.Signal) {
		return func(s os.Signal) {
			f.record(name, " ", s)
			f.Stop()
		}
	}
	stop := f.OnSignal(hear("a"), first, second, first)
	f.drain() // A handler is not pending work.
	for _, s := range []syscall.Signal{first, second, first} {
		raise(f, s)
		f.run()
		f.saw("a " + s.String())
	}

	raise(f, first)
	for f.Stats().Queued == 0 {
		time.Sleep(ms)
	}
	stop() // with a signal on its way
	stop()
	f.OnSignal(hear("b"), second)
	raise(f, second)
	f.run()
	f.saw("b " + second.String())
}

func TestFloodOfOneSignalNeitherPilesUpNorHidesAnother(t *testing.T) {
	f := newFixture(t, axle.Options{PostLimit: 1})
	check(t, f.Post(nothing))
	f.OnSignal(func(s os.Signal) {
		if s == second {
			f.Stop()
		}
	}, first, second)
	for range 1000 {
		raise(f, first)
	}
	raise(f, second)
	if queued := f.Stats().Queued; queued > 3 {
		t.Errorf("%d functions wait", queued)
	}
	f.run()
}

func TestSignalCanCutShutdownShort(t *testing.T) {
	f := newFixture(t, axle.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	f.OnSignal(func(os.Signal) { cancel() }, first)
	f.offloadIn(f.lane(axle.LaneOptions{}), "stuck", untilCancelled)
	axle.Offload(f.Loop, untilCancelled, func(int, error) { raise(f, first) })
	matches(t, "Shutdown", f.Shutdown(ctx), context.Canceled)
}

func TestOnSignalRefusesMisuse(t *testing.T) {
	f := newFixture(t, axle.Options{})
	mentions(t, panicIn(func() { f.OnSignal(nil, first) }), "OnSignal with a nil function")
	mentions(t, panicIn(func() { f.OnSignal(func(os.Signal) {}) }), "OnSignal with no signal")
	check(t, f.Close())
	f.OnSignal(func(os.Signal) {}, first) // It starts no goroutine, or TestMain would find it.
}
