package config

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// lookBack is how far Prometheus looks back for a series' latest sample, unless it is told otherwise.
const lookBack = 5 * time.Minute

// Empty returns the configuration of a poller that has no file of its own, and only stands in for an exporter.
func Empty(probers probe.Table) *Config { return &Config{probers: probers} }

// Export returns the module for a request to the route of a prober that is a
// probe.Exporter, if --allow-targets lets its credentials go to target.
func (c *Config) Export(prober, target string, query url.Values) (*Module, error) {
	exporter := c.exporter(prober)
	if exporter == nil {
		return nil, fmt.Errorf("there is no %s prober", prober)
	}
	m, err := exporter.Export(query)
	if err != nil {
		return nil, err
	}
	if m.Kind.HoldsSecret() && !c.Fallback.allows(m.Kind, target) {
		return nil, fmt.Errorf("target %q is refused, because this auth holds a secret; %s", setting.DisplayAddress(target), RefusalHint)
	}
	return &Module{Module: m, Prober: prober, Section: map[string]probe.Kind{prober: m.Kind}}, nil
}

func (c *Config) exporter(prober string) (exporter probe.Exporter) {
	if newKind := c.probers[prober]; newKind != nil {
		exporter, _ = newKind().(probe.Exporter)
	}
	return exporter
}

// appendExported adds a YAML document for each exporter that has files.
func (c *Config) appendExported(text []byte) []byte {
	for _, prober := range slices.Sorted(maps.Keys(c.probers)) {
		if exporter := c.exporter(prober); exporter != nil && exporter.Redacted() != nil {
			text = fmt.Appendf(text, "--- # the files for /%s\n%s", prober, exporter.Redacted())
		}
	}
	return text
}

// warnOfGaps is for a check whose counters carry the time at which they were read.
func (c *Check) warnOfGaps(b setting.Block) {
	if _, timestamped := c.Module.Kind.(probe.Timestamped); !timestamped {
		return
	}
	key, gap := "every", c.Every
	if c.Calendar != nil {
		key, gap = "schedule", c.longestGap()
	}
	if gap > lookBack {
		b.Warnf(key, "counters carry the time of their poll, and Prometheus finds no sample older than five minutes; poll more often, or their graphs will have gaps")
	}
}

// longestGap looks at the schedule's next times, which cover two days if they are five minutes apart.
func (t Timing) longestGap() (gap time.Duration) {
	at := t.Calendar.Next(time.Now())
	for i := 0; i < 600 && gap <= lookBack; i++ {
		next := t.Calendar.Next(at)
		gap, at = max(gap, next.Sub(at).Abs()), next
	}
	return gap
}
