package fleet

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/sim"
)

// life is a poller from one start to its end, as its witness saw it.
type life struct {
	host      string
	began     time.Duration
	witness   *sim.Process
	sightings []sighting
}

type sighting struct {
	At          time.Duration
	ReachesEtcd bool
	Metrics     []string
}

// follows reports that the host did not stall between two sightings.
func (s sighting) follows(previous sighting) bool {
	return (s.At - previous.At - time.Second).Abs() < 50*time.Millisecond
}

func (l *life) read(t *testing.T) {
	for line := range strings.Lines(l.witness.Output()) {
		var s sighting
		if err := json.Unmarshal([]byte(line), &s); err != nil {
			t.Fatalf("the witness on %s printed %q: %v", l.host, line, err)
		}
		s.At += l.began
		l.sightings = append(l.sightings, s)
	}
}

// reachesEtcd reports whether some member was seen to reach etcd both before and after that time.
func (f *fleet) reachesEtcd(at time.Duration) bool {
	return slices.ContainsFunc(f.lives, func(l life) bool {
		next := slices.IndexFunc(l.sightings, func(s sighting) bool { return s.At > at })
		if next < 1 {
			return false
		}
		before, after := l.sightings[next-1], l.sightings[next]
		return before.ReachesEtcd && after.ReachesEtcd && after.follows(before)
	})
}

// checkGaps holds each target to the bound, counting only time in which some member reaches etcd.
func (f *fleet) checkGaps() (longest time.Duration) {
	const step = 50 * time.Millisecond
	if !f.reachesEtcd(f.now() - 2*time.Second) {
		f.t.Error("no member reaches etcd after the chaos, so the bound is not tested")
	}
	for i, polls := range f.polls {
		last := time.Duration(0)
		for _, next := range append(polls, f.now()) {
			var counted time.Duration
			for at := last + step; at <= next; at += step {
				if f.reachesEtcd(at) {
					counted += step
				}
			}
			if counted > bound {
				f.t.Errorf("target %d was not polled from %v to %v, and for %v of that a member reached etcd", firstShared+i, last, next, counted)
			}
			longest, last = max(longest, counted), next
		}
	}
	return longest
}

// checkStores requires that an outage which a poller has shown for two seconds is in
// every scrape of its later lives, with the same start. It returns how often that was tested.
func (f *fleet) checkStores() (remembered int) {
	stored := map[string][]string{} // by host
	for _, l := range f.lives {
		owed, scraped := stored[l.host], false
		for i, s := range l.sightings {
			if s.Metrics == nil {
				continue
			}
			scraped = true
			for _, want := range slices.Concat(owed, []string{"axle_storage_errors 0", "axle_storage_damaged_files 0"}) {
				if !slices.Contains(s.Metrics, want) {
					f.t.Fatalf("at %v, %s lacks\n%s\nin\n%s", s.At, l.host, want, strings.Join(s.Metrics, "\n"))
				}
			}
			for _, line := range l.shownForTwoSeconds(i) {
				if strings.Contains(line, `"own-`) && !slices.Contains(stored[l.host], line) {
					stored[l.host] = append(stored[l.host], line)
				}
			}
		}
		if scraped {
			remembered += len(owed)
		}
	}
	for _, host := range pollers {
		if len(stored[host]) != dyingTargets {
			f.t.Errorf("%s has shown these outages, and not one for each of %d targets:\n%s", host, dyingTargets, strings.Join(stored[host], "\n"))
		}
	}
	return remembered
}

func (l *life) shownForTwoSeconds(sighting int) []string {
	s := l.sightings
	if sighting < 2 || !s[sighting].follows(s[sighting-1]) || !s[sighting-1].follows(s[sighting-2]) {
		return nil
	}
	return s[sighting-2].Metrics
}
