package web

import (
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/axle/axle/internal/poller/engine"
	"github.com/axle/axle/internal/poller/probe"
)

// maxReadingsShown keeps the page of a large JSON document light.
const maxReadingsShown = 500

// A targetPage is all that is known of one target.
type targetPage struct {
	Row         row
	Labels      []probe.Label
	Total       uint64 // runs
	Runs        []runLine
	Transcripts []transcript
	Readings    []*reading
	NotShown    int // readings
}

type runLine struct {
	At           time.Time
	Duration     time.Duration
	Tone, Result string
}

type transcript struct {
	Heading, Text string
	At            time.Time
}

func (s *server) target(w http.ResponseWriter, r *http.Request) {
	record, labels := s.find(r.URL.Query())
	if record == nil {
		s.render(w, http.StatusNotFound, "missing.html", "No such target · axle", nil)
		return
	}
	row := newRow(record)
	page := targetPage{Row: row, Labels: labels, Total: row.Passed + row.Failed + row.Skipped}
	for _, run := range slices.Backward(record.History()) {
		page.Runs = append(page.Runs, runLine{time.UnixMilli(run.UnixMilli), run.Duration(), toneOf(run.Reason), reasonText(run.Reason, run.Step)})
	}
	if o := row.Last; o != nil {
		page.Transcripts = append(page.Transcripts, transcript{"Last run", transcriptText(o), o.At})
		all := readingsOf(o.Readings())
		page.Readings = all[:min(len(all), maxReadingsShown)]
		page.NotShown = len(all) - len(page.Readings)
	}
	if o := row.LastFailure; o != nil && o != row.Last {
		page.Transcripts = append(page.Transcripts, transcript{"Last failure", transcriptText(o), o.At})
	}
	s.render(w, http.StatusOK, "target.html", record.Name+" · axle", page)
}

func (s *server) find(query url.Values) (*engine.Record, []probe.Label) {
	name, module := query.Get("target"), query.Get("module")
	if entry := s.Engine.Table().Find(query.Get("check"), name); entry != nil {
		return entry.Record, entry.Labels
	}
	for _, record := range s.Engine.Asked() {
		if record.Name == name && record.Plan.Module.Name == module {
			return record, nil
		}
	}
	return nil, nil
}
