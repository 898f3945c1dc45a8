package probe

import (
	"slices"
	"strings"
)

// Coverage tells a part that is gone from one that was not read. A fault stands
// until its part reads as healthy, or has been gone for a day.
type Coverage struct {
	// CollectionOf gives, for each faulty part, the path of the collection in which the poll found it.
	CollectionOf map[Fault]string

	// Whole lists the collections that this poll read whole. Each covers the paths below it, and "" covers all.
	Whole []string
}

// ReadWhole reports whether the poll would have found a part in the collection, if it were there.
func (c Coverage) ReadWhole(collection string) bool {
	return slices.ContainsFunc(c.Whole, func(whole string) bool {
		rest, below := strings.CutPrefix(collection, whole)
		return below && (whole == "" || rest == "" || rest[0] == '/' || rest[0] == '#')
	})
}

// SetCoverage says what the poll has read. A prober that reads all in each poll need not call it.
func (p *Report) SetCoverage(c Coverage) { p.coverage = &c }

// Coverage returns what the prober said. Otherwise a poll has read everything whole
// if it passed, lost no resource, and gave the health of something.
func (r *Result) Coverage() Coverage {
	switch {
	case !r.Success() || r.detail == nil:
		return Coverage{}
	case r.detail.coverage != nil:
		return *r.detail.coverage
	case r.ResourcesFailed() == 0 && slices.ContainsFunc(r.Readings(), Sample.IsHealth):
		return Coverage{Whole: []string{""}}
	default:
		return Coverage{}
	}
}
