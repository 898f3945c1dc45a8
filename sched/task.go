package sched

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/axle/axle/internal/saturate"
	"github.com/axle/axle/wheel"
)

// An ID names a task within its scheduler. It is never zero and never reused.
type ID uint64

// A Func begins a run. It is called on the loop and must not block; see
// [Blocking] and [Coroutine]. It, or whatever it starts, ends the run with [Run.Done].
//
// If it panics the run has failed, with an [*axle.PanicError], even if it was
// already acknowledged. The task goes on, and its first panic is logged, then
// its second, its fourth and so on.
type Func func(Run)

// A Task is the general form of what a scheduler runs. Only Func is required.
type Task struct {
	_ [0]func()

	// Name labels the task in [Info] and in logs. It need not be unique.
	Name string

	// Func begins each run.
	Func Func

	// Period is the time from when one run is due to when the next is, so the
	// time that a run takes is deducted and the task does not drift. Zero makes
	// a one-shot, which leaves the scheduler when its run is acknowledged.
	Period time.Duration

	// Schedule, in place of Period, makes the task due at times on the wall clock,
	// which is read at least once a minute. If the clock passes several at once, by
	// a step or a suspension, the task runs once. After a step back no due time runs
	// twice, unless the step is of more than 90 days, which counts as a correction.
	// The task ends with its last run once Next gives the zero time; if that is the
	// first answer, Add fails.
	Schedule Schedule

	// Delay is the time to the first run. Zero or less means at once.
	Delay time.Duration

	// Timeout is how long a run may go unacknowledged. The first check after
	// that evicts the task: it is cancelled, removed and reported to
	// [Options.OnEvict]. Time spent waiting for a run to be due does not count.
	// Zero means [Options.Timeout], and the longest Duration means never.
	Timeout time.Duration

	// Key spreads tasks over their period. The runs fall at an offset that
	// depends only on Key and Period, measured on the wall clock when the task
	// is added, so a task that is added again, even by another process, keeps
	// its phase. The first run is the first such point once Delay has passed.
	Key string

	// FirstWithin bounds the wait that Key adds before the first run. A task
	// that would wait longer gets one early run, spread over FirstWithin, and
	// keeps to its offset from the second run on. Zero means no bound.
	FirstWithin time.Duration

	// Overlap is how many runs may be in flight together. Zero means one. A run
	// that comes due at the limit starts as soon as another ends, and any more
	// that came due meanwhile are counted as missed.
	Overlap int

	// SkipMissed counts every run that comes due at the limit of Overlap as
	// missed, so that the task resumes at the next point of its grid.
	SkipMissed bool

	// MaxBackoff, if set, slows a failing task: after n failures in a row it
	// runs at every 2ⁿth point of its grid, but at least once in MaxBackoff,
	// which must be two periods or more. One success restores the period. The
	// runs left out are not missed, and do not count against accuracy.
	MaxBackoff time.Duration
}

func (t *Task) validate() error {
	if t.Func == nil {
		return errors.New("sched: the task's function is nil")
	}
	if err := cmp.Or(
		notNegative("Period", t.Period), notNegative("Timeout", t.Timeout),
		notNegative("FirstWithin", t.FirstWithin), notNegative("MaxBackoff", t.MaxBackoff),
	); err != nil {
		return err
	}
	switch {
	case t.Overlap < 0:
		return fmt.Errorf("sched: Overlap is negative: %d", t.Overlap)
	case t.Schedule != nil && (t.Period > 0 || t.Delay > 0):
		return errors.New("sched: a task with a Schedule takes no Period or Delay")
	case t.Period == 0 && (t.Key != "" || t.MaxBackoff > 0):
		return errors.New("sched: Key and MaxBackoff need a Period")
	case t.Period == 0 && t.Schedule == nil && (t.Overlap > 1 || t.SkipMissed):
		return errors.New("sched: Overlap and SkipMissed need a Period or a Schedule")
	case t.FirstWithin > 0 && t.Key == "":
		return errors.New("sched: FirstWithin needs a Key")
	case t.MaxBackoff > 0 && t.MaxBackoff/2 < t.Period:
		return fmt.Errorf("sched: MaxBackoff %v is less than two periods of %v", t.MaxBackoff, t.Period)
	}
	return nil
}

