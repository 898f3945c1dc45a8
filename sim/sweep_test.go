package sim_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

const (
	sweepVariable = "SIM_TEST_SWEEP"
	notesVariable = "SIM_TEST_NOTES"
)

var runsSoFar int

func say(s *scene, text string) {
	near, _ := s.connect(port.Options{})
	near.write(text)
	s.run(time.Second)
}

// sweeps are the bodies of TestSweep. Each gets a number that only the seed decides.
var sweeps = map[string]func(s *scene, mark uint64){
	"notes": func(_ *scene, mark uint64) {
		must(0, os.WriteFile(filepath.Join(os.Getenv(notesVariable), fmt.Sprint(mark, ".", os.Getpid())), nil, 0o600))
	},
	"one fails": func(s *scene, mark uint64) {
		if os.Getenv(notesVariable) == strconv.FormatUint(mark, 10) {
			s.t.Error("wrong answer")
		}
	},
	"fails in a job": func(s *scene, _ uint64) {
		if os.Getenv("AXLE_SEED") != "" {
			s.t.Error("only in a job")
		}
	},
	"steady":      func(s *scene, _ uint64) { say(s, "hello") },
	"other bytes": func(s *scene, _ uint64) { say(s, fmt.Sprintf("%09d", os.Getpid())) },
	"other event": func(s *scene, _ uint64) {
		runsSoFar++
		if runsSoFar == 2 {
			s.Partition("client", "server")
		}
	},
	"stale state": func(s *scene, _ uint64) {
		runsSoFar++
		if runsSoFar == 2 {
			s.t.Error("wrong answer")
		}
	},
	"chaos": func(s *scene, _ uint64) {
		s.Chaos(sim.ChaosOptions{})
		s.run(time.Minute)
	},
	"exit": func(s *scene, _ uint64) {
		s.Go("server", func(ctx context.Context, _ *sim.Net) {
			<-ctx.Done()
			log.Fatal("the disk is gone")
		})
		s.run(0)
		s.Crash("server")
	},
	"signal": func(s *scene, _ uint64) {
		s.Go("server", func(context.Context, *sim.Net) { signal.Notify(make(chan os.Signal, 1), os.Interrupt) })
		s.run(0)
	},
	"process": func(s *scene, _ uint64) { s.Go("server", func(context.Context, *sim.Net) {}) },
}

func markOf(s *scene) uint64 { return s.client.Rand().Uint64() }

func marksOf(t *testing.T, first uint64, count int) (marks []string) {
	sim.Test(t, sim.Options{Seed: first, Runs: count}, func(t *testing.T, w *sim.World) {
		marks = append(marks, fmt.Sprint(markOf(newScene(t, w, sim.Faults{}))))
	})
	return marks
}

func TestSweep(t *testing.T) {
	body, ok := sweeps[os.Getenv(sweepVariable)]
	if !ok {
		t.Skip("this is a child of the tests of sweeps")
	}
	sim.Test(t, sim.Options{Seed: 1}, func(*testing.T, *sim.World) {}) // A child must not take this call for the next.
	sim.Test(t, sim.Options{Seed: 1, Runs: 3}, func(t *testing.T, w *sim.World) {
		s := newScene(t, w, sim.Faults{})
		body(s, markOf(s))
	})
}

func sweep(t *testing.T, name string, env ...string) string {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^TestSweep$")
	cmd.Env = slices.Concat(os.Environ(), env, []string{sweepVariable + "=" + name, "GORACE=atexit_sleep_ms=0"})
	out, _ := cmd.CombinedOutput() // The caller reads the verdict there.
	return string(out)
}

func TestRangeOfSeedsIsSpreadOverJobs(t *testing.T) {
	folder := t.TempDir()
	says(t, sweep(t, "notes", "AXLE_SEEDS=10-17", "AXLE_JOBS=3", notesVariable+"="+folder), "PASS: TestSweep")
	var marks []string
	processes := map[string]bool{}
	for _, entry := range must(os.ReadDir(folder)) {
		mark, process, _ := strings.Cut(entry.Name(), ".")
		marks, processes[process] = append(marks, mark), true
	}
	equal(t, "seeds", fmt.Sprint(marks), fmt.Sprint(slices.Sorted(slices.Values(marksOf(t, 10, 8)))))
	equal(t, "processes", len(processes), 3)
}

