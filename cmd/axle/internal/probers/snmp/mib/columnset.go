package mib

import (
	"slices"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// A columnSet gathers columns so that no metric and no series stands twice, which would fail a whole scrape.
type columnSet struct {
	columns []probe.Column
	places  map[string]int // by name
	samples int
}

func (s *columnSet) reset() {
	clear(s.columns)
	clear(s.places)
	s.columns, s.samples = s.columns[:0], 0
	if s.places == nil {
		s.places = map[string]int{}
	}
}

// add copies c. Unless mayRepeat is set, it trusts that c's own series all differ.
func (s *columnSet) add(c probe.Column, mayRepeat bool, skipped *Skipped) {
	if len(c.Values) == 0 {
		return
	}
	s.samples += len(c.Values)
	place, exists := s.places[c.Desc.Name]
	if !exists {
		place = len(s.columns)
		s.places[c.Desc.Name], s.columns = place, append(s.columns, probe.Column{Desc: c.Desc})
	}
	to := &s.columns[place]
	switch {
	case to.Desc.Counter != c.Desc.Counter:
		for i := range c.Values {
			skipped.Add(series(c.Sample(i)), "is both a counter and a gauge")
		}
	case exists || mayRepeat && len(c.Values) > 1:
		appendDistinct(to, &c, skipped)
	default:
		to.Labels, to.Values, to.ReadAt = s.shared(c.Labels), slices.Clone(c.Values), append([]int64(nil), c.ReadAt...)
	}
}

// shared returns the labels of a recent column if they are the same rows, and otherwise a copy.
func (s *columnSet) shared(rows [][]probe.Label) [][]probe.Label {
	const recent = 8
	same := func(a, b []probe.Label) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }
	for _, c := range slices.Backward(s.columns[max(len(s.columns)-recent, 0):]) {
		if slices.EqualFunc(c.Labels, rows, same) {
			return c.Labels
		}
	}
	return slices.Clone(rows)
}

// appendDistinct keeps the first sample of each series.
func appendDistinct(to, from *probe.Column, skipped *Skipped) {
	seen := make(map[string]bool, len(to.Values)+len(from.Values))
	for i := range to.Values {
		seen[series(to.Sample(i)).key()] = true
	}
	to.Labels = slices.Clip(to.Labels) // which other columns may share
	for i := range from.Values {
		sample := from.Sample(i)
		key := series(sample).key()
		if seen[key] {
			skipped.Add(series(sample), "stands twice")
			continue
		}
		seen[key] = true
		to.Labels, to.Values = append(to.Labels, sample.Labels), append(to.Values, sample.Value)
		if to.Desc.Counter {
			to.ReadAt = append(to.ReadAt, sample.ReadAt)
		}
	}
}

// A series is a sample, as far as its name and labels go.
type series probe.Sample

func (s series) String() string { return "a series of " + s.Desc.Name }

// key leaves out empty labels, which to Prometheus are no labels.
func (s series) key() string {
	var key strings.Builder
	for _, label := range s.Labels {
		if label.Value != "" {
			key.WriteString(label.Name + "\xff" + label.Value + "\xff")
		}
	}
	return key.String()
}
