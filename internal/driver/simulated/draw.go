package simulated

import (
	"slices"
	"time"

	"github.com/axle/axle/internal/saturate"
	"github.com/axle/axle/internal/sim/timeline"
)

// Timeline returns what has been kept since KeepTimeline.
func (w *World) Timeline() timeline.Run {
	h := &w.history
	run := timeline.Run{Missed: h.kept.missed, Hosts: w.Names()}
	events := h.kept.inOrder()
	if len(events) == 0 {
		return run
	}
	run.Start, run.End = events[0].at, events[len(events)-1].at
	earlier := slices.DeleteFunc(h.faults.inOrder(), func(e event) bool { return e.at >= run.Start })
	s := spanner{end: run.End, open: map[spanKey]int{}}
	for _, e := range slices.Concat(earlier, events) {
		s.follow(e)
	}
	run.Spans = s.spans
	for _, l := range fold(events) {
		run.Events = append(run.Events, l.drawn())
	}
	return run
}

// hostOf returns the machine in whose lane an event belongs, or nil.
func hostOf(s subject) *Machine {
	switch s := s.(type) {
	case *Machine:
		return s
	case *binding:
		return s.machine
	case interface{ base() *handle }:
		return s.base().machine
	}
	return nil
}

func (l line) drawn() timeline.Event {
	e := timeline.Event{At: l.at, Class: timeline.Socket, Text: l.text, Bytes: l.bytes}
	m := hostOf(l.subject)
	if m != nil {
		e.Host = m.name
	}
	if l.subject != nil && l.subject != subject(m) {
		e.Text = l.subject.String() + " " + l.text
	}
	switch {
	case l.kind == logged:
		e.Class = timeline.Log
	case l.kind == healed || l.kind == restarted:
		e.Class = timeline.Repair
	case l.kind.isFault():
		e.Class = timeline.Fault
	case l.kind.isTraffic():
		e.Class = timeline.Traffic
	}
	return e
}

// spanner pairs the events that begin and end something.
type spanner struct {
	end   time.Duration
	spans []timeline.Span
	open  map[spanKey]int // into spans
}

type spanKey struct {
	host    *Machine
	subject subject
}

func (s *spanner) follow(e event) {
	switch on := e.subject.(type) {
	case *Machine:
		s.followMachine(e, on)
	case path:
		if e.kind == blocked {
			s.begin(e, spanKey{on.from, on.to}, timeline.Cut, on.to.name)
		}
	case link:
		for _, p := range []path{{on.a, on.b}, {on.b, on.a}} {
			if key := (spanKey{p.from, p.to}); e.kind == partitioned {
				s.begin(e, key, timeline.Cut, p.to.name)
			} else if e.kind == healed {
				s.finish(e, key)
			}
		}
	case *stream:
		switch key := (spanKey{on.machine, on}); e.kind {
		case connected, accepted:
			s.begin(e, key, timeline.Connection, on.String())
		case closed, aborted, wasReset, timedOut:
			s.finish(e, key)
		}
	}
}

func (s *spanner) followMachine(e event, m *Machine) {
	switch e.kind {
	case stalled:
		until := min(saturate.Add(e.at, time.Duration(e.size)*time.Millisecond), s.end)
		s.spans = append(s.spans, timeline.Span{Host: m.name, Kind: timeline.Stalled, From: e.at, To: until, Label: "stalled"})
	case crashed:
		for key, i := range s.open { // in any order
			if key.host == m && s.spans[i].Kind == timeline.Connection {
				s.finish(e, key)
			}
		}
		s.begin(e, spanKey{host: m}, timeline.Down, "down")
	case restarted:
		s.finish(e, spanKey{host: m})
	}
}

func (s *spanner) begin(e event, key spanKey, kind timeline.Kind, label string) {
	if _, ok := s.open[key]; !ok {
		s.open[key] = len(s.spans)
		s.spans = append(s.spans, timeline.Span{Host: key.host.name, Kind: kind, From: e.at, To: s.end, Label: label})
	}
}

func (s *spanner) finish(e event, key spanKey) {
	if i, ok := s.open[key]; ok {
		s.spans[i].To = e.at
		delete(s.open, key)
	}
}
