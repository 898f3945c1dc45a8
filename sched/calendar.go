package sched

import (
	"fmt"
	"time"

	"github.com/axle/axle/internal/core"
)

// A Schedule gives the times on the wall clock at which a task is due. The
// schedules of the usual cron libraries have this shape.
type Schedule interface {
	// Next returns the first due time that is later than after, or the zero time
	// if there is none. [Scheduler.Add] calls it once; later calls are on the
	// loop, and must not block.
	Next(after time.Time) time.Time
}

const (
	// Timers follow the monotonic clock, which does not notice a step of the wall
	// clock, nor on most systems a suspension.
	clockCheckPeriod = time.Minute

	// A clock that goes back further than this was wrong. Waiting for it to catch
	// up with the last run could silence a task for years.
	longestStepBack = 90 * 24 * time.Hour

	// Counting what a step has skipped takes a call of Next for each due time.
	mostMissedAtOnce = 100
)

// dueTimes is the state of a task that has a Schedule. Its times have no
// monotonic reading, so that they compare by the wall clock.
type dueTimes struct {
	schedule Schedule
	next     time.Time // the first due time after from, or zero once there is none
	from     time.Time
	covered  time.Time // due times up to here have had their run, or were missed
}

func (s *Scheduler) wall() time.Time { return s.loop.Now().Round(0) }

func newDueTimes(schedule Schedule, wall time.Time) (*dueTimes, error) {
	c := &dueTimes{schedule: schedule}
	if err := c.seek(wall); err != nil {
		return nil, err
	}
	if c.next.IsZero() {
		return nil, fmt.Errorf("sched: Schedule has no time after %v", wall)
	}
	return c, nil
}

// seek moves c to the first due time after from.
func (c *dueTimes) seek(from time.Time) error {
	c.from, c.next = from, c.schedule.Next(from).Round(0)
	if !c.next.IsZero() && !c.next.After(from) {
		return fmt.Errorf("sched: Schedule.Next(%v) is %v, which is not later", from, c.next)
	}
	return nil
}

func (c *dueTimes) isDue(wall time.Time) bool { return !c.next.IsZero() && !wall.Before(c.next) }

// follow moves c to the first due time that lies ahead, and counts those it passes.
func (c *dueTimes) follow(wall time.Time) (passed uint64, err error) {
	if !c.isDue(wall) {
		return 0, c.followBack(wall)
	}
	for ; err == nil && c.isDue(wall); passed++ {
		if passed < mostMissedAtOnce {
			err = c.seek(c.next)
		} else {
			err = c.seek(wall)
		}
	}
	c.covered = c.from
	return passed, err
}

// followBack finds the due times that a step back has put ahead of the clock again,
// apart from those that are covered.
func (c *dueTimes) followBack(wall time.Time) error {
	from := wall
	if ahead := c.covered.Sub(wall); ahead > longestStepBack {
		c.covered = time.Time{}
	} else if ahead > 0 {
		from = c.covered
	}
	if from.Before(c.from) {
		return c.seek(from)
	}
	return nil
}

// visit reads the wall clock for a task with a Schedule, and starts it if it is due.
func (s *Scheduler) visit(t *task) {
	id, c, wall := t.id, s.calendars[t.id], s.wall()
	late := wall.Sub(c.next)
	if c.isDue(wall) && t.running == t.overlap && !t.skipMissed {
		return // The end of a run brings it back.
	}
	moved, passed, err := s.consult(*c, wall)
	t = s.tasks.find(id)
	if t == nil {
		return
	}
	*c = moved
	if err != nil {
		c.next = time.Time{}
		name := t.name
		s.notify(func() {
			s.loop.Logger().Error("sched: task ended by its schedule", "task", name, "id", id, "error", err)
		})
	}
	var r Run
	if passed > 0 && t.running < t.overlap {
		passed--
		t.due, t.waitCounts = s.loop.Elapsed()-late, false
		r = s.claim(t)
	}
	t.missed += passed
	s.totals.missed += passed
	s.planVisit(t)
	if r.run != nil {
		s.call(t, r)
	}
}

// consult calls follow on a copy, with the lock released.
func (s *Scheduler) consult(c dueTimes, wall time.Time) (moved dueTimes, passed uint64, err error) {
	s.mu.Unlock()
	defer s.mu.Lock()
	defer func() {
		if value := recover(); value != nil {
			passed, err = 0, core.Recovered(value)
		}
	}()
	passed, err = c.follow(wall)
	return c, passed, err
}

// planVisit has the loop come back to t, or removes it once it has nothing left to do.
func (s *Scheduler) planVisit(t *task) {
	next := s.calendars[t.id].next
	switch {
	case !next.IsZero():
		wait := min(max(next.Sub(s.wall()), 0), clockCheckPeriod)
		now := s.loop.Elapsed()
		t.due = now + wait
		s.schedule(t, now)
	case t.running == 0:
		s.remove(t, nil)
	default:
		s.waiting.Cancel(t.entry)
		t.entry = 0
	}
}
