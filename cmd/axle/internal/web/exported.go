package web

import (
	"slices"

	"github.com/axle/axle/cmd/axle/internal/expo"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// seriesBeside returns a target's labels for a sample that has labels of its own. A check may not
// use the names that its prober had from the start. One that a later metric has too, such as kind,
// gets the prefix exported_ on that metric alone, as often as it takes to be unique.
func (t *scraped) seriesBeside(own []probe.Label) string {
	e := t.entry
	if len(own) == 0 || !slices.ContainsFunc(e.Labels, func(l probe.Label) bool { return hasLabel(own, l.Name) }) {
		return t.series
	}
	b := expo.AppendLabel(nil, "check", e.Plan.Check)
	b = expo.AppendLabel(append(b, ','), "target", e.Name)
	for _, l := range e.Labels {
		for clashes := hasLabel(own, l.Name); clashes; clashes = hasLabel(e.Labels, l.Name) {
			l.Name = "exported_" + l.Name
		}
		b = expo.AppendLabel(append(b, ','), l.Name, l.Value)
	}
	return string(b)
}

func hasLabel(labels []probe.Label, name string) bool {
	return slices.ContainsFunc(labels, func(l probe.Label) bool { return l.Name == name })
}