// task is a registered Task. Times are on the loop's monotonic clock.
type task struct {
	id     ID
	fn     Func // nil while the slot is vacant
	period time.Duration
	due    time.Duration
	rejoin time.Duration // when the run after an early first one is due, else 0
	entry  wheel.ID      // 0 while a run is due but at the limit, or a one-shot has started

	newest           *run // of those in flight
	running, overlap int32
	panics           uint32
	streak           uint8 // failures in a row
	skipMissed       bool
	hasCalendar      bool // it is in the scheduler's calendars, and due is its next visit
	waitCounts       bool // the time from lastStart to the next start is a wait

	scheduled, lastStart, lastDone, lastDuration time.Duration
	lastErr                                      error
	runs, failures, missed                       uint64
	waits                                        waitRing

	timeout, maxBackoff time.Duration
	name                string
}

// Every adds a task whose first run comes after one period. The period must be
// positive and fn must not be nil. Any goroutine may call it.
func (s *Scheduler) Every(period time.Duration, fn Func) (ID, error) {
	if err := checkPeriod(period); err != nil {
		return 0, err
	}
	return s.Add(Task{Func: fn, Period: period, Delay: period})
}

// NowAndEvery is like [Scheduler.Every], but the first run comes at once. It
// comes on the loop, never inside the call. Any goroutine may call it.
func (s *Scheduler) NowAndEvery(period time.Duration, fn Func) (ID, error) {
	if err := checkPeriod(period); err != nil {
		return 0, err
	}
	return s.Add(Task{Func: fn, Period: period})
}

// Once adds a task that runs once, after delay. Its run is acknowledged like
// any other, and the task then leaves the scheduler by itself. Any goroutine
// may call it.
func (s *Scheduler) Once(delay time.Duration, fn Func) (ID, error) {
	return s.Add(Task{Func: fn, Delay: delay})
}

// Add adds a task. An invalid one is an error that names the field. Any
// goroutine may call it.
func (s *Scheduler) Add(t Task) (ID, error) {
	err := t.validate()
	var c *dueTimes
	if err == nil && t.Schedule != nil {
		c, err = newDueTimes(t.Schedule, s.wall())
	}
	if err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, ErrClosed
	}
	now := s.loop.Elapsed()
	added := s.tasks.add()
	*added = task{
		id:         added.id,
		name:       t.Name,
		fn:         t.Func,
		period:     t.Period,
		due:        saturate.Add(now, max(t.Delay, 0)),
		overlap:    int32(min(max(t.Overlap, 1), maxOverlap)),
		skipMissed: t.SkipMissed,
		timeout:    cmp.Or(t.Timeout, s.timeout),
		maxBackoff: t.MaxBackoff,
	}
	if c != nil {
		added.hasCalendar, s.calendars[added.id] = true, c
		s.planVisit(added)
		return added.id, nil
	}
	if t.Key != "" {
		added.spread(t.Key, t.FirstWithin, s.wall().Add(added.due-now))
	}
	s.schedule(added, now)
	return added.id, nil
}

// SetPeriod drops a periodic task's current wait, with any offset or back-off,
// and makes its next run due one new period from now. It clears the ring of
// waits. A run in flight goes on undisturbed. Any goroutine may call it.
func (s *Scheduler) SetPeriod(id ID, period time.Duration) error {
	if err := checkPeriod(period); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.tasks.find(id)
	switch {
	case s.closed:
		return ErrClosed
	case t == nil:
		return fmt.Errorf("%w %d", ErrUnknownTask, id)
	case t.hasCalendar:
		return fmt.Errorf("sched: task %d has a Schedule and no period", id)
	case t.period == 0:
		return fmt.Errorf("sched: task %d is a one-shot and has no period", id)
	}
	now := s.loop.Elapsed()
	s.missHeld(t, now)
	s.clearWaits(t)
	t.period, t.due, t.rejoin = period, saturate.Add(now, period), 0
	s.schedule(t, now)
	return nil
}

// Cancel removes a task and aborts its runs in flight. It reports whether the
// task was there, so it is true at most once for a task.
//
// Once Cancel has returned no new run is claimed. If the loop claimed one just
// before, its function may still be entered, and finds its context ended. Any
// goroutine may call it.
func (s *Scheduler) Cancel(id ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.tasks.find(id)
	if t == nil {
		return false
	}
	s.remove(t, context.Canceled)
	return true
}

// remove ends t, and aborts its runs with the given cause.
func (s *Scheduler) remove(t *task, cause error) {
	for t.newest != nil {
		s.abort(t.newest, cause)
	}
	s.waiting.Cancel(t.entry)
	s.clearWaits(t)
	if t.hasCalendar {
		delete(s.calendars, t.id)
	}
	s.tasks.remove(t)
	if s.tasks.live == 0 {
		s.wake() // to disarm, so that the loop can fall idle
	}
}

func checkPeriod(period time.Duration) error {
	if period <= 0 {
		return fmt.Errorf("sched: period is not positive: %v", period)
	}
	return nil
}
