package main

import (
	"fmt"
	"net"
	"os"
	"strings"
	"time"
)

func init() {
	register(
		row{
			id: "poller/accuracy/healthy", work: "Accuracy, 50,000 targets every 10 s",
			ours: pollerAccuracy(0), unit: asPercent, slices: 1,
		},
		row{
			id: "poller/accuracy/hanging", work: "The same with 5,000 of them hanging",
			ours: pollerAccuracy(10), unit: asPercent, slices: 1,
		},
	)
	for _, targets := range []int{10_000, 100_000} {
		register(row{
			id: fmt.Sprintf("poller/load/%dk", targets/1000), work: grouped(targets), slices: 3,
			series: "Poller: CPU time to start, for each target", ours: pollerLoad(targets),
		})
	}
}

func asPercent(v float64) string { return fmt.Sprintf("%.2f %%", v) }

// pollerAccuracy polls 250 addresses with 200 checks each, while the metrics and
// the dashboard are fetched once in every period.
func pollerAccuracy(percentHanging int) side {
	return func(b *bench) func() sample {
		const addresses = 250
		checks, period := b.size(200, 1), time.Duration(b.size(10_000, 500))*time.Millisecond
		silent, _ := listenInSilence(b, addresses*percentHanging/100)
		healthy := listenOnMany(b, addresses-len(silent), func(c net.Conn) {
			buffer := make([]byte, 16)
			if _, err := c.Read(buffer); err == nil {
				_, _ = c.Write([]byte("+PONG\r\n")) // The poller counts a failure.
				_, _ = c.Read(buffer)
			}
		})
		text := pollerModules + "checks:\n" + checksOn("ping", checks, period, healthy)
		if len(silent) > 0 {
			text += strings.ReplaceAll(checksOn("ping_in_time", checks, period, silent), "name: 'c", "name: 'silent")
		}
		p := startAxle(b, text)

		periods := 2 // to warm up: by then the hanging have timed out once
		return func() sample {
			defer func() { periods = b.size(max(int(b.role.Soak/(10*time.Second)), 1), 1) }()
			s, metrics := watchPoller(b, p, period, periods)
			if up := sumOf(metrics, "axle_check_up", ""); int(up) != checks*len(healthy) {
				b.Fatalf("%v targets are up, want %d", up, checks*len(healthy))
			}
			return s
		}
	}
}

// watchPoller gives the lowest accuracy that it sees.
func watchPoller(b *bench, p *poller, period time.Duration, periods int) (s sample, metrics string) {
	var resident []float64
	var scrape, page time.Duration
	s.Cost = 100
	ticks := time.Tick(period)
	for range periods {
		<-ticks
		began := time.Now()
		metrics = p.get("/metrics")
		scrape, began = max(scrape, time.Since(began)), time.Now()
		p.get("/")
		page = max(page, time.Since(began))
		s.Cost = min(s.Cost, 100*sumOf(metrics, "axle_scheduler_accuracy_ratio", ""))
		resident = append(resident, b.resident(p.pid))
	}
	late := func(percentile string) string {
		return asDuration(1e9 * sumOf(metrics, "axle_scheduler_lateness_seconds", `"`+percentile+`"`))
	}
	half := len(resident) / 2
	s.Note = fmt.Sprintf("lateness p50 %s, p99 %s; %v missed, %v skipped; resident %s, then %s; slowest `/metrics` %s, dashboard %s",
		late("50"), late("99"), sumOf(metrics, "axle_scheduler_missed_runs_total", ""), sumOf(metrics, "axle_probes_skipped_total", ""),
		asBytes(percentile(resident[:max(half, 1)], 50)), asBytes(percentile(resident[half:], 50)),
		asDuration(float64(scrape)), asDuration(float64(page)))
	return s, metrics
}

// pollerLoad measures a start from a target file, up to the first answer of the
// web server. The targets are sockets that do not exist.
func pollerLoad(targets int) side {
	return func(b *bench) func() sample {
		targets, dir, program := b.size(targets, targets/100), scratchFolder(b), buildAxle(b)
		var list strings.Builder
		for i := range targets {
			fmt.Fprintf(&list, `,"%s/%d"`, dir, i)
		}
		b.check(os.WriteFile(dir+"/targets.json", []byte(`[{"targets":[`+list.String()[1:]+`]}]`), 0o600))
		text := fmt.Sprintf("modules: {m: {prober: unix}}\nchecks: [{module: m, every: 1h, target_files: ['%s/targets.json']}]", dir)
		return func() sample {
			p := startPoller(b, program, text)
			defer p.end(0)
			p.get("/-/healthy")
			spent, err := cpuTime(p.pid)
			b.check(err)
			if got := sumOf(p.get("/metrics"), "axle_check_targets", ""); int(got) != targets {
				b.Fatalf("%v targets were loaded, want %d", got, targets)
			}
			return sample{Cost: float64(spent) / float64(targets)}
		}
	}
}
