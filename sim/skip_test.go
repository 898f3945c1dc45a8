package sim_test

import (
	"testing"

	"github.com/axle/axle/sim"
)

func TestSweepIsSkippedOnlyIfEverySeedSkips(t *testing.T) {
	t.Setenv("AXLE_SEED", "")
	t.Setenv("AXLE_SEEDS", "")
	for _, c := range []struct {
		name, jobs string
		skips      int // how many of the first runs in each process
		want       bool
	}{
		{"one seed", "1", 1, false},
		{"all seeds", "1", 4, true},
		{"one seed of each job", "2", 1, false},
		{"all seeds of all jobs", "2", 4, true},
	} {
		var sweep *testing.T
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("AXLE_JOBS", c.jobs)
			sweep = t
			runs := 0
			sim.Test(t, sim.Options{Seed: 1, Runs: 4}, func(t *testing.T, _ *sim.World) {
				runs++
				if runs <= c.skips {
					t.SkipNow()
				}
			})
		})
		if sweep != nil && sweep.Skipped() != c.want {
			t.Errorf("%s: skipped is %v, want %v", c.name, sweep.Skipped(), c.want)
		}
	}
}
