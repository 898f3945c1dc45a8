package engine

import (
	"math"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const (
	// firstRunWithin is the time over which a batch of first runs is spread.
	firstRunWithin = 10 * time.Second

	// firstRunPace is the least time between first runs on a loop, on average.
	// Without it, a long list with a long period would all be due at the start.
	firstRunPace = 400 * time.Microsecond

	// A skipped run is tried again after firstRetry, and then less and less often.
	firstRetry, lastRetry = time.Second, time.Minute
)

// firstRun returns the delay and the spread of a new target's first run. Both
// are 0 if the target's own phase comes as soon.
func (w *worker) firstRun(kind probe.Kind, period time.Duration) (delay, within time.Duration) {
	now := w.loop.Now()
	backlog := max(w.firstRunsEnd.Sub(now), 0)
	delay = backlog.Truncate(firstRunWithin)
	if delay+firstRunWithin >= period {
		return 0, 0
	}
	pace := firstRunPace
	if costly, ok := kind.(probe.Costly); ok {
		pace = costly.Pace()
	}
	w.firstRunsEnd = now.Add(backlog + pace)
	return delay, firstRunWithin
}

// runSoon gives a target on a schedule a run as soon as one with a period would have its first.
func (k *task) runSoon() {
	w := k.target.worker
	delay, within := w.firstRun(k.target.Plan.Module.Kind, math.MaxInt64)
	k.retry = &retry{timer: w.loop.After(delay+time.Duration(w.loop.Rand().Int64N(int64(within))), k.runNow)}
}

// retrySoon follows a skipped run with another, unless the period will do that about as soon.
func (k *task) retrySoon() {
	w, period := k.target.worker, k.target.Plan.Every
	if k.retry == nil {
		k.retry = new(retry)
	}
	wait := min(firstRetry<<k.retry.count, lastRetry)
	if w.engine.options.Once || period > 0 && 2*wait >= period {
		return
	}
	if wait < lastRetry {
		k.retry.count++
	}
	// Runs that were skipped together must not come back together.
	k.retry.timer = w.loop.After(wait/2+time.Duration(w.loop.Rand().Int64N(int64(wait))), k.runNow)
}
