// Package timeline draws a simulated run as one HTML page, which has no scripts
// and loads nothing: a chart with a lane for each host, and below it the events.
package timeline

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"time"
)

// Run is what a page shows.
type Run struct {
	Title, Replay string
	Start, End    time.Duration
	Missed        int           // events that are left out
	WholeFrom     time.Duration // none after this time is
	Hosts         []string
	Spans         []Span
	Events        []Event
}

// Kind is what a span shows. It is also its class in the style sheet.
type Kind string

// The kinds of span.
const (
	Connection Kind = "connection"
	Cut        Kind = "cut" // the label names the host that cannot be reached
	Stalled    Kind = "stalled"
	Ended      Kind = "ended" // a program has failed or was killed, and none has started since
	Down       Kind = "down"
)

// Span is something that lasts.
type Span struct {
	Host     string
	Kind     Kind
	From, To time.Duration
	Label    string
}

// Class is the sort of an event. It is also its class in the style sheet.
type Class string

// The sorts of event.
const (
	Log     Class = "log"
	Output  Class = "output"
	Fault   Class = "fault"
	Repair  Class = "repair"
	Socket  Class = "socket"
	Traffic Class = "traffic"
)

// Event is something that happens on a host or, with none, between hosts.
type Event struct {
	At          time.Duration
	Class       Class
	Host        string
	Text, Bytes string
}

//go:embed page.html
var pageText string

// Write draws the run.
func (r Run) Write(to io.Writer) error {
	page, err := template.New("").Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(to, struct {
		Run
		Lanes []lane
		Ticks []tick
		Rows  []row
	}{r, r.lanes(), r.ticks(), r.rows()})
}

// row is an event in the table, with the state of each host at its time.
type row struct {
	Event
	States []Kind
}

func (r Run) rows() []row {
	faults := slices.DeleteFunc(slices.Clone(r.Spans), func(s Span) bool { return s.Kind == Connection })
	severity := []Kind{"", Cut, Stalled, Ended, Down}
	rows := make([]row, len(r.Events))
	for i, e := range r.Events {
		states := make([]Kind, len(r.Hosts))
		for _, s := range faults {
			if s.From > e.At || e.At >= s.To && s.To != r.End {
				continue
			}
			if state := &states[slices.Index(r.Hosts, s.Host)]; slices.Index(severity, s.Kind) > slices.Index(severity, *state) {
				*state = s.Kind
			}
		}
		rows[i] = row{e, states}
	}
	return rows
}

// HasLogs reports whether the test or a program has told a story of its own, which sockets would crowd out.
func (r Run) HasLogs() bool {
	return slices.ContainsFunc(r.Events, func(e Event) bool { return e.Class == Log || e.Class == Output })
}
