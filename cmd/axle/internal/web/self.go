package web

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/collectors/version"
)

// register sets up the metrics that describe the poller rather than a target.
func (s *server) register() {
	s.unknownModule = prometheus.NewCounter(prometheus.CounterOpts{
		Name: "blackbox_module_unknown_total", Help: "Requests to /probe that named an unknown module.",
	})
	s.registry = prometheus.NewRegistry()
	s.registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		version.NewCollector("axle"),
		s.unknownModule,
		prometheus.CollectorFunc(s.collect),
		prometheus.CollectorFunc(s.collectDisabled),
		prometheus.CollectorFunc(s.collectSources),
		prometheus.CollectorFunc(s.collectFleet),
		prometheus.CollectorFunc(s.collectStore),
	)
}

func (s *server) collect(out chan<- prometheus.Metric) {
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	emit := func(name string, kind prometheus.ValueType, value float64, labels prometheus.Labels, help string) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), kind, value)
	}

	stats := s.Engine.Stats()
	emit("axle_scheduler_accuracy_ratio", gauge, stats.Accuracy/100, nil,
		"1 while checks run as often as configured, falling to 0 at half as often.")
	for percentile, late := range map[string]time.Duration{
		"50": stats.Lateness.P50, "90": stats.Lateness.P90, "99": stats.Lateness.P99, "100": stats.Lateness.Max,
	} {
		emit("axle_scheduler_lateness_seconds", gauge, late.Seconds(), prometheus.Labels{"percentile": percentile},
			"How long after they were due runs have begun, since the poller started.")
	}
	emit("axle_scheduler_missed_runs_total", counter, float64(stats.Missed), nil,
		"Runs left out because an earlier run or the poller was too slow.")
	emit("axle_scheduler_evictions_total", counter, float64(stats.Evictions), nil,
		"Runs given up on 10s after their deadline.")
	emit("axle_probes_in_flight", gauge, float64(stats.InFlight), nil,
		"Probes in flight. One through /probe counts twice.")
	emit("axle_probes_in_flight_limit", gauge, float64(stats.InFlightLimit), nil,
		"The cap on probes in flight.")
	emit("axle_probes_skipped_total", counter, float64(stats.Skipped), nil,
		"Probes that the poller could not make, for a shortage of its own.")
	if s.LostLines != nil {
		stats.LostLines += s.LostLines.Load()
	}
	emit("axle_log_lines_lost_total", counter, float64(stats.LostLines), nil,
		"Lines of the log or the output that their reader did not take.")

	// blackbox_exporter's names are kept so that alerts on them survive a move.
	loading := s.Engine.Loading()
	for _, program := range []string{"axle", "blackbox_exporter"} {
		emit(program+"_config_last_reload_successful", gauge, truth(loading.Err == nil), nil,
			"Whether the last attempt to load the configuration succeeded.")
		emit(program+"_config_last_reload_success_timestamp_seconds", gauge, unixSeconds(loading.LastSuccess), nil,
			"When the configuration was last loaded.")
	}

	for _, c := range s.Engine.Table().Checks {
		labels := prometheus.Labels{"check": c.Config.Name}
		out <- c.Durations()
		emit("axle_check_targets", gauge, float64(len(c.Entries)), labels,
			"Targets of the check that this process polls.")
		emit("axle_check_listed_targets", gauge, float64(c.ListedCount()), labels,
			"Targets that the check's lists and sources give, whichever process polls them.")
		if c.HasFiles() {
			emit("axle_target_file_errors", gauge, truth(c.FileProblem() != ""), labels,
				"1 while the check's target files cannot be reread, so that it keeps its old targets.")
		}
	}
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }
