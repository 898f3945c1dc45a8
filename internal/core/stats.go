package core

import (
	"sync/atomic"
	"time"

	"github.com/axle/axle/internal/histogram"
)

// slowTurnQuiet is the least time between two reports of a slow turn.
const slowTurnQuiet = 10 * time.Second

// stats are written by the loop. Other goroutines read the atomic ones.
type stats struct {
	turns                 atomic.Uint64
	busy, total           atomic.Int64 // time inside Run: outside the driver's wait, and in all
	accounted             atomic.Int64 // when the last turn ended, or Run began
	timers, ports, queued gauge
	lateness              histogram.Durations

	quietUntil time.Duration
	unreported int // slow turns since the last report
}

func (s *stats) lastTurn() time.Duration { return time.Duration(s.accounted.Load()) }

// gauge skips the atomic store when nothing changed.
type gauge struct{ atomic.Int64 }

func (g *gauge) set(n int) {
	if g.Load() != int64(n) {
		g.Store(int64(n))
	}
}

// Snapshot is what axle.Stats is made from.
type Snapshot struct {
	Turns                 uint64
	Busy, Total           time.Duration
	Timers, Ports, Queued int
	Lateness              *histogram.Durations
}

// Snapshot reads the statistics. Any goroutine may call it.
func (l *Loop) Snapshot() Snapshot {
	l.inbox.mu.Lock()
	posted := len(l.inbox.fns)
	l.inbox.mu.Unlock()
	s := &l.stats
	busy, total := time.Duration(s.busy.Load()), time.Duration(s.total.Load())
	if l.inbox.asleep.Load() {
		total += max(l.Elapsed()-s.lastTurn(), 0)
	}
	return Snapshot{
		Turns:    s.turns.Load(),
		Busy:     busy,
		Total:    total,
		Timers:   int(s.timers.Load()),
		Ports:    int(s.ports.Load()),
		Queued:   int(s.queued.Load()) + posted,
		Lateness: &s.lateness,
	}
}

// account records a turn whose wait ended at began.
func (l *Loop) account(began time.Duration) {
	l.stats.turns.Add(1)
	l.clockOut(began)
}

// clockOut records the work that has gone on since began.
func (l *Loop) clockOut(began time.Duration) {
	s, now := &l.stats, l.Elapsed()
	took := now - began
	s.total.Add(int64(now) - s.accounted.Swap(int64(now)))
	s.busy.Add(int64(took))
	l.publish()
	if took > l.config.SlowTurn && l.config.SlowTurn > 0 {
		l.reportSlowTurn(now, took)
	}
}

func (l *Loop) reportSlowTurn(now, took time.Duration) {
	s := &l.stats
	if now < s.quietUntil {
		s.unreported++
		return
	}
	l.Logger().Warn("axle: a turn held up the loop; move blocking work to Offload",
		"took", took, "threshold", l.config.SlowTurn, "unreported", s.unreported)
	s.quietUntil, s.unreported = now+slowTurnQuiet, 0
}

func (l *Loop) publish() {
	l.stats.timers.set(l.timers.Len())
	l.stats.ports.set(l.ports.len)
	l.stats.queued.set(l.queued.len())
}

// publishIfIdle keeps the gauges true while no turn will do it.
func (l *Loop) publishIfIdle() {
	if !l.inside {
		l.publish()
	}
}
