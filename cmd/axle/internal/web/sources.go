package web

import (
	"fmt"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/axle/axle/cmd/axle/internal/expo"
)

// maxSourceNotices keeps a failed DNS server, with a notice for each name, from burying the page.
const maxSourceNotices = 5

// sourceProblems returns the notices about HTTP and DNS sources.
func (s *server) sourceProblems() (problems []problem) {
	for _, c := range s.Engine.Table().Checks {
		for _, source := range c.Sources {
			if source.Problem != "" && !source.Local() {
				summary := fmt.Sprintf("The check %s cannot read %s, and keeps its old targets.", c.Config.Name, source.Name)
				problems = append(problems, problem{Summary: summary, Detail: fmt.Sprintf("%.500s", expo.Visible(source.Problem))})
			}
			if n := source.Dropped.Count; n > 0 {
				summary := fmt.Sprintf("The check %s drops %s of the targets from %s.", c.Config.Name, countText(n), source.Name)
				problems = append(problems, problem{Summary: summary, Detail: source.Dropped.First})
			}
		}
	}
	if more := len(problems) - maxSourceNotices; more > 1 {
		problems = append(problems[:maxSourceNotices], problem{Summary: fmt.Sprintf("Sources have %d more problems.", more), Detail: "The log has them all."})
	}
	return problems
}

func (s *server) collectSources(out chan<- prometheus.Metric) {
	for _, c := range s.Engine.Table().Checks {
		for _, source := range c.Sources {
			if source.Local() {
				continue
			}
			labels := prometheus.Labels{"check": c.Config.Name, "source": strings.ToValidUTF8(source.Name, "\uFFFD")}
			emitGauge(out, "axle_discovery_errors", truth(source.Problem != ""), labels,
				"1 while the source cannot be read, so that it keeps its old targets.")
			emitGauge(out, "axle_discovery_targets", float64(len(source.Targets)), labels,
				"Targets that the source gives the check, whichever process polls them.")
			emitGauge(out, "axle_discovery_dropped_targets", float64(source.Dropped.Count), labels,
				"Targets of the source that are left out, since they have no usable address or too many labels.")
		}
	}
}

func emitGauge(out chan<- prometheus.Metric, name string, value float64, labels prometheus.Labels, help string) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
}
