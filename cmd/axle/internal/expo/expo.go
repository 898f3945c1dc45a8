// Package expo writes Prometheus's text exposition format by appending to a
// buffer. client_golang would build an object for each sample before it wrote
// any, which at a million samples costs more than the probes do.
package expo

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// ContentType names the format in an HTTP response.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// Type is the type of a metric.
type Type string

// The types that the poller writes.
const (
	Gauge   Type = "gauge"
	Counter Type = "counter"
)

var helpEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`)

// AppendHeader appends the HELP and TYPE lines that go before a metric's samples.
func AppendHeader(b []byte, name, help string, kind Type) []byte {
	b = append(append(b, "# HELP "...), name...)
	b = append(append(b, ' '), helpEscaper.Replace(help)...)
	b = append(append(b, "\n# TYPE "...), name...)
	return append(append(append(b, ' '), kind...), '\n')
}

// TypeOf returns the type of a probe's metric.
func TypeOf(d *probe.Desc) Type {
	if d.Counter {
		return Counter
	}
	return Gauge
}

// AppendSamples appends the samples of one probe, with their headers and without timestamps.
// Those of one metric must be adjacent.
func AppendSamples(b []byte, samples []probe.Sample) []byte {
	previous := ""
	for _, sample := range samples {
		if desc := sample.Desc; desc.Name != previous {
			b, previous = AppendHeader(b, desc.Name, desc.Help, TypeOf(desc)), desc.Name
		}
		b = AppendSample(b, sample.Desc.Name, "", sample.Labels, sample.Value)
	}
	return b
}

// AppendSample appends one line. Its labels are those of shared, which
// AppendLabel has written beforehand, and then its own.
func AppendSample(b []byte, name, shared string, own []probe.Label, value float64) []byte {
	b = append(b, name...)
	if shared != "" || len(own) > 0 {
		b = append(append(b, '{'), shared...)
		for i, label := range own {
			if i > 0 || shared != "" {
				b = append(b, ',')
			}
			b = AppendLabel(b, label.Name, label.Value)
		}
		b = append(b, '}')
	}
	return append(AppendValue(append(b, ' '), value), '\n')
}

// AppendLabel appends name="value". Whatever the value holds stays inside the quotes.
func AppendLabel(b []byte, name, value string) []byte {
	b = append(append(b, name...), '=', '"')
	plain := 0
	for plain < len(value) && value[plain] < utf8.RuneSelf && value[plain] != '\n' && value[plain] != '"' && value[plain] != '\\' {
		plain++
	}
	b = append(b, value[:plain]...)
	for _, r := range value[plain:] { // yields U+FFFD for invalid UTF-8, which would fail the whole scrape
		switch r {
		case '\n':
			b = append(b, `\n`...)
		case '"', '\\':
			b = append(b, '\\', byte(r))
		default:
			b = append(b, string(r)...)
		}
	}
	return append(b, '"')
}

// AppendValue appends the shortest text that reads back as v, with whole numbers in full.
func AppendValue(b []byte, v float64) []byte {
	if math.Abs(v) < 1<<53 && v == math.Trunc(v) {
		return strconv.AppendInt(b, int64(v), 10)
	}
	return strconv.AppendFloat(b, v, 'g', -1, 64) // spells NaN, +Inf and -Inf as Prometheus does
}
