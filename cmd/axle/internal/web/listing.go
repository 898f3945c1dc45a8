package web

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"

	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/health"
)

// A filter is a tab of the list.
type filter int

const (
	showAll filter = iota
	showDown
	showFaults
	showBlind
	showUnknown
	showUp
	filterCount
)

var filterNames = [filterCount]string{"all", "down", "faults", "blind", "unknown", "up"}

func (f filter) keeps(s *status) bool {
	switch f {
	case showDown:
		return s.Health == health.Down
	case showFaults:
		return s.Faulty()
	case showBlind:
		return s.Blind != ""
	case showUnknown:
		return s.Health == health.Unknown
	case showUp:
		return s.Health == health.Up
	default:
		return true
	}
}

// A place is a page of the list, as the parameters q, show and page name it.
type place struct {
	query string
	show  filter
	page  int // from 1
}

// placeOf takes nonsense for the default.
func placeOf(values url.Values) place {
	page, _ := strconv.ParseInt(values.Get("page"), 10, 32)
	return place{values.Get("q"), filter(max(slices.Index(filterNames[:], values.Get("show")), 0)), max(int(page), 1)}
}

func (p place) values() url.Values {
	values := url.Values{}
	if p.query != "" {
		values.Set("q", p.query)
	}
	if p.show != showAll {
		values.Set("show", filterNames[p.show])
	}
	if p.page > 1 {
		values.Set("page", strconv.Itoa(p.page))
	}
	return values
}

func (p place) link() string {
	if values := p.values(); len(values) > 0 {
		return "./?" + values.Encode()
	}
	return "./"
}

// A listing is one page of targets. What needs attention comes first, in the order of the filters.
type listing struct {
	all, found [filterCount]int // for each filter: every target, and those that the search finds
	asked      int              // targets of /probe that are listed
	targets    []status
}

// eachStatus visits the targets of the checks, and then those of /probe.
func (s *server) eachStatus(visit func(*status)) (asked int) {
	var current status
	for entry := range s.Engine.Table().All() {
		current = newStatus(entry)
		visit(&current)
	}
	records, now := s.Engine.Asked(), s.Now()
	slices.SortFunc(records, func(a, b *engine.Entry) int {
		return cmp.Or(cmp.Compare(a.Plan.Module.Name, b.Plan.Module.Name), cmp.Compare(a.Name, b.Name))
	})
	for _, record := range records {
		if status, listed := askedStatus(record, now); listed {
			asked++
			visit(&status)
		}
	}
	return asked
}

// list sorts no target and keeps one page, so it stays light however many there are.
// Only a later page needs a second pass, to know where in each group it begins.
func (s *server) list(at place, pageSize int) listing {
	var skip [filterCount]int
	if at.page > 1 {
		_, sizes := s.gather(at, skip, 0)
		before := int64(at.page-1) * int64(pageSize)
		for group, size := range sizes {
			skip[group] = int(min(before, int64(size)))
			before -= int64(skip[group])
		}
	}
	l, _ := s.gather(at, skip, pageSize)
	return l
}

// gather puts each target in the group of its first filter, and passes over skip of each group.
func (s *server) gather(at place, skip [filterCount]int, pageSize int) (l listing, sizes [filterCount]int) {
	var groups [filterCount][]status
	search := newSearch(at.query, s.Now())
	l.asked = s.eachStatus(func(t *status) {
		found, group := search.matches(t), showAll
		for f := range filterCount {
			if !f.keeps(t) {
				continue
			}
			l.all[f]++
			group = cmp.Or(group, f)
			if found {
				l.found[f]++
			}
		}
		if !found || !at.show.keeps(t) {
			return
		}
		sizes[group]++
		if sizes[group] > skip[group] && len(groups[group]) < pageSize {
			groups[group] = append(groups[group], *t)
		}
	})
	l.targets = slices.Concat(groups[:]...)
	l.targets = l.targets[:min(len(l.targets), pageSize)]
	return l, sizes
}

func (l *listing) pages(show filter, pageSize int) int {
	return max((l.found[show]+pageSize-1)/pageSize, 1)
}
