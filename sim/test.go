package sim

import (
	"io"
	"runtime"
	"sync"
	"testing"
)

// Options choose the runs of a [Test].
type Options struct {
	_ [0]func()

	// Seed is the first run's, and later runs count up from it; 0 picks one at
	// random. $AXLE_SEED overrides it, and replays that one run. $AXLE_SEEDS, such
	// as 1000-2000, overrides both Seed and Runs.
	Seed uint64
	// Runs is how many seeds to try; default 1.
	Runs int
	// SeedCrypto seeds crypto/rand too, which makes TLS repeatable if its keys
	// are fixed or made inside the run. That affects the whole process, so the
	// test cannot be parallel.
	SeedCrypto bool
	// AllowRealIO lets the processes of [World.Go] open real sockets and change
	// real files. Without it, under cmd/simtest, such a call fails and so does the test.
	AllowRealIO bool
	// Trace, if set, is given every event of every run as it happens, one to a
	// line. The form of the lines may change between releases.
	Trace io.Writer
}

// Test runs fn once for each seed, in a testing/synctest bubble, and closes the
// world afterwards. At the first run that fails, panics or leaves a goroutine
// blocked, it prints the seed, the faults, the last events and the command that
// replays the run, and ends the test. If $AXLE_TIMELINE names a folder, it also
// draws the run there as an HTML page.
//
// Test runs a failing seed again in a new process, and says so if the seed does
// not replay. With $AXLE_VERIFY=1 it checks every seed in that way. After a failure
// under [World.Chaos] it goes on with fewer and fewer of the faults, and prints
// those that the failure needs. $AXLE_JOBS spreads the seeds over that many
// processes, so fn then sees only some of them in this one.
//
// If fn calls t.Skip, only that seed is skipped. If every seed is, so is the test.
//
// A run that is stuck for seconds of real time, on a mutex or on real I/O, ends
// the program with the reason and the stacks.
//
// The limits of synctest.Test apply: fn must not call t.Run or t.Parallel, and
// must use the t that it is given. Call Test on the test's goroutine.
func Test(t *testing.T, o Options, fn func(t *testing.T, w *World)) {
	t.Helper()
	set, err := readSettings(o)
	if err != nil {
		t.Fatal(err)
	}
	if o.Seed == 0 {
		t.Logf("sim: the first seed is %d", set.seeds.First) // for a run that hangs
	}
	if Exact() {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	}
	s := &sweep{t: t, call: countCall(t), options: o, settings: set, fn: fn, coverage: coverage{}, watchdog: startWatchdog()}
	defer s.close()
	if assigned == nil {
		s.lead()
	} else {
		s.follow(assigned)
	}
}

// calls holds, for each running test, how often it has called Test.
var calls sync.Map

// countCall returns 1 for a test's first call of Test, 2 for its second, and so on.
func countCall(t *testing.T) int {
	earlier, again := calls.LoadOrStore(t, 0)
	if !again {
		t.Cleanup(func() { calls.Delete(t) })
	}
	call := earlier.(int) + 1
	calls.Store(t, call)
	return call
}
