package trace

import (
	"slices"
	"strings"
	"time"

	"github.com/axle/axle/internal/saturate"
	"github.com/axle/axle/internal/sim/timeline"
)

// Timeline returns what has been kept since KeepTimeline, with a lane for each host.
func (h *History) Timeline(hosts []string) timeline.Run {
	run := timeline.Run{Hosts: hosts}
	events := h.kept.inOrder()
	if len(events) == 0 {
		return run
	}
	story := h.story.before(events[0].number)
	run.Missed, run.WholeFrom = h.kept.missed-len(story), events[0].At
	events = slices.Concat(story, events)
	run.Start, run.End = events[0].At, events[len(events)-1].At
	earlier := h.faults.before(events[0].number)
	s := spanBuilder{end: run.End, open: map[spanKey]int{}}
	for _, e := range slices.Concat(earlier, events) {
		s.follow(e)
	}
	run.Spans = s.spans
	for _, l := range fold(events) {
		run.Events = append(run.Events, l.drawn())
	}
	return run
}

// hostOf returns the host in whose lane an event belongs, or nil.
func hostOf(s Subject) *Host {
	if local, ok := s.(Local); ok {
		return local.Host()
	}
	return nil
}

func (l line) drawn() timeline.Event {
	e := timeline.Event{At: l.at, Class: timeline.Socket, Text: l.text, Bytes: l.bytes}
	m := hostOf(l.subject)
	if m != nil {
		e.Host = m.Name
	}
	if l.subject != nil && l.subject != Subject(m) {
		e.Text = l.subject.String() + " " + l.text
	}
	switch {
	case l.kind == Logged:
		e.Class = timeline.Log
	case l.kind == Printed:
		e.Class, e.Text = timeline.Output, strings.TrimPrefix(l.text, phrases[Printed]+" ")
	case l.kind == Healed || l.kind == Restarted || l.kind == ProgramStarted:
		e.Class = timeline.Repair
	case l.kind.isFault() || l.kind == ProgramEnded:
		e.Class = timeline.Fault
	case l.kind.isTraffic():
		e.Class = timeline.Traffic
	}
	return e
}

// spanBuilder pairs the events that begin and end something.
type spanBuilder struct {
	end   time.Duration
	spans []timeline.Span
	open  map[spanKey]int // into spans
}

type spanKey struct {
	host    *Host
	subject Subject
}

// programs stands for those of a host, as the subject of a span.
type programs struct{ *Host }

func (s *spanBuilder) follow(e Event) {
	switch on := e.Subject.(type) {
	case *Host:
		s.followHost(e, on)
	case Path:
		if e.Kind == Blocked {
			s.begin(e, spanKey{on.From, on.To}, timeline.Cut, on.To.Name)
		}
	case Link:
		for _, p := range []Path{{on.A, on.B}, {on.B, on.A}} {
			if key := (spanKey{p.From, p.To}); e.Kind == Partitioned {
				s.begin(e, key, timeline.Cut, p.To.Name)
			} else if e.Kind == Healed {
				s.finish(e, key)
			}
		}
	case Connection:
		switch key := (spanKey{on.Host(), on}); e.Kind {
		case Connected, Accepted:
			s.begin(e, key, timeline.Connection, on.String())
		case Closed, Aborted, WasReset, TimedOut:
			s.finish(e, key)
		}
	}
}

func (s *spanBuilder) followHost(e Event, m *Host) {
	switch e.Kind {
	case Stalled:
		until := min(saturate.Add(e.At, time.Duration(e.Size)*time.Millisecond), s.end)
		s.spans = append(s.spans, timeline.Span{Host: m.Name, Kind: timeline.Stalled, From: e.At, To: until, Label: "stalled"})
	case Crashed:
		for key, i := range s.open { // in any order
			if key.host == m && s.spans[i].Kind == timeline.Connection {
				s.finish(e, key)
			}
		}
		s.finish(e, spanKey{m, programs{m}})
		s.begin(e, spanKey{host: m}, timeline.Down, "down")
	case Restarted:
		s.finish(e, spanKey{host: m})
	case ProgramEnded:
		if e.Size != 0 { // its status
			s.begin(e, spanKey{m, programs{m}}, timeline.Ended, "ended")
		}
	case ProgramStarted:
		s.finish(e, spanKey{m, programs{m}})
	}
}

func (s *spanBuilder) begin(e Event, key spanKey, kind timeline.Kind, label string) {
	if _, ok := s.open[key]; !ok {
		s.open[key] = len(s.spans)
		s.spans = append(s.spans, timeline.Span{Host: key.host.Name, Kind: kind, From: e.At, To: s.end, Label: label})
	}
}

func (s *spanBuilder) finish(e Event, key spanKey) {
	if i, ok := s.open[key]; ok {
		s.spans[i].To = e.At
		delete(s.open, key)
	}
}
