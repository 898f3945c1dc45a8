package web

import (
	"fmt"
	"time"

	"github.com/axle/axle/cmd/axle/internal/health"
)

// The drawing's units, which the template's viewBox repeats.
const (
	sparkPitch  = 5
	sparkHeight = 24
)

// A sparkline has a bar for each recent run, the latest on the right. Its
// fields are SVG paths. Bars are scaled to the slowest run that passed, and one
// that did not pass has the full height, so that a quick refusal shows too.
type sparkline struct {
	Passed, Failed, Skipped string
	Slowest                 time.Duration
}

func newSparkline(runs []health.Run) (s sparkline) {
	for _, run := range runs {
		if toneOf(run.Reason) == "up" {
			s.Slowest = max(s.Slowest, run.Duration)
		}
	}
	for i, run := range runs {
		path, height := &s.Skipped, float64(sparkHeight)
		switch toneOf(run.Reason) {
		case "up":
			path, height = &s.Passed, max(2, 0.8*sparkHeight*float64(run.Duration)/float64(max(s.Slowest, 1)))
		case "down":
			path = &s.Failed
		}
		x := (float64(health.HistoryLength-len(runs)+i) + 0.5) * sparkPitch
		*path += fmt.Sprintf("M%.1f %dv-%.1f", x, sparkHeight, height)
	}
	return s
}
