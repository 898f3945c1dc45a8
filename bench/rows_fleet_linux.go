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
	kill := func(id, work string, members, targets int, period time.Duration) row {
		return row{id: id, work: work, slices: 1, limit: float64(fleetTTL + 2*period), ours: killInFleet(members, targets, period)}
	}
	register(
		kill("poller/fleet/30k", "Longest gap when one of three members is killed, 30,000 targets every 5 s", 3, 30_000, 5*time.Second),
		kill("poller/fleet/million", "The same with one of two members, a million targets every 60 s", 2, 1_000_000, time.Minute),
	)
}

// A fleet is members that share a crowd, which they find through one HTTP source.
// Each answer of the source differs from the last in one target.
type fleet struct {
	b         *bench
	crowd     *crowd
	members   []*poller
	refreshes atomic.Int64
}

func startFleet(b *bench, members, targets int, period, ttl time.Duration) *fleet {
	f := &fleet{b: b, crowd: newCrowd(b, targets-1)}
	lists := [][]byte{f.crowd.list(targets-1, targets), f.crowd.list(targets-1, targets+1)}
	began := time.Now()
	source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		f.refreshes.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(lists[time.Since(began)/period%2]) // A member that fails to read it loses targets.
	}))
	text := fmt.Sprintf("modules: {m: {prober: tcp, timeout: 10s}}\nchecks: [{module: m, every: %v, http_sd_configs: [{url: '%s', refresh_interval: %v}]}]",
		period, source.URL, period)
	program, etcd := buildAxle(b), testserver.Etcd(b, testserver.EtcdOptions{})
	for range members {
		f.members = append(f.members, startPoller(b, program, text, "--cluster.etcd="+etcd.URLs()[0], "--cluster.ttl="+ttl.String()))
	}
	f.awaitMembers()
	return f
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

func killInFleet(members, targets int, period time.Duration) side {
	return func(b *bench) func() sample {
		ttl := fleetTTL
		if b.role.Short {
			period, ttl = time.Second, 3*time.Second
		}
		f := startFleet(b, members, scaledTargets(b, targets, 300), period, ttl)
		f.crowd.awaitRound(b)
		return withoutWarmUp(func() sample {
			if len(f.members) < members {
				b.Fatalf("this row has one slice")
			}
			victim := f.members[members-1]
			f.inspect(victim)
			f.crowd.longest()
			victim.end(0)
			f.members = f.members[:members-1]
			f.awaitMembers()

			// Accuracy needs two runs of each target, and each round has a refresh.
			f.crowd.awaitRound(b)
			gap, _ := f.crowd.longest()
			before := f.refreshes.Load()
			f.crowd.awaitRound(b)
			later, pause := f.crowd.longest()
			refreshes := f.refreshes.Load() - before

			accuracy, note := f.inspect(f.members[0])
			note = fmt.Sprintf("then accuracy %s, %s; longest pause %s, with %d refreshes", asPercent(accuracy), note, asDuration(float64(pause)), refreshes)
			if accuracy < 99 && !b.role.Short {
				b.Fatalf("%s", note)
			}
			return sample{Cost: float64(max(gap, later)), Note: note}
		})
	}
}
