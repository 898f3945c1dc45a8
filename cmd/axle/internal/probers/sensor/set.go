// Package sensor is what the probers of sensors share: it turns JSON documents
// and plain files into readings, and gives the sensors of a device their series.
// A reading that is missing or makes no sense is left out, and never becomes 0 or NaN.
package sensor

import (
	"math"
	"slices"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// Limits on what one probe keeps.
const (
	MaxReadings   = 10_000
	maxLabelBytes = 256
)

// ErrTooMany says that a target has more than MaxReadings readings.
var ErrTooMany = probe.Failf(probe.Limit, "more than 10000 readings")

// Reading is one value of a metric.
type Reading struct {
	Metric string
	Labels []probe.Label // sorted by name
	Value  float64
}

// Set gathers the readings of one probe, for one goroutine. Its zero value is empty.
type Set struct {
	summaryKinds map[string]bool

	readings []Reading
	index    map[string]int // by series
	counted  int            // against MaxReadings
}

// Readings returns the readings, those of one metric together, or ErrTooMany.
// Nothing may be added afterwards.
func (s *Set) Readings() ([]Reading, error) {
	if s.counted > MaxReadings {
		return nil, ErrTooMany
	}
	slices.SortStableFunc(s.readings, func(a, b Reading) int { return strings.Compare(a.Metric, b.Metric) })
	return s.readings, nil
}

// add is insert for a series that counts against MaxReadings.
func (s *Set) add(metric string, labels []probe.Label, value float64) bool {
	if s.counted > MaxReadings || !s.insert(metric, labels, value) {
		return false
	}
	s.counted++
	return true
}

// insert keeps the first value of a series, but the worst of its health. It reports whether the series is new.
func (s *Set) insert(metric string, labels []probe.Label, value float64) bool {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return false
	}
	var series strings.Builder
	series.WriteString(metric)
	for _, l := range labels {
		series.WriteString("\xff" + l.Name + "\xff" + l.Value)
	}
	if i, taken := s.index[series.String()]; taken {
		if metric == Healthy || metric == ComponentHealthy {
			s.readings[i].Value = min(s.readings[i].Value, value)
		}
		return false
	}
	if s.index == nil {
		s.index = map[string]int{}
	}
	s.index[series.String()] = len(s.readings)
	s.readings = append(s.readings, Reading{Metric: metric, Labels: labels, Value: value})
	return true
}

func sensorLabels(device, sensor string) []probe.Label {
	return []probe.Label{{Name: "device", Value: LabelValue(device)}, {Name: "sensor", Value: LabelValue(sensor)}}
}

// LabelValue returns a copy of text that is short and valid UTF-8, with its control characters
// spelled out. The copy keeps a label from holding on to the document that it came from.
func LabelValue(text string) string {
	return strings.Clone(shorten(probe.SpellControls(shorten(text, maxLabelBytes)), maxLabelBytes))
}

// shorten returns at most limit bytes of valid UTF-8, although a replacement is longer than the byte that it stands for.
func shorten(text string, limit int) string {
	text = strings.ToValidUTF8(text[:min(len(text), limit)], "\uFFFD")
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
