package sched

import (
	"iter"
	"time"
)

// Info is the state of a task at one moment.
type Info struct {
	_ [0]func()

	ID      ID
	Name    string
	Period  time.Duration // 0 for a one-shot, or with a Schedule
	Timeout time.Duration

	// Scheduled is when the next run was scheduled, and Due when it is due. Due
	// is past while that run waits for another to end. Both are zero for a
	// one-shot that has started. With a Schedule, Due is its next time on the wall
	// clock, or zero after the last, and Scheduled is when that clock was last read.
	Scheduled, Due time.Time

	// Running is the number of runs in flight, and LastStart is when the latest
	// run began, or zero.
	Running   int
	LastStart time.Time

	// LastDone, LastDuration and LastErr describe the latest run to complete,
	// and are zero until one has.
	LastDone     time.Time
	LastDuration time.Duration
	LastErr      error

	// Runs counts the runs begun, and Failures those that ended in an error or
	// a panic. Missed counts the points of the grid that got no run because the
	// task or the loop was busy; they are counted when the wait is over. With a Schedule
	// it counts due times, at most 100 for one wait.
	Runs, Failures, Missed uint64

	// Waits holds up to eight of the latest times from one start to the next,
	// oldest first. It leaves out a wait that spans a back-off or SetPeriod, or
	// follows an early first run.
	Waits []time.Duration

	// Accuracy is 100 while the mean of Waits is at most Period, and falls in
	// proportion to the excess, to 0 at twice the period. With no waits it is 100.
	Accuracy float64
}

// Info returns the state of a task, and false if the task has ended. Any
// goroutine may call it.
func (s *Scheduler) Info(id ID) (Info, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.tasks.find(id)
	if t == nil {
		return Info{}, false
	}
	return s.describe(t), true
}

// Tasks lists the state of every task. It holds no lock between one and the
// next, so the loop's body may call the scheduler, and a task that is added or
// ends meanwhile may or may not be listed.
func (s *Scheduler) Tasks() iter.Seq[Info] {
	return func(yield func(Info) bool) {
		for info, ok := s.infoFrom(0); ok && yield(info); {
			info, ok = s.infoFrom(info.ID.slot() + 1)
		}
	}
}

// infoFrom describes the first live task in this slot or a later one.
func (s *Scheduler) infoFrom(slot uint32) (Info, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; slot < s.tasks.slots; slot++ {
		if t := s.tasks.at(slot); t.fn != nil {
			return s.describe(t), true
		}
	}
	return Info{}, false
}

func (s *Scheduler) describe(t *task) Info {
	zero := s.loop.Zero()
	info := Info{
		ID:           t.id,
		Name:         t.name,
		Period:       t.period,
		Timeout:      t.timeout,
		Running:      int(t.running),
		LastDuration: t.lastDuration,
		LastErr:      t.lastErr,
		Runs:         t.runs,
		Failures:     t.failures,
		Missed:       t.missed,
		Waits:        t.waits.list(),
		Accuracy:     accuracy(uint64(t.waits.shortfall), 1),
	}
	if t.hasCalendar {
		info.Scheduled, info.Due = zero.Add(t.scheduled), s.calendars[t.id].next
	} else if t.period > 0 || t.runs == 0 {
		info.Scheduled, info.Due = zero.Add(t.scheduled), zero.Add(t.due)
	}
	if t.runs > 0 {
		info.LastStart = zero.Add(t.lastStart)
	}
	if t.runs > uint64(t.running) {
		info.LastDone = zero.Add(t.lastDone)
	}
	return info
}
