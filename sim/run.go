package sim

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/axle/axle/internal/sim/kernel"
	"github.com/axle/axle/internal/sim/world"
)

// run is one seed's.
type run struct {
	options    Options
	replay     replay
	watchdog   *watchdog
	exitNotice *exitNotice
	began      time.Time // in real time
	events     *eventLog // nil unless the run is to be compared with another
	stopper    *stopper  // nil unless the run is to be held
	coverage   coverage

	world    *World
	bubble   string // as stack traces name it
	reported bool
	digest   uint64 // at the end of the test's function
	ended    bool
	skipped  bool // the test's function called t.Skip, which synctest takes for a pass
}

// inBubble returns if the run passes. Otherwise it reports, calls failed, and ends the test.
func (r *run) inBubble(t *testing.T, fn func(*testing.T, *World), failed func(*run)) {
	t.Helper()
	passed := false
	defer func() {
		t.Helper()
		stuck := recover() // Only the bubble's own deadlock is raised on this goroutine.
		r.leaveBubble(t)
		if passed || r.world == nil {
			if stuck != nil {
				panic(stuck)
			}
			return
		}
		if stuck != nil {
			reportStuck(t, stuck, describeWaits(goroutinesOf(r.bubble)))
		}
		r.report(t.Output())
		failed(r)
		if stuck != nil {
			t.FailNow()
		}
	}()
	synctest.Test(t, func(t *testing.T) { r.live(t, fn) })
	passed = true
}

// reportStuck fails a run that has left goroutines behind. One that waits in package os/signal
// waits for the runtime, which is about to end the binary, and that may happen after this report.
func reportStuck(t *testing.T, stuck any, waits string) {
	t.Helper()
	t.Errorf("sim: %v:\n%s", stuck, waits)
	if strings.Contains(waits, " in os/signal.") {
		t.Error("sim: signal.Notify cannot work in a simulated run; use World.Exec for code that handles signals")
	}
}

func (r *run) leaveBubble(t *testing.T) {
	r.watchdog.watched.Store(nil)
	if r.world == nil {
		return
	}
	r.endHistory() // if the test's function never returned
	if s, ok := any(t).(scheduler); ok {
		s.AxleEnd()
	}
}

// endHistory fixes what is compared with another run of the seed.
func (r *run) endHistory() {
	if !r.ended {
		r.digest, r.ended = r.world.Digest(), true
		r.events.end()
	}
}

func (r *run) live(t *testing.T, fn func(*testing.T, *World)) {
	r.begin(t)
	w := r.world
	t.Cleanup(w.linger) // It runs last, after the clean-ups that fn adds.
	defer func() {
		v := recover()
		if v != nil && len(w.chaos.injected) == 0 {
			r.report(os.Stderr) // The process ends without showing t's output.
			panic(v)
		}
		if v != nil { // The process must live to shrink the faults.
			t.Errorf("panic: %v\n%s", v, debug.Stack())
		}
		r.skipped = t.Skipped()
		w.stop()
		w.judgePrograms()
		r.endHistory()
		if t.Failed() {
			r.report(t.Output()) // while the coroutines still wait
		}
		w.close()
	}()
	fn(t, w)
}

func (r *run) begin(t *testing.T) {
	seed := r.replay.worldSeed()
	if s, ok := any(t).(scheduler); ok {
		synctest.Wait()
		if !s.AxleBegin(seed, mainModules(), fmt.Sprintf("\n%s Replay it with:\n    %s\n", r.replay.verdict(), r.replay)) {
			t.Fatal("sim: under simtest, a test that simulates cannot be parallel")
		}
	}
	net := world.New(seed, kernel.New)
	net.Exact = Exact()
	net.History.RememberUntil(t.Failed)
	net.History.Trace(r.events.tee(r.options.Trace, net.History.Digest))
	if os.Getenv(timelineVariable) != "" {
		net.History.KeepTimeline()
	}
	r.world, r.bubble = &World{t: t, net: net, chaos: newChaos(r.replay.seed, r.replay.faults, r.replay.without)}, ownBubble()
	r.world.allowsRealIO = r.options.AllowRealIO
	r.world.prepareExitNotice = func() { r.exitNotice.prepare(r.replay) }
	r.world.coverage = r.coverage
	r.stopper.arm(r)
	r.watchdog.watched.Store(r)
	if r.options.SeedCrypto {
		cryptotest.SetGlobalRandom(t, seed)
	}
}
