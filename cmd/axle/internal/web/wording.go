package web

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// countText writes an integer that is not negative with commas.
func countText(n any) string {
	text := fmt.Sprint(n)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// durationText writes a latency to two or three figures.
func durationText(d time.Duration) string {
	switch ms := d.Seconds() * 1000; {
	case ms < 0.995:
		return fmt.Sprintf("%.2f ms", ms)
	case ms < 9.95:
		return fmt.Sprintf("%.1f ms", ms)
	case ms < 999.5:
		return fmt.Sprintf("%.0f ms", ms)
	default:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
}

// numberText writes a reading to six figures, or a larger one whole. Only the very large and small get an exponent.
func numberText(v float64) string {
	size := math.Abs(v)
	if math.IsNaN(v) || size >= 1e18 || size < 1e-9 && v != 0 {
		return strconv.FormatFloat(v, 'g', 6, 64)
	}
	decimals := 0
	if size > 0 {
		decimals = max(5-int(math.Floor(math.Log10(size))), 0)
	}
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(size, 'f', decimals, 64), ".")
	text := strings.TrimSuffix(countText(whole)+"."+strings.TrimRight(fraction, "0"), ".")
	if v < 0 {
		return "-" + text
	}
	return text
}

func pluralText(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return countText(n) + " " + thing + "s"
}

// ageText writes how long ago t was.
func ageText(t time.Time) string { return spanText(time.Since(t)) }

// spanText writes a time in its two largest units.
func spanText(d time.Duration) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	switch s := max(int64(d.Seconds()), 0); {
	case s < minute:
		return fmt.Sprintf("%ds", s)
	case s < hour:
		return fmt.Sprintf("%dm %ds", s/minute, s%minute)
	case s < day:
		return fmt.Sprintf("%dh %dm", s/hour, s%hour/minute)
	default:
		return fmt.Sprintf("%dd %dh", s/day, s%day/hour)
	}
}

// periodText writes a duration as a configuration would: 5m, not 5m0s.
func periodText(d time.Duration) string { return model.Duration(d).String() }

func momentText(t time.Time) string { return t.Format("2006-01-02 15:04:05 MST") }

func reasonText(reason probe.Reason, step uint16) string {
	switch {
	case reason == probe.None:
		return "passed"
	case !reason.OfTarget():
		return "skipped"
	case step > 0:
		return reason.String() + " at step " + strconv.Itoa(int(step))
	default:
		return reason.String()
	}
}

// toneOf returns the CSS class of a run.
func toneOf(reason probe.Reason) string {
	switch {
	case reason == probe.None:
		return "up"
	case reason.OfTarget():
		return "down"
	default:
		return "warn"
	}
}

// transcriptText hides what a dialogue sent beyond its first word.
func transcriptText(o *health.Outcome) string {
	var b strings.Builder
	for kind, line := range o.Transcript.PublicLines() {
		fmt.Fprintf(&b, "%c %s\n", kind, line)
	}
	return b.String()
}

// firstLines keeps a long list of errors from burying a page.
func firstLines(text string) string {
	const most = 10
	lines := strings.SplitN(text, "\n", most+1)
	if len(lines) > most {
		lines[most] = "… and more in the log"
	}
	return strings.Join(lines, "\n")
}
