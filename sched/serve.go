package sched

import (
	"time"

	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/saturate"
)

const (
	// awake is the wakeAt of a scheduler that the loop is serving or about to.
	awake = time.Duration(-1)

	// A crowd of due tasks is started over several turns, so that it does not
	// hold up the loop's I/O; but not over too many, since each may sort the rest.
	runsPerTurn   = 1024
	turnsPerCrowd = 64
)

// wake has the loop call serve soon. However many changes are made meanwhile,
// they cost the loop's queue one entry.
func (s *Scheduler) wake() {
	if s.wakeAt != awake {
		s.wakeAt = awake
		_ = s.loop.Inject(s.serveFunc) // if the loop is closing, its hook serves instead
	}
}

// serve is all that the scheduler does on the loop.
func (s *Scheduler) serve() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wakeAt = awake
	defer s.arm()
	if s.active() {
		s.startDue()
		s.sweep()
	}
	s.deliverNotices()
}

func (s *Scheduler) active() bool { return !s.closed && !s.loop.Closing() }

// arm sets the scheduler's one loop timer for whatever comes next.
func (s *Scheduler) arm() {
	switch {
	case len(s.notices) > 0, s.active() && s.taken < len(s.due):
		s.loop.Defer(s.serveFunc)
	case s.active() && s.tasks.live > 0:
		s.wakeAt = s.sweepAt
		if next, ok := s.waiting.Next(); ok {
			s.wakeAt = min(next, s.sweepAt)
		}
		if !s.timer.Move(s.wakeAt) {
			s.timer = s.loop.At(s.wakeAt, s.serveFunc)
		}
	default:
		s.wakeAt = never
		s.timer.Cancel()
		if s.closed {
			s.loop.Detach(&s.hook)
		}
	}
}

func (s *Scheduler) startDue() {
	if s.taken == len(s.due) {
		s.takeDue()
	}
	for s.taken < len(s.due) {
		t := s.tasks.find(s.due[s.taken])
		s.taken++
		switch {
		case t == nil || t.entry != 0: // It has ended or been rescheduled while earlier ones ran.
		case t.hasCalendar:
			s.visit(t)
		case t.running < t.overlap: // Otherwise it stays out of the wheel until a run ends.
			s.call(t, s.claim(t))
		}
	}
}

// takeDue takes this turn's tasks out of the wheel.
func (s *Scheduler) takeDue() {
	s.due, s.taken = s.due[:0], 0
	budget := max(runsPerTurn, s.tasks.live/turnsPerCrowd)
	for _, id := range s.waiting.Expire(s.loop.Elapsed()) {
		s.due = append(s.due, id)
		if len(s.due) == budget {
			break
		}
	}
	// With many tasks, fetching one from memory costs more than running it. In a
	// loop this short the fetches overlap, so it touches all that a run will.
	for _, id := range s.due {
		t := s.tasks.at(id.slot())
		t.entry = 0
		s.touched += t.lastStart + t.waits.sum + t.waits.waits[ringSize-1]
	}
}

// claim records the start of a run of t.
func (s *Scheduler) claim(t *task) Run {
	now := s.loop.Elapsed()
	s.lateness.Add(now - t.due)
	if t.waitCounts {
		s.addWait(t, now-t.lastStart)
	}
	t.lastStart, t.waitCounts = now, true
	t.runs++
	s.totals.runs++
	if t.period > 0 {
		s.advance(t, now)
	}
	if len(s.flight.runs) == 0 {
		s.sweepAt = saturate.Add(now, s.cleanupPeriod)
	}
	r := s.flight.begin(t)
	r.start, r.serial = now, s.totals.runs
	return Run{s: s, run: r, serial: r.serial, id: t.id}
}

// call calls t's function with the lock released.
func (s *Scheduler) call(t *task, r Run) {
	fn, streak := t.fn, t.streak
	s.mu.Unlock()
	defer func() {
		value := recover()
		s.mu.Lock()
		if value != nil {
			s.failByPanic(r, streak, core.Recovered(value))
		}
	}()
	fn(r)
}

// notify queues a call of the user's for the loop.
func (s *Scheduler) notify(fn func()) {
	s.notices = append(s.notices, fn)
	s.wake()
}

// deliverNotices leaves those that are queued meanwhile to the next turn.
func (s *Scheduler) deliverNotices() {
	for n := len(s.notices); n > 0 && !s.loop.Halted(); n-- {
		fn := s.notices[0]
		s.notices[0], s.notices = nil, s.notices[1:]
		s.deliver(fn)
	}
}

func (s *Scheduler) deliver(fn func()) {
	s.mu.Unlock()
	defer s.mu.Lock()
	defer func() {
		if value := recover(); value != nil {
			s.loop.Panicked(core.Recovered(value))
		}
	}()
	fn()
}
