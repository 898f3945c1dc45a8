package main

import (
	"fmt"
	"strings"
	"time"
)

// results holds measured rows by id.
type results map[string]result

// A result is what a row measured.
type result struct {
	Machine string
	Sides   map[string]outcome
}

// An outcome is the medians of one side's samples.
type outcome struct {
	sample
	Ratio   *quartiles `json:",omitempty"` // of a peer's cost over ours, slice by slice
	Skipped string     `json:",omitempty"`
}

type quartiles struct{ Lower, Median, Upper float64 }

// summarise takes ours first, then the peers.
func summarise(field []*contender) result {
	sides := map[string]outcome{}
	for i, c := range field {
		if c.skipped != "" {
			sides[c.name] = outcome{Skipped: c.skipped}
			continue
		}
		o := outcome{sample: medians(c.samples)}
		if i > 0 {
			o.Ratio = pairedRatio(c.samples, field[0].samples)
		}
		sides[c.name] = o
	}
	return result{Sides: sides}
}

func medians(samples []sample) sample {
	var costs, rates []float64
	var tails []time.Duration
	for _, s := range samples {
		costs, rates, tails = append(costs, s.Cost), append(rates, s.Rate), append(tails, s.P99)
	}
	return sample{
		Cost: percentile(costs, 50),
		Rate: percentile(rates, 50),
		P99:  percentile(tails, 50),
		Note: samples[len(samples)-1].Note,
	}
}

// pairedRatio is nil if one of our costs is not positive, as a small amount of
// memory may be.
func pairedRatio(theirs, ours []sample) *quartiles {
	if len(ours) < len(theirs) {
		return nil
	}
	var ratios []float64
	for i, s := range theirs {
		if ours[i].Cost <= 0 {
			return nil
		}
		ratios = append(ratios, s.Cost/ours[i].Cost)
	}
	return &quartiles{percentile(ratios, 25), percentile(ratios, 50), percentile(ratios, 75)}
}

// brief ends the row's line of progress.
func (got result) brief(r row, short bool) string {
	var b strings.Builder
	for _, p := range r.sides() {
		switch o := got.Sides[p.name]; {
		case o.Skipped != "":
			fmt.Fprintf(&b, "  %s skipped: %s", plain(p.name), o.Skipped)
		case short:
		case p.name == ourName:
			b.WriteString("  " + r.format(o.Cost))
		case o.Ratio != nil:
			fmt.Fprintf(&b, ", %s× %s", figure(o.Ratio.Median), plain(p.name))
		}
	}
	return b.String()
}

// plain strips the Markdown from a name.
func plain(markdown string) string { return strings.ReplaceAll(markdown, "`", "") }
