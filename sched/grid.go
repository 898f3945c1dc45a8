package sched

import (
	"hash/fnv"
	"math"
	"math/bits"
	"time"

	"github.com/axle/axle/internal/saturate"
)

const (
	never      = time.Duration(math.MaxInt64)
	maxOverlap = math.MaxInt32
	maxStreak  = 62 // 2 to this power still fits a Duration
)

// schedule makes the loop come to t at t.due.
func (s *Scheduler) schedule(t *task, now time.Duration) {
	t.scheduled = now
	at := t.due
	if at <= now {
		at = min(at, now.Truncate(s.tick)) // or the wheel would round "at once" up to the next tick
	}
	if t.entry == 0 {
		t.entry = s.waiting.Add(at, t.id)
	} else {
		s.waiting.Move(t.entry, at)
	}
	if at < s.wakeAt {
		s.wake()
	}
}

// advance schedules the run after the one that starts now. However late this
// one is, it stands for the latest point of the grid, and the rest are missed.
func (s *Scheduler) advance(t *task, now time.Duration) {
	if t.rejoin != 0 {
		t.due, t.rejoin, t.waitCounts = t.rejoin, 0, false
	} else {
		t.due = saturate.Add(t.due, t.period)
	}
	s.missThrough(t, now)
	s.schedule(t, now)
}

// missThrough moves t.due past the given time, along the grid, and counts the
// points that it passes as missed.
func (s *Scheduler) missThrough(t *task, through time.Duration) {
	if t.due > through {
		return
	}
	behind := through - t.due
	missed := uint64(behind/t.period) + 1
	t.missed += missed
	s.totals.missed += missed
	t.due = saturate.Add(through-behind%t.period, t.period)
}

// missHeld counts the runs that are waiting for one in flight as missed.
func (s *Scheduler) missHeld(t *task, now time.Duration) {
	if t.period > 0 && t.running == t.overlap {
		s.missThrough(t, now)
	}
}

// resume applies t's policies once one of its runs has ended.
func (s *Scheduler) resume(t *task, now time.Duration) {
	due := t.due
	switch {
	case t.streak > 0 && t.maxBackoff > 0:
		s.backOff(t, now)
	case t.skipMissed && t.running == t.overlap-1:
		s.missThrough(t, now-1) // a run that is due just now is on time
	}
	if t.entry == 0 || t.due != due {
		s.schedule(t, now)
	}
}

// backOff leaves out points of the grid, counted from the failure rather than
// from the start of the run, so that a slow failure earns its pause too.
func (s *Scheduler) backOff(t *task, now time.Duration) {
	points := min(1<<t.streak, int64(t.maxBackoff/t.period))
	if points < 2 {
		return // SetPeriod has left no room under maxBackoff
	}
	s.missThrough(t, now)
	// An overlapping run's failure may have put t.due off already.
	next := t.due - (t.due - now - 1).Truncate(t.period)
	t.due = max(t.due, saturate.Add(next, time.Duration(points-1)*t.period))
	t.waitCounts = false
}

// spread delays t's first run to its key's offset. wall is t.due on the wall clock.
func (t *task) spread(key string, firstWithin time.Duration, wall time.Time) {
	hash := hashKey(key)
	wait := fraction(hash, t.period) - wall.Sub(wall.Truncate(t.period))
	if wait < 0 {
		wait += t.period
	}
	if firstWithin > 0 && wait > firstWithin {
		t.rejoin = saturate.Add(t.due, wait)
		wait = fraction(hash, firstWithin)
	}
	t.due = saturate.Add(t.due, wait)
}

// hashKey is FNV-1a, folded and multiplied by 2⁶⁴ over the golden ratio because
// the last bytes of a key, where addresses differ, barely reach FNV's top bits.
func hashKey(key string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(key)) // a hash's Write never fails
	sum := h.Sum64()
	return (sum ^ sum>>32) * 0x9e3779b97f4a7c15
}

// fraction is hash/2⁶⁴ of d.
func fraction(hash uint64, d time.Duration) time.Duration {
	high, _ := bits.Mul64(hash, uint64(d))
	return time.Duration(high)
}
