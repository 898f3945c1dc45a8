package poller

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/sim"
)

// The checks of the simulated poller.
const (
	every, timeout = 2 * time.Second, time.Second
	fall, rise     = 2, 3

	simFile = `
modules:
  tcp: {prober: tcp, timeout: 1s, tcp: {query_response: [{send: ping}, {expect: 'true', reject: 'false'}]}}
  http: {prober: http, timeout: 1s}
checks:
  - {module: tcp, every: 2s, fall: 2, rise: 3, targets: ['a:7', 'b:7', 'c:7'], labels: {edition: v%[1]d}}
  - {module: http, every: 2s, fall: 2, rise: 3, targets: ['a/http', 'b/http', 'c/http']}
  - {name: passing, module: http, every: 2s, targets: ['a/other%[1]d']}`
)

var hosts = []string{"a", "b", "c"}

// span is a stretch of a run's time. One that goes on has no end.
type span struct{ from, to time.Time }

type spans []span

// touch reports whether any span meets the time from from to to.
func (s spans) touch(from, to time.Time) bool {
	return slices.ContainsFunc(s, func(s span) bool { return !s.from.After(to) && (s.to.IsZero() || !s.to.Before(from)) })
}

// truth is what really happened to a host.
type truth struct {
	faults  spans
	mend    func() // ends the last fault, if that goes on
	failing bool
}

// counts are a target's samples at one scrape.
type counts struct {
	passed, failed, skipped int
	health                  string // "1", "0" or empty
}

// watched is a target, as its server and the scrapes have seen it.
type watched struct {
	host     *truth
	arrivals []time.Time
	last     counts
	streaks  []int // that the rule for fall and rise may have reached
}

// A trial upsets the poller's world, and compares what it says with the truth.
type trial struct {
	*simPoller
	rand    *rand.Rand
	began   time.Time
	hosts   map[string]*truth
	targets map[string]*watched
	pauses  spans // of the poller
	missed  int   // the most runs of a target that those can have cost
	version int
	tally   map[string]int
}

// AXLE_RUNS gives the number of seeds.
func TestHealthFollowsTheTruthInTheSimulator(t *testing.T) {
	runs, _ := strconv.Atoi(os.Getenv("AXLE_RUNS"))
	dir, tally := t.TempDir(), map[string]int{}
	sim.Test(t, sim.Options{Seed: 1, Runs: cmp.Or(runs, 10)}, func(t *testing.T, w *sim.World) {
		w.SetFaults(sim.Faults{Latency: 2 * time.Millisecond, Jitter: 3 * time.Millisecond})
		r := &trial{rand: w.Host("dice", axle.Options{}).Rand(), began: time.Now(), hosts: map[string]*truth{}, targets: map[string]*watched{}, tally: tally}
		for _, name := range hosts {
			r.addHost(t, w, name)
		}
		r.simPoller = startPoller(t, w, dir, fmt.Sprintf(simFile, 0), 1+r.rand.IntN(2))
		for range 12 {
			r.upset()
			r.watch(r.upTo(10 * time.Second))
		}
		for _, name := range hosts {
			r.mend(r.hosts[name])
		}
		r.watch((rise + 3) * every)
		r.ask(http.MethodGet, "/-/ready")
		if text := r.ask(http.MethodGet, "/probe?module=http&target=b/asked") + r.ask(http.MethodGet, "/"); !strings.Contains(text, "\nprobe_success 1") || !strings.Contains(text, "c/http") {
			t.Errorf("/probe and the dashboard say:\n%s", text)
		}
		for name, target := range r.targets {
			r.countRuns(name, target)
		}
		r.must(r.stop())
	})
	t.Log(tally)
	for _, seen := range []string{"must be up", "must be down", "falls", "rises", "skipped", "periods", "reloads"} {
		if tally[seen] == 0 && os.Getenv("AXLE_SEED") == "" {
			t.Errorf("no seed gave a case of %q", seen)
		}
	}
}

func (r *trial) upTo(d time.Duration) time.Duration { return time.Duration(r.rand.Int64N(int64(d))) }

