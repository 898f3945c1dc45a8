package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/axle/axle/internal/poller/config"
	"github.com/axle/axle/internal/poller/engine"
	"github.com/axle/axle/internal/poller/probe"
)

// maxReadingsShown keeps the page of a large JSON document light.
const maxReadingsShown = 500

// A targetPage is all that is known of one target.
type targetPage struct {
	Row         row
	Labels      []config.Label
	Total       uint64 // runs
	Runs        []runLine
	Transcripts []transcript
	Readings    []reading
	NotShown    int // readings
}

type runLine struct {
	At           time.Time
	Duration     time.Duration
	Tone, Result string
}

type transcript struct {
	Heading, Why, Text string
	At                 time.Time
}

type reading struct{ Name, Detail, Value, Tone string }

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
		page.Transcripts = append(page.Transcripts, transcript{"Last run", "", transcriptText(o), o.At})
		samples := o.Readings()
		page.NotShown = max(len(samples)-maxReadingsShown, 0)
		for _, sample := range samples[:len(samples)-page.NotShown] {
			page.Readings = append(page.Readings, newReading(sample))
		}
		// A sensor that reports a fault goes first.
		slices.SortStableFunc(page.Readings, func(a, b reading) int {
			return cmp.Compare(truth(b.Tone == "down"), truth(a.Tone == "down"))
		})
	}
	if o := row.LastFailure; o != nil && o != row.Last {
		page.Transcripts = append(page.Transcripts, transcript{"Last failure", o.Why(), transcriptText(o), o.At})
	}
	s.render(w, http.StatusOK, "target.html", record.Name+" · axle", page)
}

func (s *server) find(query url.Values) (*engine.Record, []config.Label) {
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

var sensorUnits = map[string]string{
	"sensor_temperature_celsius": " °C", "sensor_fan_rpm": " rpm", "sensor_voltage_volts": " V",
	"sensor_current_amperes": " A", "sensor_power_watts": " W",
}

func newReading(s probe.Sample) reading {
	r := reading{Name: s.Desc.Name, Value: strconv.FormatFloat(s.Value, 'g', 12, 64) + sensorUnits[s.Desc.Name]}
	var details []string
	for _, label := range s.Labels {
		switch sensor := strings.HasPrefix(s.Desc.Name, "sensor_"); {
		case sensor && label.Name == "sensor":
			r.Name = label.Value
		case sensor && label.Name == "device":
			details = append(details, label.Value)
		default:
			details = append(details, label.Name+"="+label.Value)
		}
	}
	r.Detail = strings.Join(details, ", ")
	if s.Desc.Name == "sensor_healthy" {
		r.Value, r.Tone = "healthy", "up"
		if s.Value == 0 {
			r.Value, r.Tone = "fault", "down"
		}
	}
	return r
}
