package web

import (
	"io"

	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/expo"
	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

var (
	descUp      = &probe.Desc{Name: "axle_check_up", Help: "The target's health, after the check's fall and rise."}
	descDown    = &probe.Desc{Name: "axle_check_down_since_timestamp_seconds", Help: "When the target went down, with the reason of its latest failure."}
	descBlind   = &probe.Desc{Name: "axle_check_blind", Help: "1 while the target has had no result for too long."}
	descLastRun = &probe.Desc{Name: "axle_check_last_run_timestamp_seconds", Help: "When the target's last run with a result ended."}
	descRuns    = &probe.Desc{Name: "axle_check_runs_total", Help: "Runs of the check on the target. Skipped ones say nothing about it.", Counter: true}
	descChanges = &probe.Desc{Name: "axle_check_changes_total", Help: "Changes of the target's health between up and down.", Counter: true}

	passedRuns, failedRuns, skippedRuns = probe.Labels("result", "success"), probe.Labels("result", "failure"), probe.Labels("result", "skipped")
)

// writeTargets writes the samples of the entries. It reads each record once, so a target's samples agree.
func writeTargets(out io.Writer, entries []*engine.Entry) error {
	scrape := expo.NewScrape(len(entries), func(i int) expo.Target {
		return expo.Target{Check: entries[i].Plan.Check, Name: entries[i].Name, Labels: entries[i].Labels}
	})
	var samples []probe.Sample
	reasons := reasonLabels{}
	for _, entry := range entries {
		state := entry.State()
		samples = state.AppendSamples(appendHealth(samples[:0], &state, reasons))
		scrape.Add(samples, state.Columns())
	}
	return scrape.Write(out)
}

// reasonLabels lets the samples of one reason share their labels.
type reasonLabels map[string][]probe.Label

func (r reasonLabels) of(reason string) []probe.Label {
	if r[reason] == nil {
		r[reason] = probe.Labels("reason", reason)
	}
	return r[reason]
}

func appendHealth(dst []probe.Sample, s *health.State, reasons reasonLabels) []probe.Sample {
	add := func(d *probe.Desc, labels []probe.Label, value float64) {
		dst = append(dst, probe.Sample{Desc: d, Labels: labels, Value: value})
	}
	add(descRuns, passedRuns, float64(s.Passed))
	add(descRuns, failedRuns, float64(s.Failed))
	add(descChanges, nil, float64(s.Changes))
	if s.Health != health.Unknown {
		add(descUp, nil, truth(s.Health == health.Up))
	}
	if s.Last != nil {
		add(descLastRun, nil, unixSeconds(s.Last.At))
	}
	if s.Health == health.Down {
		add(descDown, reasons.of(s.Reason.String()), unixSeconds(s.Since))
	}
	if s.Skipped > 0 {
		add(descRuns, skippedRuns, float64(s.Skipped))
	}
	if s.Blind != "" {
		add(descBlind, reasons.of(string(s.Blind)), 1)
	}
	return dst
}
