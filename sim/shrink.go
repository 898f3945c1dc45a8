package sim

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

const longestShrinking = 2 * time.Minute

// startingFolder is where the test binary began, before any test could move.
var startingFolder, _ = os.Getwd()

// shrink looks for the faults of Chaos that the failure needs. Each try is a new
// process: that keeps its output and its panics away from this one, and shows
// that the printed command works.
func (r *run) shrink(t *testing.T) {
	c, out := &r.world.chaos, t.Output()
	if len(c.injected) == 0 || r.replay.faults != nil || !r.world.replays() {
		return
	}
	limit := longestShrinking
	if deadline, ok := t.Deadline(); ok {
		limit = min(limit, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()

	short := r.replay
	if short.faults = slices.Sorted(slices.Values(c.injected)); !short.fails(ctx, "") {
		fmt.Fprintln(out, "The seed did not fail again in a new process, so its faults were not shrunk.")
		return
	}
	short.faults = minimise(short.faults, func(faults []int) bool { return replay{short.test, short.seed, faults}.fails(ctx, "") })
	fmt.Fprintf(out, "It fails with only %d of the %d faults of Chaos:\n", len(short.faults), len(c.injected))
	for _, number := range short.faults {
		fmt.Fprintln(out, c.planned[number-1])
	}
	if ctx.Err() != nil {
		fmt.Fprintf(out, "Fewer may do: the search ended after %v.\n", limit.Round(time.Second))
	}
	if path := short.timelinePath(); path != "" && short.fails(ctx, os.Getenv(timelineVariable)) {
		section(out, "The timeline of that", "    "+path+"\n")
	}
	section(out, "Replay that with", fmt.Sprintf("    %s\n", short))
}

// minimise drops ever shorter runs of faults, until none can go by itself.
func minimise(faults []int, fails func([]int) bool) []int {
	for size := len(faults); size > 0; {
		before := len(faults)
		for i := 0; i < len(faults); {
			if fewer := slices.Delete(slices.Clone(faults), i, min(i+size, len(faults))); fails(fewer) {
				faults = fewer
			} else {
				i += size
			}
		}
		if size > 1 || len(faults) == before {
			size /= 2
		}
	}
	return faults
}

// fails runs the test binary again, with the flags that are the test's own.
func (r replay) fails(ctx context.Context, timelines string) bool {
	program, err := os.Executable()
	if err != nil {
		return false
	}
	cmd := exec.CommandContext(ctx, program, "-test.run="+r.pattern())
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") || f.Name == "test.short" {
			cmd.Args = append(cmd.Args, fmt.Sprintf("-%s=%s", f.Name, f.Value))
		}
	})
	cmd.Dir, cmd.WaitDelay = startingFolder, time.Second
	cmd.Env = slices.Concat(os.Environ(), r.environment(), []string{timelineVariable + "=" + timelines})
	out, err := cmd.CombinedOutput()
	return err != nil && bytes.Contains(out, []byte(r.verdict()))
}
