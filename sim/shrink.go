package sim

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

const longestShrinking = 2 * time.Minute

var errPassed = errors.New("the seed did not fail again in a new process")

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
	ctx, cancel := context.WithTimeoutCause(context.Background(), limit, fmt.Errorf("it had taken %v", limit.Round(time.Second)))
	defer cancel()
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)

	s := search{ctx: ctx, abandon: abandon, best: r.replay}
	var all []int
	for _, f := range c.injected {
		all = append(all, f.number)
	}
	if !s.try(selection{faults: all}) {
		fmt.Fprintf(out, "The faults were not shrunk: %v.\n", cmp.Or(context.Cause(ctx), errPassed))
		return
	}
	s.dropRuns()
	s.dropWithOtherChance()
	fmt.Fprintf(out, "It fails with only %d of the %d faults of Chaos:\n", len(s.best.faults), len(all))
	for _, f := range c.injected {
		if slices.Contains(s.best.faults, f.number) {
			fmt.Fprintln(out, s.describe(f))
		}
	}
	if ctx.Err() != nil {
		fmt.Fprintf(out, "Fewer may do: the search ended early: %v.\n", context.Cause(ctx))
	}
	if path := s.best.timelinePath(); path != "" && s.failure(s.best, os.Getenv(timelineVariable)) != nil {
		section(out, "The timeline of that", "    "+path+"\n")
	}
	section(out, "Replay that with", fmt.Sprintf("    %s\n", s.best))
}

// describe prefers the short run's own words for a fault, since the test may have
// called Chaos there at another time or with other options.
func (s *search) describe(f fault) string {
	if own := regexp.MustCompile(fmt.Sprintf(`(\d+\.\d+s)(  #%d .*)`, f.number)).FindSubmatch(s.output); own != nil {
		return fmt.Sprintf("%13s%s", own[1], own[2])
	}
	return f.String()
}

// search holds the shortest run that is known to fail.
type search struct {
	ctx     context.Context
	abandon context.CancelCauseFunc
	best    replay
	output  []byte
}

func (s *search) try(fewer selection) bool {
	r := replay{s.best.test, s.best.seed, fewer}
	output := s.failure(r, "")
	if output != nil {
		s.best, s.output = r, output
	}
	return output != nil
}

func (s *search) without(from, count int) []int {
	return slices.Delete(slices.Clone(s.best.faults), from, min(from+count, len(s.best.faults)))
}

// dropRuns leaves out ever shorter runs of faults.
func (s *search) dropRuns() {
	for size := len(s.best.faults); size > 0; size /= 2 {
		for i := 0; i < len(s.best.faults); {
			if !s.try(selection{faults: s.without(i, size)}) {
				i += size
			}
		}
	}
}

// dropWithOtherChance goes on where a fault seems to be needed only because it
// shifts the delays and the scheduling that follow it.
func (s *search) dropWithOtherChance() {
	const fruitless = 30 // variants in a row that end the search
	for variant, last := uint64(0), uint64(fruitless); variant <= last && s.ctx.Err() == nil; variant++ {
		for i := 0; i < len(s.best.faults); {
			if s.try(selection{s.without(i, 1), variant}) {
				last = variant + fruitless
			} else {
				i++
			}
		}
	}
}

// failure runs the test binary again, with the flags that are the test's own. It
// returns the output if the seed failed.
func (s *search) failure(r replay, timelines string) []byte {
	program, err := os.Executable()
	if err != nil {
		s.abandon(err)
		return nil
	}
	cmd := exec.CommandContext(s.ctx, program, "-test.run="+r.pattern())
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") || f.Name == "test.short" {
			cmd.Args = append(cmd.Args, fmt.Sprintf("-%s=%s", f.Name, f.Value))
		}
	})
	cmd.Dir, cmd.WaitDelay = startingFolder, time.Second
	cmd.Env = slices.Concat(os.Environ(), r.environment(), []string{
		timelineVariable + "=" + timelines,
		"GORACE=atexit_sleep_ms=0 " + os.Getenv("GORACE"), // or each try that passes waits a second
	})
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		s.abandon(err)
	}
	if err == nil || !bytes.Contains(out, []byte(r.verdict())) {
		return nil
	}
	return out
}
