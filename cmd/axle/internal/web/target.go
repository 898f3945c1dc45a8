package web

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/health"
)

// maxReadingsShown keeps the page of a large JSON document light.
const maxReadingsShown = 500

// certificateWarning is how near its end a certificate stands out.
const certificateWarning = 14 * 24 * time.Hour

// A targetPage is all that is known of one target.
type targetPage struct {
	Row         row
	Back        string    // the place in the list that the reader came from
	RunNow      string    // where to post for a run; empty for a target of /probe
	NextRun     time.Time // of a schedule
	Certificate *certificate
	Total       uint64 // runs
	Runs        []runLine
	Transcripts []transcript
	Interfaces  *interfaceTable
	Readings    []*reading
	NotShown    int // readings
}

type certificate struct {
	Tone, Text string
	Expiry     time.Time
}

type runLine struct {
	Number       uint64
	At           time.Time
	Duration     time.Duration
	Tone, Result string
}

type transcript struct {
	Heading, Text string
	At            time.Time
}

func (s *server) target(w http.ResponseWriter, r *http.Request) {
	query, now := r.URL.Query(), s.Now()
	status, found := s.find(query)
	page := targetPage{Back: placeOf(query).link()}
	if !found {
		s.missingTarget(w, r, query)
		return
	}
	row := newRow(status, placeOf(query), now)
	page.Row, page.Total = row, row.Passed+row.Failed+row.Skipped
	if row.Plan.Check != "" {
		page.RunNow = "-/run" + strings.TrimPrefix(row.Link, "target")
	}
	if calendar := row.Plan.Calendar; calendar != nil {
		page.NextRun = calendar.Next(now)
	}
	for _, run := range slices.Backward(row.History()) {
		page.Runs = append(page.Runs, runLine{run.Number, run.At, run.Duration, toneOf(run.Reason), reasonText(run.Reason, run.Step)})
	}
	if o := row.Last; o != nil {
		page.Transcripts = append(page.Transcripts, transcript{"Last run", transcriptText(o), o.At})
		page.Interfaces = interfacesOf(&o.Result)
		all := readingsOf(o.Readings())
		page.Readings = all[:min(len(all), maxReadingsShown)]
		page.NotShown, page.Certificate = len(all)-len(page.Readings), certificateOf(o, now)
	}
	if o := row.LastFailure; o != nil && o != row.Last {
		page.Transcripts = append(page.Transcripts, transcript{"Last failure", failureText(o), o.At})
	}
	s.render(w, http.StatusOK, "target.html", row.Name+" · axle", page)
}

// failureText adds the condition that held, of which the probe knew nothing.
func failureText(o *health.Outcome) string {
	if held := o.Findings().Held; held != "" {
		return transcriptText(o) + "* condition: " + held
	}
	return transcriptText(o)
}

func certificateOf(o *health.Outcome, now time.Time) *certificate {
	unix, ok := o.CertificateExpiry()
	expiry := time.Unix(unix, 0)
	switch left := expiry.Sub(now); {
	case !ok:
		return nil
	case left < 0:
		return &certificate{"down", "expired " + spanText(now.Sub(expiry)) + " ago", expiry}
	case left < certificateWarning:
		return &certificate{"warn", "expires in " + spanText(left), expiry}
	default:
		return &certificate{"", "expires in " + spanText(left), expiry}
	}
}

// runNow leads back to the target's page, where the result shows when it comes.
func (s *server) runNow(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	switch err := s.Engine.RunNow(r.Context(), query.Get("check"), query.Get("target")); {
	case errors.Is(err, engine.ErrNoTarget):
		http.Error(w, err.Error(), http.StatusNotFound)
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	default:
		w.Header().Set("Location", "../target?"+query.Encode()) // http.Redirect would not know the prefix
		w.WriteHeader(http.StatusSeeOther)
	}
}

func (s *server) find(query url.Values) (_ status, found bool) {
	name, module := query.Get("target"), query.Get("module")
	if entry := s.Engine.Table().Find(query.Get("check"), name); entry != nil {
		return newStatus(entry), true
	}
	for _, record := range s.Engine.Asked() {
		if record.Name == name && record.Plan.Module.Name == module {
			return askedStatus(record, s.Now())
		}
	}
	return status{}, false
}
