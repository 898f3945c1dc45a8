package engine

import (
	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/health"
)

// Stats describes the engine itself.
type Stats struct {
	Loops   int
	Backend axle.Backend
	Shard   string // I/N, or empty

	Accuracy          float64          // from 0 to 100, over all loops
	Lateness          axle.Percentiles // since the start; each is the worst of any loop
	Missed, Evictions uint64

	InFlight, InFlightLimit int
	Skipped                 uint64          // probes lost to the poller's own shortage
	LostLines               uint64          // of the log, that came faster than they could be written
	Shortage                *health.Outcome // a recent one of those, or nil
}

// Stats returns the statistics. Its cost does not depend on the number of targets.
func (e *Engine) Stats() Stats {
	s := Stats{
		Loops: len(e.workers), Backend: e.workers[0].loop.Backend(), Shard: e.options.Owner.String(),
		Accuracy: 100, InFlight: int(e.inFlight.Load()), InFlightLimit: e.options.InFlight,
		Skipped: e.skipped.Load(), LostLines: e.reports.dropped.Load(), Shortage: e.reports.lastShortage.Load(),
	}
	measured, sum := 0, 0.0
	for _, w := range e.workers {
		own := w.scheduler.Stats()
		measured += own.Measured
		sum += own.Accuracy * float64(own.Measured)
		s.Missed += own.Missed
		s.Evictions += own.Evictions
		s.Lateness = axle.Percentiles{
			P50: max(s.Lateness.P50, own.Lateness.P50), P90: max(s.Lateness.P90, own.Lateness.P90),
			P99: max(s.Lateness.P99, own.Lateness.P99), Max: max(s.Lateness.Max, own.Lateness.Max),
		}
	}
	if measured > 0 {
		s.Accuracy = sum / float64(measured)
	}
	// To the scheduler a skipped run was on time, but its target went unpolled.
	s.Accuracy *= max(1-float64(e.short.Load())/float64(max(e.Table().Len(), 1)), 0)
	return s
}
