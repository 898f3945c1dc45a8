// Package replaytest checks the simulator's promise: that any seed of a sweep
// does exactly the same when it runs alone, in a new process.
package replaytest

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/sim"
)

var (
	seeds = flag.Int("seeds", 5, "how many seeds each sweep tries")
	alone = flag.Bool("alone", true, "under simtest, replay each seed in a new process")
)

// Sweep is sim.Test for a function that returns its results. Under simtest it
// then replays each seed, and compares the digest and those results.
func Sweep(t *testing.T, fn func(*testing.T, *sim.World) any) {
	t.Helper()
	var outcomes []string
	var simulated time.Duration
	sim.Test(t, sim.Options{Seed: 1, Runs: *seeds, SeedCrypto: true}, func(t *testing.T, w *sim.World) {
		began := time.Now()
		results := sha256.Sum256(fmt.Append(nil, fn(t, w)))
		outcomes = append(outcomes, fmt.Sprintf("digest %016x, results %x", w.Digest(), results[:8]))
		simulated += time.Since(began)
	})
	t.Logf("simulated %v; the first run had %s", simulated, outcomes[0])
	if !sim.Exact() || !*alone || os.Getenv("AXLE_SEED") != "" {
		return
	}
	for i, outcome := range outcomes {
		if out, passed := Again(t, "^"+t.Name()+"$", fmt.Sprint("AXLE_SEED=", i+1)); !passed || !strings.Contains(out, outcome) {
			t.Errorf("seed %d had %s in the sweep, but alone:\n%s", i+1, outcome, out)
		}
	}
}

// Again runs the tests that match in a new process, with more environment variables.
func Again(t *testing.T, pattern string, env ...string) (output string, passed bool) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", pattern)
	cmd.Env = append(append(os.Environ(), "GORACE=atexit_sleep_ms=0"), env...)
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}
