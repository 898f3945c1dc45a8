package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func init() {
	register(
		row{id: "poller/scale/memory", work: "Resident memory, a million targets every 2 min", unit: asBytes, slices: 1, ours: residentAtScale(buildAxle)},
		row{id: "poller/scale/start", work: "CPU time until the web port answers, a million targets", slices: 1, ours: startAtScale(buildAxle)},
		row{id: "poller/scale/metrics", work: "CPU time for `/metrics`, 50,000 targets", slices: 7, ours: scrapeAtScale(buildAxle)},
	)
}

// crowdFile returns a configuration that connects to the crowd, from a target file.
func crowdFile(b *bench, c *crowd, every time.Duration) string {
	path := filepath.Join(scratchFolder(b), "targets.json")
	b.check(os.WriteFile(path, c.list(c.size), 0o600))
	return fmt.Sprintf("modules: {m: {prober: tcp}}\nchecks: [{module: m, every: %v, target_files: ['%s']}]", every, path)
}

// withoutWarmUp is for a slice that takes minutes, and starts a process of its own.
func withoutWarmUp(slice func() sample) func() sample {
	warm := false
	return func() sample {
		if !warm {
			warm = true
			return sample{}
		}
		return slice()
	}
}

// residentAtScale gives the most that the process holds in the eighth of a period
// after every target has had a run.
func residentAtScale(build func(*bench) string) side {
	return func(b *bench) func() sample {
		c, period := newCrowd(b, scaledTargets(b, 1_000_000, 500)), time.Duration(b.size(120_000, 400))*time.Millisecond
		program, text := build(b), crowdFile(b, c, period)
		return withoutWarmUp(func() (s sample) {
			p := startPoller(b, program, text)
			defer p.end(0)
			c.awaitRound(b)
			for range 30 {
				time.Sleep(period / 240)
				s.Cost = max(s.Cost, b.resident(p.pid))
			}
			return s
		})
	}
}

func startAtScale(build func(*bench) string) side {
	return func(b *bench) func() sample {
		c := newCrowd(b, scaledTargets(b, 1_000_000, 500))
		program, text := build(b), crowdFile(b, c, 2*time.Minute)
		return withoutWarmUp(func() sample {
			p := startPoller(b, program, text)
			defer p.end(0)
			p.get("/-/healthy")
			spent, err := cpuTime(p.pid)
			b.check(err)
			if got := p.sums("axle_check_targets{")[0]; int(got) != c.size {
				b.Fatalf("%v targets were loaded, want %d", got, c.size)
			}
			return sample{Cost: float64(spent)}
		})
	}
}

// scrapeAtScale has a period so long that next to nothing is polled meanwhile.
func scrapeAtScale(build func(*bench) string) side {
	return func(b *bench) func() sample {
		c := newCrowd(b, scaledTargets(b, 50_000, 500))
		p := startPoller(b, build(b), crowdFile(b, c, time.Duration(b.size(86_400, 1))*time.Second))
		for deadline := time.Now().Add(patience / 2); int(p.sums("axle_check_up{")[0]) < c.size; time.Sleep(time.Second) {
			if time.Now().After(deadline) {
				b.Fatalf("not every target is up")
			}
		}
		return func() sample {
			return b.cpuOf(p.pid, func() int {
				const scrapes = 3
				for range scrapes {
					if passed := p.sums("probe_success{")[0]; int(passed) != c.size {
						b.Fatalf("%v probes have passed, want %d", passed, c.size)
					}
				}
				return scrapes
			})
		}
	}
}
