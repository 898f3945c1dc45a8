package bbolt_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/axle/axle/examples/programs/storetest"
	"github.com/axle/axle/sim"
)

// module is set in the processes that again starts, which may run in any directory.
var module = os.Getenv("BBOLT_MODULE")

func sweep(t *testing.T, first uint64, runs int, args ...string) {
	t.Helper()
	writer := sim.Build(t, ".", sim.BuildOptions{Dir: cmp.Or(module, "v1.5.1")})
	sim.Test(t, sim.Options{Seed: first, Runs: runs}, func(t *testing.T, w *sim.World) {
		output := storetest.Run(t, w, writer, args...)
		if module != "" {
			fmt.Printf("history %x, output %x\n", w.Digest(), sha256.Sum256([]byte(output)))
		}
	})
}

func findsBug(t *testing.T) {
	t.Helper()
	if os.Getenv("FIND_BUGS") == "" {
		t.Skip("this test is meant to fail; set FIND_BUGS=1")
	}
}

func TestBug(t *testing.T) {
	findsBug(t)
	sweep(t, 1, 200, "-nosync", "sync-at-open")
}

// With bbolt's default options, a kill and then a power cut can corrupt the database:
//
//  1. Transaction N writes its meta page, and the process is killed before it syncs that.
//  2. The next process reads N from the page cache, since Open does not sync.
//  3. Transaction N+1 reuses pages that N has freed, and which N-1 still needs.
//  4. The power fails. Those pages have reached the device, and N's meta page has not.
//
// The database then opens as N-1, with pages of N+1. Calling DB.Sync after Open closes the gap.
func TestKillAndThenPowerCut(t *testing.T) {
	findsBug(t)
	sweep(t, 179, 5000)
}

func TestControl(t *testing.T) { sweep(t, 1, storetest.Seeds(200), "sync-at-open") }

// again runs a test of this binary in a new process.
func again(t *testing.T, test, directory string, env ...string) (output string, err error) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	absolute, err := filepath.Abs("v1.5.1")
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^"+test+"$")
	cmd.Dir, cmd.Env = directory, slices.Concat(os.Environ(), env, []string{"BBOLT_MODULE=" + absolute, "AXLE_JOBS="})
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestNoSyncLosesAcknowledgedTransactions(t *testing.T) {
	out, _ := again(t, "TestBug", "", "FIND_BUGS=1", "AXLE_SHRINK=0")
	if !strings.Contains(out, "violation: ") || strings.Contains(out, "does not replay") {
		t.Errorf("no violation that replays:\n%s", out)
	}
}

func TestSeedsReplayAloneAndElsewhere(t *testing.T) {
	histories := func(directory string, env ...string) []string {
		out, err := again(t, "TestControl", directory, env...)
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return regexp.MustCompile(`history .*`).FindAllString(out, -1)
	}
	seeds := storetest.Seeds(20)
	swept := histories("", fmt.Sprint("AXLE_SEEDS=1-", seeds))
	if distinct := slices.Compact(slices.Sorted(slices.Values(swept))); len(distinct) != seeds {
		t.Fatalf("%d seeds have %d histories", seeds, len(distinct))
	}
	for i, want := range swept {
		alone := histories(t.TempDir(), "AXLE_SEED="+strconv.Itoa(i+1), "TZ=Asia/Tokyo", "GOMAXPROCS=1", "GOGC=50", "TMPDIR="+t.TempDir())
		if !slices.Equal(alone, []string{want}) {
			t.Errorf("seed %d has %q in a sweep, and %q alone", i+1, want, alone)
		}
	}
}
