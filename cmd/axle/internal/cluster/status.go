package cluster

import (
	"slices"
	"strings"
	"time"
)

// Status is a fleet as one member sees it.
type Status struct {
	Name    string
	TTL     time.Duration
	Members []Member // by name, this one included
	Skipped []Skipped

	Waiting bool  // it polls nothing yet, for want of the list of members
	Problem error // why etcd cannot be reached; Members is then the last list
	Twin    bool  // another process has its name
}

// A Member is one process of a fleet.
type Member struct {
	Name, URL string
	Counts
	Self bool

	// Unshared is how many checks only one of it and this member is polling.
	Unshared int
}

// Connected reports whether the member is in touch with etcd.
func (s Status) Connected() bool { return !s.Waiting && s.Problem == nil }

// Status returns what the member knows now.
func (f *Fleet) Status() Status {
	v := f.view.Load()
	s := Status{
		Name: f.options.Name, TTL: f.options.TTL, Skipped: v.skipped, Waiting: v.waiting, Problem: v.problem, Twin: v.twin,
		Members: []Member{{Name: v.own.Name, URL: v.own.URL, Counts: v.own.Counts, Self: true}},
	}
	for _, p := range v.peers {
		unshared := max(v.own.lackedBy(p), p.lackedBy(v.own))
		s.Members = append(s.Members, Member{Name: p.Name, URL: p.URL, Counts: p.Counts, Unshared: unshared})
	}
	slices.SortStableFunc(s.Members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return s
}

// lackedBy counts the checks of r that other does not poll.
func (r record) lackedBy(other record) (n int) {
	for _, check := range r.Checks {
		if !other.polls(check) {
			n++
		}
	}
	return n
}
