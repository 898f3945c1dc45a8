package sim_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/sim"
)

// traces returns the trace of each of 40 seeds.
func traces(t *testing.T, fn func(t *testing.T, w *sim.World)) []string {
	var trace strings.Builder
	sim.Test(t, sim.Options{Seed: 1, Runs: 40, Trace: &trace}, func(t *testing.T, w *sim.World) {
		trace.WriteString("\f")
		fn(t, w)
	})
	return strings.Split(trace.String(), "\f")[1:]
}

func TestEachSeedHasItsOwnKindsOfFault(t *testing.T) {
	mixes := func() map[string]int {
		seeds := map[string]int{}
		for _, trace := range traces(t, func(t *testing.T, w *sim.World) {
			s := newScene(t, w, sim.Faults{})
			w.Chaos(sim.ChaosOptions{Every: 400 * ms})
			s.run(time.Minute)
		}) {
			has := func(text string) bool { return strings.Contains(trace, text) }
			seeds[fmt.Sprint(has("partitioned"), has("blocked"), has("stalls"), has("reset"))]++
		}
		return seeds
	}
	const all = "true true true true"
	if varied := mixes(); len(varied) < 8 || varied[all] == 0 {
		t.Errorf("the seeds have these kinds: %v", varied)
	}
	t.Setenv("AXLE_WITHOUT", "variety")
	equal(t, "seeds with every kind", mixes()[all], 40)
}

func TestClocksStepWithinTheirLimitAndComeBack(t *testing.T) {
	steps := regexp.MustCompile(`steps its clock by (\S+)`)
	run := func(limit time.Duration) string {
		return strings.Join(traces(t, func(t *testing.T, w *sim.World) {
			s := newScene(t, w, sim.Faults{})
			w.Chaos(sim.ChaosOptions{Clocks: limit})
			s.run(time.Minute)
			equal(t, "the client's clock is ahead by", time.Until(s.client.Now()).Round(0), 0)
		}), "")
	}
	equal(t, "a step by default", steps.FindString(run(0)), "")
	var largest time.Duration
	for _, step := range steps.FindAllStringSubmatch(run(time.Hour), -1) {
		largest = max(largest, must(time.ParseDuration(step[1])).Abs())
	}
	if largest < time.Hour/2 || largest > time.Hour {
		t.Errorf("the largest step is %v", largest)
	}
}

// A rename that is not durable for a microsecond of each second is all but safe from faults at random times.
func TestAimHitsANarrowWindow(t *testing.T) {
	hits := func() (count int) {
		sim.Test(t, sim.Options{Seed: 1, Runs: 20}, func(_ *testing.T, w *sim.World) {
			var renamed time.Time
			boot := func(host string) {
				d := w.Disk(host)
				w.Go(host, func(ctx context.Context, _ *sim.Net) {
					for ctx.Err() == nil {
						if file, err := d.OpenFile("new", os.O_CREATE|os.O_WRONLY, 0o600); err == nil && file.Close() == nil && d.Rename("new", "old") == nil {
							renamed = time.Now()
						}
						select {
						case <-time.After(time.Second):
						case <-ctx.Done():
						}
					}
					if time.Since(renamed) < time.Microsecond {
						count++
					}
				})
			}
			boot("host")
			w.Chaos(sim.ChaosOptions{Restart: boot})
			must(0, w.Run(time.Minute+time.Second/3))
		})
		return count
	}
	if aimed := hits(); aimed < 5 {
		t.Errorf("%d crashes came just after a rename", aimed)
	}
	t.Setenv("AXLE_WITHOUT", "aim")
	equal(t, "crashes just after a rename, without aim", hits(), 0)
}

func TestHostWithALoopOnlyCrashesAndIsUpAtTheEnd(t *testing.T) {
	all := strings.Join(traces(t, func(t *testing.T, w *sim.World) {
		loop := w.Host("host", axle.Options{})
		w.Chaos(sim.ChaosOptions{For: 20 * time.Second, Restart: func(host string) {
			equal(t, "the old loop is closed", loop.Post(func() {}) != nil, true)
			loop = w.Host(host, axle.Options{})
		}})
		must(0, w.Run(20*time.Second))
		last := loop
		must(0, w.Run(time.Minute))
		equal(t, "the loop at the end", loop, last)
		must(0, loop.Post(func() {}))
	}), "")
	says(t, all, "crashes")
}

func TestProgramsAreKilledStoppedAndHitAtTheirCalls(t *testing.T) {
	victim := sim.Build(t, "./testdata/victim", sim.BuildOptions{})
	var trace strings.Builder
	seen := map[string]bool{}
	sim.Test(t, sim.Options{Seed: 1, Runs: 12, Trace: &trace}, func(t *testing.T, w *sim.World) {
		trace.Reset()
		last := w.Exec("host", sim.Command{Program: victim})
		crashed := false
		w.Chaos(sim.ChaosOptions{For: 40 * time.Second, Restart: func(host string) {
			if _, err := last.Wait(0); err != nil {
				t.Fatalf("Restart was called too early: %v", err)
			}
			life, output := trace.String(), strings.Fields(last.Output())
			if !crashed && strings.Count(last.Output(), `found ""`) > 0 && strings.Count(life, "starts victim") > 1 {
				t.Error("unsynced data was lost without a power cut")
			}
			_, life, _ = strings.Cut(life[strings.LastIndex(life, "starts victim"):], "\n")
			crashed = crashed || strings.Contains(trace.String(), "crashes")
			for _, end := range []string{"crashes", "SIGKILL", "SIGTERM"} {
				seen[end] = seen[end] || strings.Contains(life, end)
			}
			if len(output) > 2 {
				_, err := w.Disk(host).Stat("new")
				seen[fmt.Sprint(output[len(output)-1], ", renamed ", err != nil)] = true
			}
			last = w.Exec(host, sim.Command{Program: victim})
		}})
		must(0, w.Run(time.Minute))
	})
	for _, want := range []string{"crashes", "SIGKILL", "SIGTERM", "sync, renamed false", "rename, renamed false", "rename, renamed true", "reply, renamed true"} {
		equal(t, want, seen[want], true)
	}
}
