package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"github.com/axle/axle/internal/testserver"
)

// fleetTTL is the default of --cluster.ttl.
const fleetTTL = 10 * time.Second

func init() {
	const period = 5 * time.Second
	register(
		row{
			id: "poller/fleet/gap", work: "Longest gap when one of three members is killed, 30,000 targets every 5 s",
			ours: gapAfterKill(period), limit: float64(fleetTTL + 2*period), slices: 1,
		},
		row{
			id: "poller/fleet/million", work: "Accuracy when one of two members is killed, a million targets every 2 min",
			ours: millionAfterKill, unit: asPercent, slices: 1,
		},
	)
}

// A fleet is members that share a crowd, which they find through one HTTP source.
// From one refresh to the next, the source changes one target.
type fleet struct {
	b           *bench
	period, ttl time.Duration
	crowd       *crowd
	members     []*poller
	refreshes   atomic.Int64
}

func startFleet(b *bench, members, targets int, period time.Duration) *fleet {
	ttl, refresh := fleetTTL, max(period/4, 5*time.Second)
	if b.role.Short {
		period, ttl, refresh = time.Second, 3*time.Second, time.Second
	}
	f := &fleet{b: b, period: period, ttl: ttl, crowd: newCrowd(b, targets-1)}
	lists := [][]byte{f.crowd.list(targets-1, targets), f.crowd.list(targets-1, targets+1)}
	program, etcd := buildAxle(b), testserver.Etcd(b, testserver.EtcdOptions{})
	began := time.Now()
	source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		f.refreshes.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(lists[time.Since(began)/refresh%2]) // A member that fails to read it loses targets.
	}))
	text := fmt.Sprintf("modules: {m: {prober: tcp, timeout: 10s}}\nchecks: [{module: m, every: %v, http_sd_configs: [{url: '%s', refresh_interval: %v}]}]",
		period, source.URL, refresh)
	for range members {
		f.members = append(f.members, startPoller(b, program, text, "--cluster.etcd="+etcd.URLs()[0], "--cluster.ttl="+ttl.String()))
	}
	f.awaitMembers()
	return f
}

func (f *fleet) stop() {
	for _, p := range f.members {
		p.end(0)
	}
}

// awaitMembers waits until the members have split the targets between them.
func (f *fleet) awaitMembers() {
	members := fmt.Sprintf(`id="members">%d<`, len(f.members))
	targets := fmt.Sprintf(`id="targets">%s<`, grouped(f.crowd.size+1))
	for deadline := time.Now().Add(patience / 2); ; time.Sleep(100 * time.Millisecond) {
		page := f.members[0].get("/fleet")
		if strings.Contains(page, members) && strings.Contains(page, targets) && !strings.Contains(page, "does not share") {
			return
		}
		if time.Now().After(deadline) {
			f.b.Fatalf("the members have not split the targets:\n%s", page)
		}
	}
}

// awaitHandOver waits until each target has one poller. At first several members poll it, and a kill would leave no gap.
func (f *fleet) awaitHandOver() {
	for deadline := time.Now().Add(patience / 2); ; time.Sleep(f.period / 2) {
		polled := 0
		for _, p := range f.members {
			polled += int(p.sums("axle_check_targets{")[0])
		}
		if polled == f.crowd.size+1 {
			break
		}
		if time.Now().After(deadline) {
			f.b.Fatalf("the members poll %d targets in all, want %d", polled, f.crowd.size+1)
		}
	}
	time.Sleep(2 * f.period) // A member goes on for a while with the targets that it has given up.
}

// inspect fails the row for a false down, and returns a member's accuracy in per cent.
func (f *fleet) inspect(p *poller) (accuracy float64, note string) {
	resident := f.b.resident(p.pid)
	sums := p.sums(`axle_check_runs_total{*result="failure"`, "axle_scheduler_accuracy_ratio ", "axle_probes_skipped_total ",
		`axle_scheduler_lateness_seconds{percentile="99"}`, "axle_discovery_errors{")
	if sums[0] > 0 || sums[4] > 0 {
		f.b.Fatalf("%v runs and %v sources have failed", sums[0], sums[4])
	}
	return 100 * sums[1], fmt.Sprintf("%v skipped, no false down, lateness p99 %s, resident %s", sums[2], asDuration(1e9*sums[3]), asBytes(resident))
}

// kill ends the last member, and waits until the others have its targets.
func (f *fleet) kill() {
	last := len(f.members) - 1
	f.inspect(f.members[last])
	f.members[last].end(0)
	f.members = f.members[:last]
	f.awaitMembers()
}

func gapAfterKill(period time.Duration) side {
	return func(b *bench) func() sample {
		return withoutWarmUp(func() sample {
			f := startFleet(b, 3, scaledTargets(b, 30_000, 300), period)
			defer f.stop()
			f.awaitHandOver()
			f.crowd.longest()
			f.kill()
			f.crowd.awaitRound(b)
			gap, _ := f.crowd.longest()
			if gap < f.period*5/4 {
				b.Fatalf("the longest gap is %v, so the member that was killed polled no target alone", gap)
			}
			return sample{Cost: float64(gap), Note: fmt.Sprintf("with a TTL of %v", f.ttl)}
		})
	}
}

// millionAfterKill also gives the longest pause between any two polls of the
// survivor, while its source changes a target four times in a period.
func millionAfterKill(b *bench) func() sample {
	f := startFleet(b, 2, scaledTargets(b, 1_000_000, 300), 2*time.Minute)
	time.Sleep(f.period / 4)
	f.kill()
	var refreshes int64
	steps := []func() sample{
		func() sample { // the warm-up
			f.crowd.longest()
			refreshes = f.refreshes.Load()
			f.crowd.awaitRound(b)
			return sample{}
		},
		func() sample {
			time.Sleep(f.period / 3) // for second runs of adopted targets, which accuracy needs
			_, pause := f.crowd.longest()
			accuracy, note := f.inspect(f.members[0])
			note += fmt.Sprintf("; longest pause %s, over %d refreshes", asDuration(float64(pause)), f.refreshes.Load()-refreshes)
			if accuracy < 99 && !b.role.Short {
				b.Fatalf("accuracy is %s; %s", asPercent(accuracy), note)
			}
			return sample{Cost: accuracy, Note: note}
		},
	}
	return func() sample {
		defer func() { steps = steps[len(steps)-1:] }()
		return steps[0]()
	}
}
