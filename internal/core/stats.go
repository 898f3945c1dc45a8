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
	turns                             atomic.Uint64
	busy, away                        atomic.Int64 // the time spent in turns, and outside Run
	mark                              atomic.Int64 // ended between turns; in a turn, the complement of when it began
	coroutines, timers, ports, queued gauge
	lateness                          histogram.Durations

	ended      time.Duration // when the last turn ended, or Run began
	quietUntil time.Duration
	unreported int // slow turns since the last report
}

func (s *stats) lastTurn() time.Duration { return s.ended }

func (s *stats) markEnd(now time.Duration) {
	s.ended = now
	s.mark.Store(int64(now))
}

// turnBegan returns when the turn under way began, or if there is none, when the
// last one ended. Any goroutine may call it.
func (s *stats) turnBegan() (at time.Duration, working bool) {
	mark := time.Duration(s.mark.Load())
	if mark < 0 {
		return ^mark, true
	}
	return mark, false
}

// gauge skips the atomic store when nothing changed.
type gauge struct{ atomic.Int64 }

func (g *gauge) set(n int) {
	if g.Load() != int64(n) {
		g.Store(int64(n))
	}
}

func (g *gauge) add(n int) {
	if n != 0 {
		g.Add(int64(n))
	}
}

// Snapshot is what axle.Stats is made from.
type Snapshot struct {
	Turns                                 uint64
	Busy, Total                           time.Duration
	CurrentTurn                           time.Duration
	Timers, Ports, Queued                 int
	Coroutines, Offloads, OffloadsWaiting int
	HandshakesWaiting                     int
	Lateness                              *histogram.Durations
}

// Snapshot reads the statistics. Any goroutine may call it.
func (l *Loop) Snapshot() Snapshot {
	l.inbox.mu.Lock()
	posted, handshakes := len(l.inbox.fns), l.handshakes.waiting
	offloads, offloadsWaiting := l.inbox.offloads, l.inbox.offloadsWaiting
	l.inbox.mu.Unlock()
	s := &l.stats
	busy := time.Duration(s.busy.Load())
	until, working := s.turnBegan()
	var current time.Duration
	if working {
		current = l.Elapsed() - until
	} else if l.inbox.asleep.Load() {
		until = l.Elapsed()
	}
	return Snapshot{
		Turns:             s.turns.Load(),
		Busy:              busy,
		Total:             until - time.Duration(s.away.Load()),
		CurrentTurn:       current,
		Coroutines:        int(s.coroutines.Load()),
		Offloads:          offloads,
		OffloadsWaiting:   offloadsWaiting,
		HandshakesWaiting: handshakes,
		Timers:            int(s.timers.Load()),
		Ports:             int(s.ports.Load()),
		Queued:            int(s.queued.Load()) + posted,
		Lateness:          &s.lateness,
	}
}

// clockIn records that work goes on from now, until clockOut.
func (l *Loop) clockIn(now time.Duration) {
	l.stats.mark.Store(int64(^now))
	if !l.watchdog.armed.Load() {
		l.armWatchdog()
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
	s.markEnd(now)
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
	message := "axle: a turn held up the loop; move blocking work to Offload"
	if l.watchdog.sawPause(now, l.config.SlowTurn) {
		message = "axle: a turn was slow because the process was paused or short of CPU"
	}
	l.Logger().Warn(message, "took", took, "threshold", l.config.SlowTurn, "unreported", s.unreported)
	s.quietUntil, s.unreported = now+slowTurnQuiet, 0
}

func (l *Loop) publish() {
	l.stats.timers.set(l.armedTimers())
	l.stats.ports.set(l.ports.len)
	l.stats.queued.set(l.queued.len())
}

// publishIfIdle keeps the gauges true while no turn will do it.
func (l *Loop) publishIfIdle() {
	if !l.inside {
		l.publish()
	}
}
