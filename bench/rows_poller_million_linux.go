package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func init() {
	register(
		row{id: "poller/scale/memory", work: "Resident memory, a million targets every 2 min, with the store", unit: asBytes, slices: 1, ours: residentAtScale(buildAxle)},
		row{id: "poller/scale/start", work: "CPU time until the web port answers, a million targets, from a full store", slices: 1, ours: startAtScale(buildAxle)},
		row{id: "poller/scale/metrics", work: "CPU time for `/metrics`, 50,000 targets", slices: 7, ours: scrapeAtScale(buildAxle)},
		row{id: "poller/scale/outage", work: "CPU time for each of a million targets that all go down at once, and are stored", slices: 1, ours: outageAtScale(true)},
		row{id: "poller/scale/outage-unstored", work: "The same without the store", slices: 1, ours: outageAtScale(false)},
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

// startAtScale fills the store in its warm-up, and then measures a restart.
func startAtScale(build func(*bench) string) side {
	return func(b *bench) func() sample {
		c := newCrowd(b, scaledTargets(b, 1_000_000, 500))
		program, text := build(b), crowdFile(b, c, time.Duration(b.size(120_000, 400))*time.Millisecond)
		var p *poller
		return func() sample {
			if p == nil {
				p = startPoller(b, program, text)
				c.awaitRound(b)
				time.Sleep(storeLag)
				return sample{}
			}
			p.restart()
			p.get("/-/healthy")
			spent, err := cpuTime(p.pid)
			b.check(err)
			if got := p.sums("axle_check_targets{")[0]; int(got) != c.size {
				b.Fatalf("%v targets were loaded, want %d", got, c.size)
			}
			return sample{Cost: float64(spent)}
		}
	}
}

// storeLag is the most that a kill may lose.
const storeLag = 2 * time.Second

// outageAtScale has every target come up in its warm-up. It then measures the period in which all go down.
func outageAtScale(stored bool) side {
	return func(b *bench) func() sample {
		c, period := newCrowd(b, scaledTargets(b, 1_000_000, 500)), time.Duration(b.size(120_000, 400))*time.Millisecond
		program, text, flag := buildAxle(b), crowdFile(b, c, period), "--storage.path="
		if stored {
			flag += scratchFolder(b)
		}
		var p *poller
		return func() sample {
			if p == nil {
				p = startPoller(b, program, text, flag)
				c.awaitRound(b)
				return sample{}
			}
			c.refuse(b)
			s := b.cpuOf(p.pid, func() int {
				time.Sleep(period + storeLag)
				return c.size
			})
			s.Note = describeOutage(b, p, c.size)
			if stored {
				p.restart()
				if down := p.get("/api/v1/targets?show=down&limit=1"); !strings.Contains(down, fmt.Sprintf(`"total":%d,`, c.size)) {
					b.Fatalf("after a kill not every target is down: %s", down)
				}
			}
			return s
		}
	}
}

// describeOutage fails unless each target has changed once, from up to down.
func describeOutage(b *bench, p *poller, targets int) string {
	resident := b.resident(p.pid)
	sums := p.sums("axle_check_up{", "axle_check_changes_total{", "axle_scheduler_accuracy_ratio", `axle_scheduler_lateness_seconds{*"99"`)
	if sums[0] != 0 || int(sums[1]) != targets {
		b.Fatalf("%v of %d targets are up, after %v changes", sums[0], targets, sums[1])
	}
	return fmt.Sprintf("accuracy %s; lateness p99 %s; no false down; resident %s", asPercent(100*sums[2]), asDuration(1e9*sums[3]), asBytes(resident))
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
