package sched

import (
	"time"

	"github.com/axle/axle"
)

// Stats describes a whole scheduler.
type Stats struct {
	_ [0]func()

	// Tasks is the number of tasks, and Running that of runs in flight.
	Tasks, Running int

	// Runs, Failures and Missed total the counts of [Info] since New, and
	// include tasks that have ended. Evictions counts evicted tasks.
	Runs, Failures, Missed, Evictions uint64

	// Accuracy is [Scheduler.Accuracy], and Measured the number of tasks that it
	// averages: its weight, when the figures of several schedulers are combined.
	Accuracy float64
	Measured int

	// Lateness is how long after they were due runs have started, since New,
	// whether the loop or an earlier run held them up. It shows the outliers
	// that Accuracy, a mean, hides.
	Lateness axle.Percentiles
}

// totals is kept up to date by every run, so that reading it visits no task.
type totals struct {
	runs, failures, missed, evictions uint64

	measured  int    // tasks that have a wait
	shortfall uint64 // the sum of theirs

	latestSuccess uint64 // the serial of the newest run, once it has succeeded
}

// Stats returns the scheduler's statistics. Its cost does not depend on the
// number of tasks. Any goroutine may call it.
func (s *Scheduler) Stats() Stats {
	s.mu.Lock()
	totals, tasks, running := s.totals, s.tasks.live, len(s.flight.runs)
	s.mu.Unlock()
	return Stats{
		Tasks:     tasks,
		Running:   running,
		Runs:      totals.runs,
		Failures:  totals.failures,
		Missed:    totals.missed,
		Evictions: totals.evictions,
		Accuracy:  accuracy(totals.shortfall, totals.measured),
		Measured:  totals.measured,
		Lateness: axle.Percentiles{
			P50: s.lateness.Quantile(0.5),
			P90: s.lateness.Quantile(0.9),
			P99: s.lateness.Quantile(0.99),
			Max: s.lateness.Max(),
		},
	}
}

// Accuracy returns the mean of [Info.Accuracy], from 0 to 100, over the periodic
// tasks that have a wait. It is 100 when there are none. Its cost does not
// depend on the number of tasks. Any goroutine may call it.
func (s *Scheduler) Accuracy() float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return accuracy(s.totals.shortfall, s.totals.measured)
}

// A shortfall is accuracy lost, in parts of this. Being an integer, it can be
// added to a total and taken out again for ever without the total drifting.
const wholeShortfall = 1e9

func accuracy(shortfall uint64, tasks int) float64 {
	if tasks == 0 {
		return 100
	}
	return 100 - float64(shortfall)/float64(tasks)/(wholeShortfall/100)
}

const ringSize = 8

// A waitRing holds a task's latest waits.
type waitRing struct {
	sum       time.Duration
	shortfall uint32
	len, next uint8
	waits     [ringSize]time.Duration
}

func (w *waitRing) add(wait, period time.Duration) {
	w.sum += wait - w.waits[w.next]
	w.waits[w.next] = wait
	w.next, w.len = (w.next+1)%ringSize, min(w.len+1, ringSize)
	ideal := float64(period) * float64(w.len)
	excess := (float64(w.sum) - ideal) * wholeShortfall / ideal
	switch {
	case excess <= 0:
		w.shortfall = 0
	case excess >= wholeShortfall:
		w.shortfall = wholeShortfall
	default:
		w.shortfall = uint32(excess)
	}
}

// list returns the waits, oldest first.
func (w *waitRing) list() []time.Duration {
	if w.len == 0 {
		return nil
	}
	list := make([]time.Duration, 0, w.len)
	return append(append(list, w.waits[w.next:w.len]...), w.waits[:w.next]...)
}

func (s *Scheduler) addWait(t *task, wait time.Duration) {
	if t.waits.len == 0 {
		s.totals.measured++
	}
	s.totals.shortfall -= uint64(t.waits.shortfall)
	t.waits.add(wait, t.period)
	s.totals.shortfall += uint64(t.waits.shortfall)
}

// clearWaits forgets t's waits, and the one under way.
func (s *Scheduler) clearWaits(t *task) {
	if t.waits.len > 0 {
		s.totals.measured--
		s.totals.shortfall -= uint64(t.waits.shortfall)
	}
	t.waits, t.waitCounts = waitRing{}, false
}
