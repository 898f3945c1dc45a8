package axle

import (
	"io"
	"time"
)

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
	// Coroutines counts those that have not ended.
	Coroutines int
	// Offloads counts the calls that are running off the loop, and OffloadsWaiting
	// those that wait for a worker. Lanes, look-ups and handshakes are included.
	Offloads, OffloadsWaiting int
	// HandshakesWaiting is the part of OffloadsWaiting that is steps of TLS handshakes.
	// They wait only for CPU time, so a long queue means that the process is short of it.
	HandshakesWaiting int
	// CurrentTurn is how long the turn under way has lasted, or zero between turns.
	// It keeps growing while something holds the loop up.
	CurrentTurn time.Duration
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
		Coroutines: s.Coroutines, Offloads: s.Offloads, OffloadsWaiting: s.OffloadsWaiting, CurrentTurn: s.CurrentTurn,
		HandshakesWaiting: s.HandshakesWaiting,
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

// Dump writes a list of the timers, ports, coroutines, offloads and signal handlers
// that are alive. With Options.Debug they are grouped by where they were made, and
// it says where each coroutine waits. The text is for people, and may change. Call
// it on the loop.
func (l *Loop) Dump(w io.Writer) error { return l.engine().Dump(w) }