func TestSweepThatPassesSaysWhatItTried(t *testing.T) {
	says(t, sweep(t, "steady", "AXLE_SEEDS=10-17", "AXLE_JOBS=2"), "seeds 10 to 17 passed\n")
	says(t, sweep(t, "steady", "AXLE_VERIFY=1"), "seeds 1 to 3 passed and replayed\n")
	says(t, sweep(t, "chaos", "AXLE_FAULTS=none", "AXLE_WITHOUT=aim"), "seeds 1 to 3 passed, with AXLE_FAULTS=none, with AXLE_WITHOUT=aim\n")
	equal(t, "a summary after a failure", strings.Contains(sweep(t, "stale state"), "to 3 passed"), false)
}

func TestReplayNamesTheFaultsThatItLacked(t *testing.T) {
	out := sweep(t, "chaos", "AXLE_SEED=1", "AXLE_FAULTS=1,999")
	_, last, _ := strings.Cut(out, "seed 1 passed") // TestSweep's first call has no Chaos.
	says(t, last, `fault 999 of \$AXLE_FAULTS was not injected`, "seed 1 passed, with AXLE_FAULTS=1,999\n")
	equal(t, "a doubt about fault 1", strings.Contains(last, "fault 1 of"), false)
}

func TestFailureInAJobIsReportedAsUsual(t *testing.T) {
	out := sweep(t, "one fails", "AXLE_SEEDS=10-17", "AXLE_JOBS=3", notesVariable+"="+marksOf(t, 14, 1)[0])
	says(t, out, "wrong answer", "seed 14 failed", "AXLE_SEED=14 ")
	equal(t, "a doubt", strings.Contains(out, "not replay"), false)
	says(t, sweep(t, "fails in a job", "AXLE_JOBS=2"), "seed 2 does not replay", "only in a job", "FAIL: TestSweep")
}

func TestVerifyShowsTheFirstEventThatDiffers(t *testing.T) {
	says(t, sweep(t, "steady", "AXLE_VERIFY=1", "AXLE_JOBS=2"), "PASS: TestSweep")
	says(t, sweep(t, "other bytes"), "PASS: TestSweep")
	says(t, sweep(t, "other bytes", "AXLE_VERIFY=1"), "seed 1 does not replay", `first event that differs.*\n.* writes 9 bytes`, "FAIL: TestSweep")
	says(t, sweep(t, "other event", "AXLE_VERIFY=1"), "seed 2 does not replay", `this process has:\n.* is partitioned\n.*new process has:\n.* the run ends`)
}

func TestFailureThatDoesNotReplaySaysSo(t *testing.T) {
	says(t, sweep(t, "stale state"), "seed 2 failed", "The seed does not replay. In a new process it passes")
}

func TestReplayOfGoroutinesIsSkippedWithoutSimtest(t *testing.T) {
	out := sweep(t, "process", "AXLE_SEED=3")
	if sim.Exact() {
		says(t, out, "PASS: TestSweep")
		return
	}
	says(t, out, `only go run \S+/simtest replays seed 3`, "SKIP: TestSweep")
	says(t, sweep(t, "process"), "PASS: TestSweep")
	says(t, sweep(t, "steady", "AXLE_SEED=3"), "PASS: TestSweep")
}

func TestProcessThatEndsTheBinaryLeavesTheSeed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it takes a shell")
	}
	says(t, sweep(t, "exit", "AXLE_SEEDS=7"), "the disk is gone", "seed 7", "World.Exec")
	says(t, sweep(t, "signal", "AXLE_SEEDS=7"), "seed 7", "signal.Notify", "World.Exec")
	equal(t, "the notice of a run that passes", strings.Contains(sweep(t, "process"), "ended during"), false)
}

func TestBadVariablesAreRefused(t *testing.T) {
	says(t, sweep(t, "steady", "AXLE_SEEDS=9-2", "AXLE_JOBS=0", "AXLE_VERIFY=please", "AXLE_SHRINK=5", "AXLE_WITHOUT=luck"),
		`\$AXLE_WITHOUT is "luck"`,
		`\$AXLE_SEEDS is "9-2"`, `\$AXLE_JOBS is "0"`, `\$AXLE_VERIFY is "please"`, `\$AXLE_SHRINK is "5"`, "FAIL: TestSweep")
}
