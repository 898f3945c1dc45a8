package engine

import "github.com/prometheus/client_golang/prometheus"

func newDurations(check string) prometheus.Histogram {
	return prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:        "axle_check_duration_seconds",
		Help:        "Time that the check's probes took, whether they passed or failed.",
		ConstLabels: prometheus.Labels{"check": check},
		Buckets:     []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60},
	})
}

// Durations returns the histogram of the check's runs, over all its targets.
func (c *Check) Durations() prometheus.Metric { return c.plan.durations }
