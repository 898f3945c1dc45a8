package axle

import "time"

// Stats describe a loop as its last turn left it. Any goroutine may use them.
type Stats struct {
	_ [0]func()

	// Turns counts the turns so far.
	Turns uint64
	// Busy is the share of its running time, from 0 to 1, that the loop has
	// spent working rather than waiting.
	Busy float64
	// BusyTime is that work in all. Its growth between two readings gives the
	// recent load.
	BusyTime time.Duration
	// Timers counts armed timers, among them those of ports and schedulers.
	Timers int
	// Ports counts the ports that have not yet heard their last event.
	Ports int
	// Queued counts the deferred and posted functions that wait.
	Queued int
	// Lateness is how long after their deadlines timers have fired.
	Lateness Percentiles
}

// Percentiles sum up many durations. Max is exact, and the others are at most
// an eighth too high. Any goroutine may use them.
type Percentiles struct {
	_ [0]func()

	P50, P90, P99, Max time.Duration
}

// Stats reads the loop's statistics without waiting for it. Any goroutine may
// call it.
func (l *Loop) Stats() Stats {
	s := l.engine().Snapshot()
	stats := Stats{
		Turns: s.Turns, BusyTime: s.Busy, Timers: s.Timers, Ports: s.Ports, Queued: s.Queued,
		Lateness: Percentiles{
			P50: s.Lateness.Quantile(0.5), P90: s.Lateness.Quantile(0.9),
			P99: s.Lateness.Quantile(0.99), Max: s.Lateness.Max(),
		},
	}
	if s.Total > 0 {
		stats.Busy = min(float64(s.Busy)/float64(s.Total), 1)
	}
	return stats
}