func (r *trial) addHost(t *testing.T, w *sim.World, name string) {
	host := new(truth)
	r.hosts[name], r.targets[name+":7"], r.targets[name+"/http"] = host, &watched{host: host, streaks: []int{0}}, &watched{host: host, streaks: []int{0}}
	startServers(t, w, name, func(c *coro.Co, what string) bool {
		if target := r.targets[name+strings.Replace(what, "tcp", ":7", 1)]; target != nil {
			target.arrivals = append(target.arrivals, time.Now())
		}
		return c.Sleep(300*time.Millisecond) == nil && !host.failing
	})
}

// upset does one thing to the world.
func (r *trial) upset() {
	name, now := hosts[r.rand.IntN(len(hosts))], time.Now()
	host := r.hosts[name]
	switch choice := r.rand.IntN(7); {
	case choice == 0:
		d := r.upTo(15 * time.Second)
		r.pauses, r.missed = append(r.pauses, span{now, now.Add(d)}), r.missed+int(d/every)+1
		r.w.Stall("poller", d)
		r.pass(d)
	case choice == 1:
		r.version++
		r.write(fmt.Sprintf(simFile, r.version))
		r.ask(http.MethodPost, "/-/reload")
		r.tally["reloads"]++
	case host.mend != nil:
		r.mend(host)
	case choice == 2:
		r.w.Reset("poller", name)
		host.faults = append(host.faults, span{now, now})
	case choice == 3:
		d := r.upTo(12 * time.Second)
		r.w.Stall(name, d)
		host.faults = append(host.faults, span{now, now.Add(d)})
	case choice == 4:
		host.failing, host.mend = true, func() { host.failing = false }
		host.faults = append(host.faults, span{from: now})
	default:
		r.w.Partition("poller", name)
		host.faults, host.mend = append(host.faults, span{from: now}), func() { r.w.Heal("poller", name) }
	}
}

func (r *trial) mend(host *truth) {
	if host.mend != nil {
		host.mend()
		host.mend, host.faults[len(host.faults)-1].to = nil, time.Now()
	}
}

var sampleLine = regexp.MustCompile(`(?m)^axle_check_(?:up|runs_total)\{check="[^"]*",target="([^"]*)".*?(?:result="(\w+)")?\} (\d+)$`)

func countsIn(metrics string) map[string]counts {
	all := map[string]counts{}
	_, metrics, _ = strings.Cut(metrics, "# HELP axle_check_runs_total")
	for _, m := range sampleLine.FindAllStringSubmatch(metrics, -1) {
		c := all[m[1]]
		if count := map[string]*int{"success": &c.passed, "failure": &c.failed, "skipped": &c.skipped}[m[2]]; count != nil {
			*count, _ = strconv.Atoi(m[3])
		} else {
			c.health = m[3]
		}
		all[m[1]] = c
	}
	return all
}

// watch scrapes often enough to see each run by itself.
func (r *trial) watch(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); r.pass(every / 3) {
		all := countsIn(r.ask(http.MethodGet, "/metrics"))
		for name, target := range r.targets {
			r.judge(name, target, all[name])
		}
	}
}

func (r *trial) judge(name string, target *watched, seen counts) {
	now, faults, last := time.Now(), target.host.faults, target.last
	fail := func(what string) {
		r.t.Fatalf("%s %s at %v: %+v after %+v\nfaults: %v\npauses: %v", name, what, now, seen, last, faults, r.pauses)
	}
	target.last = seen
	r.tally["skipped"] += seen.skipped - last.skipped
	ago := func(d time.Duration) time.Time { return now.Add(-d) }

	// A run that spanned a pause of the poller may report what it found before.
	since := ago(every)
	for _, pause := range slices.Backward(r.pauses) {
		if !pause.to.Before(since) {
			since = pause.from.Add(-timeout)
		}
	}
	if seen.failed > last.failed && !faults.touch(since.Add(-timeout), now) {
		fail("failed without a fault")
	}
	if seen.skipped > last.skipped && !r.pauses.touch(ago(every+timeout), now) {
		fail("was skipped without a pause")
	}
	if from := ago((rise+1)*every + timeout); from.After(r.began) && !faults.touch(from, now) && !r.pauses.touch(from, now) {
		r.tally["must be up"]++
		if seen.health != "1" {
			fail("is healthy and not up")
		}
	}
	from := ago((fall+1)*every + timeout)
	if lasting := func(s span) bool { return s.from.Before(from) && (s.to.IsZero() || s.to.After(now.Add(timeout))) }; slices.ContainsFunc(faults, lasting) && !r.pauses.touch(from, now) {
		r.tally["must be down"]++
		if seen.health != "0" {
			fail("is broken and not down")
		}
	}
	longPause := slices.ContainsFunc(r.pauses, func(s span) bool { return s.to.Sub(s.from) > 9*time.Second && s.to.After(ago(every)) })
	if !r.follows(target, last, seen, longPause) {
		fail("breaks the rule for fall and rise")
	}
}

