package timeline

import (
	"math"
	"slices"
	"time"
)

// Heights in a lane, in pixels. From the top it has marks, cuts and connections.
const (
	marksHeight      = 14
	cutHeight        = 14
	connectionHeight = 3
	// Beyond so many at once, bars lie on top of each other.
	mostLevels = 10
)

// lane is a host's part of the chart. Places along it are percentages.
type lane struct {
	Host   string
	Height int
	Bars   []bar
	Marks  []mark
}

type bar struct {
	Span
	Left, Width float64
	Top         int
}

type mark struct {
	Event
	Left float64
	Row  int
}

type tick struct {
	At   time.Duration
	Left float64
}

func (r Run) place(t time.Duration) float64 {
	return math.Round(1e4*float64(max(t-r.Start, 0))/float64(max(r.End-r.Start, 1))) / 100
}

func (r Run) lanes() []lane {
	lanes := make([]lane, len(r.Hosts))
	for i, host := range r.Hosts {
		l := lane{Host: host, Height: marksHeight}
		r.stack(&l, Stalled, 0)
		r.stack(&l, Ended, 0)
		r.stack(&l, Down, 0)
		r.stack(&l, Cut, cutHeight)
		r.stack(&l, Connection, connectionHeight)
		for row, e := range r.Events {
			if e.Host == host && (e.Class == Log || e.Class == Fault || e.Class == Output) {
				l.Marks = append(l.Marks, mark{e, r.place(e.At), row})
			}
		}
		l.Marks = slices.CompactFunc(l.Marks, func(a, b mark) bool { // A burst of output is one mark.
			return a.Class == Output && b.Class == Output && int(4*a.Left) == int(4*b.Left)
		})
		lanes[i] = l
	}
	return lanes
}

// stack adds the spans of one kind to a lane, each on the first level that is free.
func (r Run) stack(l *lane, kind Kind, height int) {
	var busyUntil []time.Duration
	for _, s := range r.Spans {
		if s.Host != l.Host || s.Kind != kind || s.To < r.Start {
			continue
		}
		level := slices.IndexFunc(busyUntil, func(t time.Duration) bool { return t < s.From })
		if level < 0 {
			if len(busyUntil) < mostLevels {
				busyUntil = append(busyUntil, 0)
			}
			level = len(busyUntil) - 1
		}
		busyUntil[level] = max(busyUntil[level], s.To)
		l.Bars = append(l.Bars, bar{s, r.place(s.From), r.place(s.To) - r.place(s.From), l.Height + level*height})
	}
	l.Height += len(busyUntil) * height
}

// ticks returns up to ten round times.
func (r Run) ticks() (ticks []tick) {
	step := time.Nanosecond
	for i := 0; (r.End-r.Start)/step >= 10; i++ {
		step = time.Duration(int64(step) * [...]int64{4, 5, 4}[i%3] / 2) // 1, 2, 5, 10 and so on
	}
	for n := (r.Start + step - 1) / step; n <= r.End/step; n++ {
		at := time.Duration(int64(n) * int64(step))
		ticks = append(ticks, tick{at, r.place(at)})
	}
	return ticks
}
