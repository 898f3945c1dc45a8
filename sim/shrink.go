package sim

import (
	"context"
	"fmt"
	"os"
	"slices"
)

// shrink looks for the faults of Chaos that a failure needs. Each try is a new process.
func (s *sweep) shrink(r *run) {
	c, out := &r.world.chaos, s.t.Output()
	if len(c.injected) == 0 || r.replay.faults != nil || !r.world.replays() || s.shrinkFor == 0 {
		return
	}
	ctx, cancel := s.limited(s.shrinkFor)
	defer cancel()
	k := shrinker{sweep: s, ctx: ctx, best: r.replay, described: c.describe()}
	k.best.faults = c.numbers()
	k.dropRuns()
	k.dropWithOtherChance()

	if kept := len(k.best.faults); kept < len(c.injected) {
		fmt.Fprintf(out, "It fails with only %d of the %d faults of Chaos:\n", kept, len(c.injected))
	} else {
		fmt.Fprintf(out, "It still needs %d of the %[1]d faults of Chaos:\n", kept)
	}
	for _, line := range k.described {
		fmt.Fprintln(out, line)
	}
	if k.err != nil {
		fmt.Fprintf(out, "Fewer may do: the search ended early: %v. $%s sets its time.\n", k.err, shrinkVariable)
	}
	if path := k.best.timelinePath(); path != "" && k.draw() {
		section(out, "The timeline of that", "    "+path+"\n")
	}
	section(out, "Replay that with", fmt.Sprintf("    %s\n", k.best))
}

// shrinker holds the shortest run that is known to fail.
type shrinker struct {
	sweep     *sweep
	ctx       context.Context
	err       error // ends the search
	best      replay
	described []string // its faults, in that run's own words
}

func (k *shrinker) try(fewer selection) bool {
	if k.err != nil {
		return false
	}
	r := k.best
	r.selection = fewer
	var o outcome
	o, k.err = k.sweep.runAlone(k.ctx, r, task{})
	if k.err != nil || o.Passed > 0 || !o.Ended { // A run that ended its process is another failure.
		return false
	}
	k.best, k.described = r, o.Faults
	return true
}

// draw has time of its own, since the search may have used up its own.
func (k *shrinker) draw() bool {
	ctx, cancel := k.sweep.limited(k.sweep.shrinkFor)
	defer cancel()
	o, err := k.sweep.runAlone(ctx, k.best, task{timelines: os.Getenv(timelineVariable)})
	return err == nil && o.Passed == 0
}

func (k *shrinker) without(from, count int) []int {
	return slices.Delete(slices.Clone(k.best.faults), from, min(from+count, len(k.best.faults)))
}

// dropRuns leaves out ever shorter runs of faults.
func (k *shrinker) dropRuns() {
	for size := len(k.best.faults); size > 0; size /= 2 {
		for i := 0; i < len(k.best.faults); {
			if !k.try(selection{faults: k.without(i, size)}) {
				i += size
			}
		}
	}
}

// dropWithOtherChance goes on where a fault seems to be needed only because it
// shifts the delays and the scheduling that follow it.
func (k *shrinker) dropWithOtherChance() {
	const fruitless = 30 // variants in a row that end the search
	for variant, last := uint64(0), uint64(fruitless); variant <= last && k.err == nil; variant++ {
		for i := 0; i < len(k.best.faults); {
			if k.try(selection{k.without(i, 1), variant}) {
				last = variant + fruitless
			} else {
				i++
			}
		}
	}
}
