package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"testing"
)

const (
	seedVariable     = "AXLE_SEED"
	faultsVariable   = "AXLE_FAULTS"
	timelineVariable = "AXLE_TIMELINE"
)

// Options choose the runs of a [Test].
type Options struct {
	_ [0]func()

	// Seed is the first run's, and later runs count up from it; 0 picks one at
	// random. $AXLE_SEED overrides it, and replays that one run.
	Seed uint64
	// Runs is how many seeds to try; default 1.
	Runs int
	// SeedCrypto seeds crypto/rand too, which makes TLS repeatable if its keys
	// are fixed or made inside the run. That affects the whole process, so the
	// test cannot be parallel.
	SeedCrypto bool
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
// After a failure under [World.Chaos], Test runs that seed in new processes with
// fewer and fewer of the faults, and prints those that the failure needs.
//
// A run that is stuck for seconds of real time, on a mutex or on real I/O, ends
// the program with the reason and the stacks.
//
// The limits of synctest.Test apply: fn must not call t.Run or t.Parallel, and
// must use the t that it is given. Call Test on the test's goroutine.
func Test(t *testing.T, o Options, fn func(t *testing.T, w *World)) {
	t.Helper()
	first, runs, err := o.seeds()
	if err != nil {
		t.Fatal(err)
	}
	only, err := parseSelection(os.Getenv(faultsVariable))
	if err != nil {
		t.Fatal(err)
	}
	if o.Seed == 0 {
		t.Logf("sim: the first seed is %d", first) // for a run that hangs
	}
	if Exact() {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	}
	dog := startWatchdog()
	defer dog.stop()
	for i := range runs {
		r := &run{options: o, replay: replay{t.Name(), first + uint64(i), only}, watchdog: dog, isLast: i == runs-1}
		r.inBubble(t, fn)
	}
}

func (o Options) seeds() (first uint64, runs int, err error) {
	if o.Runs < 0 {
		return 0, 0, fmt.Errorf("sim: Runs is %d; it must not be negative", o.Runs)
	}
	if text := os.Getenv(seedVariable); text != "" {
		if first, err = strconv.ParseUint(text, 10, 64); err != nil {
			return 0, 0, fmt.Errorf("sim: $%s is %q; it must be a seed as a failed test prints it", seedVariable, text)
		}
		return first, 1, nil
	}
	if first = o.Seed; first == 0 {
		first = 1 + rand.Uint64N(1e12) // short enough to read out
	}
	return first, max(o.Runs, 1), nil
}
