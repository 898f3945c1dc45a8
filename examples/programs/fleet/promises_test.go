package fleet

import (
	"encoding/json"
	"fmt"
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
	answers   []answer // of the source
}

// A promise is one of the things that a run is checked for.
type promise string

const (
	listedGaps     promise = "the bound for listed targets"
	discoveredGaps promise = "the bound for discovered targets"
	remembering    promise = "the store's promise"
)

type violation struct {
	promise promise
	text    string
}

func (f *fleet) violate(p promise, format string, args ...any) {
	f.violations = append(f.violations, violation{p, fmt.Sprintf(format, args...)})
}

type sighting struct {
	At          time.Duration
	ReachesEtcd bool
	Whole       bool
	Metrics     []string
}

// follows reports that the host did not stall between two sightings.
func (s sighting) follows(previous sighting) bool {
	return (s.At - previous.At - time.Second).Abs() < 50*time.Millisecond
}

// ownOutages returns the outages in the check that only this member has.
func (s sighting) ownOutages() []string {
	return slices.DeleteFunc(slices.Clone(s.Metrics), func(line string) bool { return !strings.Contains(line, `"own-`) })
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

func (f *fleet) latestLife(host string) *life {
	i := len(f.lives) - 1
	for f.lives[i].host != host {
		i--
	}
	return &f.lives[i]
}

// reachesEtcd reports whether the member was seen to reach etcd both before and after that time.
func (l *life) reachesEtcd(at time.Duration) bool {
	next := slices.IndexFunc(l.sightings, func(s sighting) bool { return s.At > at })
	if next < 1 {
		return false
	}
	before, after := l.sightings[next-1], l.sightings[next]
	return before.ReachesEtcd && after.ReachesEtcd && after.follows(before)
}

// counts reports whether that time counts for a target: some member lists it, and reaches etcd.
func (f *fleet) counts(port int, at time.Duration) bool {
	return slices.ContainsFunc(f.lives, func(l life) bool {
		return l.reachesEtcd(at) && (port < firstDiscovered || l.hasDiscovered(port, at))
	})
}

func (f *fleet) check() {
	for i := range f.lives {
		f.lives[i].read(f.t)
	}
	f.checkWitnesses()
	f.t.Logf("the longest counted gap of a listed target is %v", f.checkGaps(listedGaps, firstListed, listedTargets, listedBound))
	if f.source != nil {
		f.t.Logf("the longest counted gap of a discovered target is %v", f.checkGaps(discoveredGaps, firstDiscovered, discoveredTargets, discoveredBound))
	}
	f.t.Logf("%d outages were remembered over a restart", f.checkStores())
}

// checkWitnesses fails a run that would pass only because too little was seen.
func (f *fleet) checkWitnesses() {
	if !f.counts(firstListed, f.now()-2*time.Second) {
		f.t.Error("no member reaches etcd after the chaos, so the bound is not tested")
	}
	for _, host := range pollers {
		l := f.latestLife(host)
		if f.source != nil && len(l.answers) == 0 && host != f.source.odd {
			f.t.Errorf("%s has not asked the source since its last start, so its list is not known", host)
		}
		var shown []string
		for _, s := range l.sightings {
			if s.Metrics != nil {
				shown = s.ownOutages()
			}
		}
		if len(shown) != dyingTargets {
			f.t.Errorf("in the end %s shows these outages, and not one for each of %d targets:\n%s", host, dyingTargets, strings.Join(shown, "\n"))
		}
	}
}

// checkGaps holds each target of a check to the bound, and returns the longest gap.
func (f *fleet) checkGaps(p promise, first, targets int, bound time.Duration) (longest time.Duration) {
	const step = 50 * time.Millisecond
	for port := first; port < first+targets; port++ {
		last := time.Duration(0)
		for _, next := range append(f.polls[port], f.now()) {
			var counted time.Duration
			for at := last + step; at <= next; at += step {
				if f.counts(port, at) {
					counted += step
				}
			}
			if counted > bound {
				f.violate(p, "target %d was not polled from %v to %v, and for %v of that a member listed it and reached etcd", port, last, next, counted)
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
			wanted := owed
			if s.Whole {
				wanted = slices.Concat(owed, []string{"axle_storage_errors 0", "axle_storage_damaged_files 0"})
			}
			for _, want := range wanted {
				if !slices.Contains(s.Metrics, want) {
					f.violate(remembering, "at %v, %s lacks\n%s\nin\n%s", s.At, l.host, want, strings.Join(s.Metrics, "\n"))
					return remembered
				}
			}
			for _, line := range l.shownForTwoSeconds(i) {
				if !slices.Contains(stored[l.host], line) {
					stored[l.host] = append(stored[l.host], line)
				}
			}
		}
		if scraped {
			remembered += len(owed)
		}
	}
	return remembered
}

func (l *life) shownForTwoSeconds(sighting int) []string {
	s := l.sightings
	if sighting < 2 || !s[sighting].follows(s[sighting-1]) || !s[sighting-1].follows(s[sighting-2]) {
		return nil
	}
	return s[sighting-2].ownOutages()
}
