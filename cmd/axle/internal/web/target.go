package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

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
	Notes       []note
	Faults      []faultLine
	History     *history // nil for a target of /probe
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

type faultLine struct {
	health.Fault
	Age         string
	ForgottenAt time.Time // of a part that is gone
	Forget      string    // where to post to forget it; empty if the last poll has read it
}

type runLine struct {
	Number       uint64
	Ended        string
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
	page.Row, page.Total, page.Back = row, row.Passed+row.Failed+row.Skipped, page.Back+"#"+row.Anchor
	page.Notes, page.Faults, page.Runs = row.notes(), faultLines(&row, now), runLines(&row, now)
	if row.Plan.Check != "" {
		page.RunNow = "-/run" + strings.TrimPrefix(row.Link, "target")
		page.History = newHistory(row.Periods(now), now)
	}
	if calendar := row.Plan.Calendar; calendar != nil {
		page.NextRun = calendar.Next(now)
	}
	if o := row.Last; o != nil {
		page.Transcripts = append(page.Transcripts, transcript{"Last run", transcriptText(o), o.At})
	}
	if o := row.Current(); o != nil {
		page.Interfaces = interfacesOf(&o.Result)
		all := readingsOf(o.Readings())
		page.Readings = all[:min(len(all), maxReadingsShown)]
		page.NotShown, page.Certificate = len(all)-len(page.Readings), certificateOf(o, now)
	}
	if o := row.LastFailure; o != nil && o != row.Last {
		page.Transcripts = append(page.Transcripts, transcript{"Last failure", failureText(o), o.At})
	}
	s.render(w, http.StatusOK, "target.html", row.Name+" · axle", &page)
}

func faultLines(r *row, now time.Time) (lines []faultLine) {
	for _, f := range r.Faults() {
		line := faultLine{Fault: f, Age: spanText(now.Sub(f.Since)), ForgottenAt: f.GoneSince.Add(health.ForgetAfter)}
		if !f.Read && r.Plan.Check != "" {
			line.Forget = "-/forget" + strings.TrimPrefix(r.Link, "target") + "&" + url.Values{"device": {f.Device}, "part": {f.Name}}.Encode()
		}
		lines = append(lines, line)
	}
	return lines
}

// runLines gives the runs a date if they are on a schedule, or not all of today.
func runLines(r *row, now time.Time) (lines []runLine) {
	runs, layout := r.History(), time.TimeOnly
	if r.Plan.Calendar != nil || len(runs) > 0 && runs[0].At.Format(time.DateOnly) != now.Format(time.DateOnly) {
		layout = "Jan 2, 15:04:05"
	}
	for _, run := range slices.Backward(runs) {
		lines = append(lines, runLine{run.Number, run.At.Format(layout), run.At, run.Duration, toneOf(run.Reason), reasonText(run.Reason, run.Step)})
	}
	return lines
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
