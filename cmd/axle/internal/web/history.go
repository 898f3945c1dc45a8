package web

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/axle/axle/cmd/axle/internal/health"
)

const (
	// shortestListedPause leaves quick restarts out of the list of incidents. The bars and the availability have them.
	shortestListedPause = time.Minute

	maxIncidents = 200

	// incidentsInView is how many the page shows until the reader asks for the rest.
	incidentsInView = 8

	// The drawing's units, which the template's viewBox repeats. No stretch is too narrow to see.
	barWidth, narrowestStretch = 1000.0, 4.0
)

var kindNames = map[health.Kind]string{
	health.WasUp: "up", health.WasDown: "down", health.WasBlind: "blind", health.HadFault: "fault", health.Unwatched: "unwatched",
}

// A history answers whether it has happened before.
type history struct {
	Bars            [2]bar // of the last day and month
	Latest, Earlier []incident
	Outages         int
}

// A bar draws a stretch of time.
type bar struct {
	Title           string
	Availability    string // empty if nobody watched
	Down, Unwatched time.Duration
	Stretches       []stretch
}

type stretch struct {
	Class, Title string
	X, Width     string
}

// An incident is an outage, a fault, or a time without results.
type incident struct {
	health.Period
	Tone, Headline, Detail string
}

func newHistory(periods health.Periods, now time.Time) *history {
	h := &history{Bars: [2]bar{newBar("Last 24 hours", periods, 24*time.Hour, now), newBar("Last 30 days", periods, health.Retention, now)}}
	var all []incident
	for _, p := range incidentsOf(periods) {
		all = append(all, newIncident(p))
	}
	for _, p := range periods {
		if p.Kind == health.WasDown {
			h.Outages++
		}
	}
	inView := min(len(all), incidentsInView)
	h.Latest, h.Earlier = all[:inView], all[inView:]
	return h
}

// incidentsOf returns those that go on, and then the others, with the latest first.
func incidentsOf(periods health.Periods) []health.Period {
	var ongoing, ended []health.Period
	firstSeen := slices.IndexFunc(periods, func(p health.Period) bool { return p.Kind != health.Unwatched })
	if firstSeen < 0 {
		return nil
	}
	for _, p := range slices.Backward(periods[firstSeen:]) {
		switch {
		case p.Kind == health.WasUp, p.Kind == health.Unwatched && p.Length() < shortestListedPause:
		case p.Ongoing:
			ongoing = append(ongoing, p)
		default:
			ended = append(ended, p)
		}
	}
	all := slices.Concat(ongoing, ended)
	return all[:min(len(all), maxIncidents)]
}

func newIncident(p health.Period) incident {
	switch {
	case p.Kind == health.WasDown:
		return incident{p, "down", "down: " + p.Reason, p.Why}
	case p.Kind == health.WasBlind:
		return incident{p, "warn", "blind", p.Why}
	case p.Kind == health.HadFault && p.Ongoing:
		return incident{p, "down", "fault", p.Why}
	case p.Kind == health.HadFault:
		return incident{p, "down", "fault", p.Why + " (" + p.Reason + ")"}
	case p.Reason == health.Elsewhere:
		return incident{p, "unknown", "not watched", "the target was another member's, or was in no list"}
	default:
		return incident{p, "unknown", "not watched", "the poller was not running"}
	}
}

func newBar(title string, periods health.Periods, length time.Duration, now time.Time) bar {
	start := now.Add(-length)
	line := periods.Timeline(start, now)
	b := bar{Title: title, Down: line.Total(health.WasDown), Unwatched: line.Total(health.Unwatched)}
	if ratio, known := line.Availability(); known {
		b.Availability = availabilityText(ratio)
	}
	// Later stretches cover earlier ones, so the worse news comes last.
	for _, kind := range []health.Kind{health.WasUp, health.WasDown} {
		for _, p := range line {
			if p.Kind == kind {
				b.Stretches = append(b.Stretches, newStretch(p, start, length))
			}
		}
	}
	for _, p := range periods {
		if p.Kind == health.HadFault && p.End.After(start) {
			b.Stretches = append(b.Stretches, newStretch(p, start, length))
		}
	}
	return b
}

func newStretch(p health.Period, start time.Time, length time.Duration) stretch {
	place := func(t time.Time) float64 { return barWidth * max(t.Sub(start).Seconds(), 0) / length.Seconds() }
	width := max(place(p.End)-place(p.Start), narrowestStretch)
	return stretch{
		Class: kindNames[p.Kind], Title: fmt.Sprintf("%s for %s, from %s", kindNames[p.Kind], spanText(p.Length()), momentText(p.Start)),
		X: fmt.Sprintf("%.1f", min(place(p.Start), barWidth-width)), Width: fmt.Sprintf("%.1f", width),
	}
}

// availabilityText rounds down, so that no outage is too short to show.
func availabilityText(ratio float64) string {
	return strconv.FormatFloat(math.Floor(ratio*1e5)/1e3, 'f', -1, 64) + "%"
}
