package health

import (
	"slices"
	"time"
)

// Periods are a target's life, as Record.Periods returns it.
type Periods []Period

// A Timeline is a stretch of time in periods that follow each other without a gap.
// Their kinds are WasUp, WasDown and, wherever no result vouches for the target, Unwatched.
type Timeline []Period

// Timeline returns what is known of the time from start to end.
func (periods Periods) Timeline(start, end time.Time) (line Timeline) {
	type edge struct {
		at   time.Time
		kind Kind
		step int
	}
	edges := []edge{{at: end}}
	for _, p := range periods {
		edges = append(edges, edge{p.Start, p.Kind, 1}, edge{p.End, p.Kind, -1})
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return a.at.Compare(b.at) })
	var open [HadFault + 1]int
	for _, e := range edges {
		if e.at.After(end) {
			break
		}
		if e.at.After(start) {
			line, start = line.extend(kindOf(open), start, e.at), e.at
		}
		open[e.kind] += e.step
	}
	return line
}

// kindOf takes the number of periods of each kind that cover a moment.
func kindOf(open [HadFault + 1]int) Kind {
	switch {
	case open[Unwatched] > 0 || open[WasBlind] > 0:
		return Unwatched
	case open[WasDown] > 0:
		return WasDown
	case open[WasUp] > 0:
		return WasUp
	default:
		return Unwatched
	}
}

func (line Timeline) extend(kind Kind, start, end time.Time) Timeline {
	if n := len(line); n > 0 && line[n-1].Kind == kind {
		line[n-1].End = end
		return line
	}
	return append(line, Period{Kind: kind, Start: start, End: end})
}

// Total returns how much of the time was of one kind.
func (line Timeline) Total(kind Kind) (total time.Duration) {
	for _, p := range line {
		if p.Kind == kind {
			total += p.Length()
		}
	}
	return total
}

// Availability returns the share of the watched time in which the target was up. It is not known if none was watched.
func (line Timeline) Availability() (ratio float64, known bool) {
	up, down := line.Total(WasUp), line.Total(WasDown)
	if up+down == 0 {
		return 0, false
	}
	return float64(up) / float64(up+down), true
}