// orders returns the ways in which the runs since the last scrape may have come. Just after a pause
// there can be a pass and a failure, in either order. A ? marks the end of a pause that was too long.
func orders(last, seen counts, longPause bool) []string {
	passes, failures := strings.Repeat("1", seen.passed-last.passed), strings.Repeat("0", seen.failed-last.failed)
	all := []string{passes + failures, failures + passes}
	if longPause {
		for _, runs := range all {
			for i := range len(runs) + 1 {
				all = append(all, runs[:i]+"?"+runs[i:])
			}
		}
	}
	return all
}

// follows reports whether the health follows from the runs since the last scrape.
func (r *trial) follows(target *watched, last, seen counts, longPause bool) bool {
	var streaks []int
	for _, runs := range orders(last, seen, longPause) {
		for _, streak := range target.streaks {
			health := last.health
			for run := range strings.SplitSeq(runs, "") {
				switch {
				case run == "?" && health == "1":
					health, streak = "", 0
				case run == "?":
				case health == run || health == "" || streak+1 == map[string]int{"0": fall, "1": rise}[run]:
					health, streak = run, 0
				default:
					streak++
				}
			}
			if health == seen.health && !slices.Contains(streaks, streak) {
				streaks = append(streaks, streak)
			}
		}
	}
	if turn := map[string]string{"10": "falls", "01": "rises"}[last.health+seen.health]; turn != "" {
		r.tally[turn]++
	}
	target.streaks = streaks
	return streaks != nil
}

// countRuns checks that no run was lost or doubled, by the poller's count and by the server's.
func (r *trial) countRuns(name string, target *watched) {
	due, made := int(time.Since(r.began)/every), target.last.passed+target.last.failed+target.last.skipped
	if made > due+1 || made < due-2-r.missed || len(target.arrivals) > made+1 || len(target.arrivals) < target.last.passed {
		r.t.Errorf("%s: %d runs were due, %d counted, %d arrived: %+v", name, due, made, len(target.arrivals), target.last)
	}
	for i := 1; i < len(target.arrivals); i++ {
		from, to := target.arrivals[i-1], target.arrivals[i]
		if target.host.faults.touch(from.Add(-every), to) || r.pauses.touch(from.Add(-every), to) {
			continue
		}
		r.tally["periods"]++
		if (to.Sub(from) - every).Abs() > 50*time.Millisecond {
			r.t.Errorf("%s: runs arrived at %v and %v", name, from, to)
		}
	}
}

func TestHangingTargetsTakeNoTimeFromSlowOnes(t *testing.T) {
	dir := t.TempDir()
	sim.Test(t, sim.Options{Seed: 1}, func(t *testing.T, w *sim.World) {
		startServers(t, w, "a", func(c *coro.Co, path string) bool {
			return c.Sleep(map[byte]time.Duration{'s': 9 * time.Second, 'h': 13 * time.Second}[path[1]]) == nil
		})
		text := "modules: {http: {prober: http, timeout: 12s}}\nchecks:\n- module: http\n  every: 1s\n  targets:\n"
		for i := range 4220 {
			text += fmt.Sprintf("  - a/%s%d\n", map[bool]string{true: "slow", false: "hung"}[i < 20], i)
		}
		p := startPoller(t, w, dir, text, 1)
		p.pass(30 * time.Second)
		all := countsIn(p.ask(http.MethodGet, "/metrics"))
		for name, c := range all {
			if slow := strings.HasPrefix(name, "a/slow"); slow && (c.health != "1" || c.failed > 0) || !slow && c.health != "0" {
				t.Fatalf("%s has %+v", name, c)
			}
		}
		if len(all) != 4220 {
			t.Errorf("%d targets have samples", len(all))
		}
		p.must(p.stop())
	})
}
