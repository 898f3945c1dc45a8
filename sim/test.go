package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"

	"github.com/axle/axle/internal/driver/simulated"
)

const seedVariable = "AXLE_SEED"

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
}

// Test runs fn once for each seed, in a testing/synctest bubble, and closes the
// world afterwards. At the first run that fails, panics or leaves a goroutine
// blocked, it prints the seed, the last events and the command that replays the
// run, and ends the test.
//
// The limits of synctest.Test apply: fn must not call t.Run or t.Parallel, and
// must use the t that it is given. Call Test on the test's goroutine.
func Test(t *testing.T, o Options, fn func(t *testing.T, w *World)) {
	t.Helper()
	first, runs, err := o.seeds()
	if err != nil {
		t.Fatal(err)
	}
	if o.Seed == 0 {
		t.Logf("sim: the first seed is %d", first) // for a run that hangs
	}
	for i := range runs {
		r := run{seed: first + uint64(i), seedCrypto: o.SeedCrypto}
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

// run is one seed's.
type run struct {
	seed       uint64
	seedCrypto bool
	world      *World
	reported   bool
}

func (r *run) inBubble(t *testing.T, fn func(*testing.T, *World)) {
	t.Helper()
	passed := false
	defer func() {
		if !passed {
			r.report(t.Output(), t.Name())
		}
	}()
	synctest.Test(t, func(t *testing.T) { r.live(t, fn) })
	passed = true
}

func (r *run) live(t *testing.T, fn func(*testing.T, *World)) {
	if r.seedCrypto {
		cryptotest.SetGlobalRandom(t, r.seed)
	}
	r.world = &World{t: t, net: simulated.NewWorld(r.seed)}
	r.world.net.RememberUntil(t.Failed)
	t.Cleanup(r.world.linger) // It runs last, after the clean-ups that fn adds.
	defer func() {
		if v := recover(); v != nil {
			r.report(os.Stderr, t.Name()) // The process ends without showing t's output.
			panic(v)
		}
		if t.Failed() {
			r.report(t.Output(), t.Name()) // before closing adds events of its own
		}
		r.world.close()
	}()
	fn(t, r.world)
}

func (r *run) report(out io.Writer, test string) {
	if r.reported || r.world == nil {
		return
	}
	r.reported = true
	fmt.Fprintf(out, "sim: seed %d failed. The last events before that:\n%sReplay it with:\n    %s\n",
		r.seed, r.world.net.Recent(), replayCommand(r.seed, test))
}

func replayCommand(seed uint64, test string) string {
	levels := strings.Split(test, "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	pattern := strings.ReplaceAll(strings.Join(levels, "/"), "'", `'\''`)
	target := "."
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasSuffix(info.Path, ".test") {
		target = strings.TrimSuffix(info.Path, ".test")
	}
	return fmt.Sprintf("%s=%d go test -run '%s' %s", seedVariable, seed, pattern, target)
}
