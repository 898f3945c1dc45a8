package timer

import (
	"fmt"
	"math"
	"time"

	"github.com/axle/axle/internal/saturate"
)

// An ID names a task of one service. It is never issued twice, and 0 is never
// issued.
type ID uint64

// A Task says when a timer fires and what happens then.
type Task struct {
	_ [0]func()

	// Delay is the time from the call that starts the task to its first
	// firing, which is never early. Zero or less fires at once, though not
	// inside that call, and the longest Duration means practically never.
	Delay time.Duration

	// Period is the time between firings, or 0 for a one-shot. A periodic task
	// keeps to the grid of its first firing plus whole periods, and does not
	// drift. If it falls behind, it fires once and returns to the grid.
	Period time.Duration

	// Func, if not nil, is called at each firing, on a goroutine that holds
	// none of the service's locks. It may block or call the service, and delays
	// no other task. Callbacks run concurrently and in no set order, but that of
	// a periodic task never overlaps itself. A panic in one ends the program,
	// as it does under [time.AfterFunc].
	Func func()

	// Notify, if not nil, receives the task's notices, each after Func has
	// returned: exactly one of Fired and Canceled for a one-shot, and Ticked
	// notices and a last Canceled for a periodic task. Many tasks may share it.
	Notify *Queue
}

func (t *Task) check() error {
	if t.Period < 0 {
		return fmt.Errorf("%w: period %v is negative", ErrInvalid, t.Period)
	}
	return nil
}

// An entry is what the wheel holds for a task.
type entry struct {
	fn     func()
	notify *Queue
	series *series // nil for a one-shot
}

// A series is the state of a periodic task, guarded by its shard's lock.
type series struct {
	period   time.Duration
	due      time.Duration // the next firing's point on the grid
	busy     bool          // a call is queued or running
	behind   bool          // due came while it was busy
	canceled bool
	owed     *Queue // was promised the Canceled notice while it was busy

	unread uint64 // guarded by the Queue instead; see Queue.put
}

// entry returns the entry and first deadline of a task that starts at now.
func (t *Task) entry(now time.Duration) (entry, time.Duration) {
	e := entry{fn: t.Func, notify: t.Notify}
	if t.Period > 0 {
		e.series = &series{period: t.Period, due: after(now, t.Delay)}
	}
	return e, deadline(now, t.Delay)
}

// advance moves due to the first point on the grid that is after now.
func (s *series) advance(now time.Duration) {
	s.due = after(now, s.period-(now-s.due)%s.period)
}

const never = time.Duration(math.MaxInt64)

// after returns the time d from now, without overflow and never before now.
func after(now, d time.Duration) time.Duration { return saturate.Add(now, max(d, 0)) }

// deadline is after, except that no delay gives a time that every wheel has
// reached, so that the task does not wait for the next tick.
func deadline(now, d time.Duration) time.Duration {
	if d <= 0 {
		return 0
	}
	return after(now, d)
}
