package cluster

import (
	"slices"
	"strings"
	"time"
)

// Status is a fleet as one member sees it.
type Status struct {
	Name     string
	TTL      time.Duration
	Members  []Member   // by name, this one included
	Departed []Departed // within the last hour, the latest first
	Total    Counts     // in which a target that several members poll counts once
	Skipped  []Skipped

	Waiting bool  // it polls nothing yet, for want of the list of members
	Problem error // why etcd cannot be reached; Members is then the last list
	Twin    bool  // another process has its name
}

// A Member is one process of a fleet.
type Member struct {
	Name, URL string
	Counts
	Self bool

	// These count checks. Others poll the member's share of them too, or some of it.
	Unshared  int // only one of it and this member has the check, with these settings
	Differing int // its list differs from this member's
	Starting  int // it has yet to poll its whole share
	Unable    int // it cannot probe some of its share
}

// A Departed is a member that is no longer in the fleet.
type Departed struct {
	Name string
	At   time.Time
	Died bool // it went without withdrawing its claims
}

// Connected reports whether the member is in touch with etcd.
func (s Status) Connected() bool { return !s.Waiting && s.Problem == nil }

// Status returns what the member knows now.
func (f *Fleet) Status() Status {
	v, differing := f.view.Load(), f.announcement.Load().differing
	records := append([]record{v.own}, v.peers...)
	s := Status{
		Name: f.options.Name, TTL: f.options.TTL, Total: totalOf(records), Skipped: v.skipped,
		Waiting: v.waiting, Problem: v.problem, Twin: v.twin,
	}
	for i, r := range records {
		m := Member{Name: r.Name, URL: r.URL, Counts: r.Counts, Self: i == 0, Differing: differing[r.Name], Unshared: unshared(v.own, r)}
		for _, c := range r.Claims {
			if c.Unable != nil {
				m.Unable++
			} else if !c.Steady {
				m.Starting++
			}
		}
		s.Members = append(s.Members, m)
	}
	slices.SortStableFunc(s.Members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	shown := map[string]bool{}
	for _, r := range records {
		shown[r.Name] = true
	}
	for _, d := range slices.Backward(v.departed) {
		if !shown[d.Name] {
			shown[d.Name] = true
			s.Departed = append(s.Departed, Departed{d.Name, d.at, len(d.Claims) > 0})
		}
	}
	return s
}

// unshared counts the checks that only one of the two has.
func unshared(a, b record) int {
	both := 0
	for _, digest := range a.Checks {
		if _, found := slices.BinarySearch(b.Checks, digest); found {
			both++
		}
	}
	return max(len(a.Checks), len(b.Checks)) - both
}
