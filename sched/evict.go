package sched

import (
	"time"

	"github.com/axle/axle/internal/saturate"
)

// sweep evicts the tasks whose runs have stalled, if a check is due. It looks
// only at runs in flight, so a task that is waiting is neither at risk nor a cost.
func (s *Scheduler) sweep() {
	if s.sweepAt == never {
		return
	}
	now := s.loop.Elapsed()
	if now < s.sweepAt {
		return
	}
	s.sweepAt = saturate.Add(now-(now-s.sweepAt)%s.cleanupPeriod, s.cleanupPeriod)
	stalled := func(r *run) bool { return now-r.start > r.task.timeout }
	for _, r := range s.flight.oldestFirst(stalled) {
		if r.task != nil { // or it went with an older run of the same task
			s.evict(r.task, now)
		}
	}
}

func (s *Scheduler) evict(t *task, now time.Duration) {
	s.missHeld(t, now)
	info := s.describe(t)
	s.remove(t, ErrEvicted)
	s.totals.evictions++
	s.notify(func() { s.onEvict(info) })
	s.loop.WokeGoroutine() // whichever was waiting on the run's context
}

func (s *Scheduler) logEviction(info Info) {
	s.loop.Logger().Warn("sched: task evicted", "task", info.Name, "id", info.ID, "timeout", info.Timeout)
}
