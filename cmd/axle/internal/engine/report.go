package engine

import (
	"sync/atomic"
	"time"

	"github.com/axle/axle/cmd/axle/internal/health"
)

const (
	reportBacklog = 4096

	// shortageQuiet is the least time between two log lines about skipped probes.
	shortageQuiet = time.Minute
)

// reports carries logging and OnChange off the loops, which must not wait for
// a slow terminal or a full pipe.
type reports struct {
	queue        chan func()
	dropped      atomic.Uint64
	lastShortage atomic.Pointer[health.Outcome] // that was logged
}

// report has fn called off the loops, unless too many calls are waiting.
func (e *Engine) report(fn func()) {
	select {
	case e.reports.queue <- fn:
	default:
		e.reports.dropped.Add(1)
	}
}

func (e *Engine) deliverReports() {
	for {
		select {
		case <-e.Done():
			return
		case fn := <-e.reports.queue:
			fn()
		}
	}
}

// noteShortage counts a probe that the poller could not make.
func (e *Engine) noteShortage(o *health.Outcome) {
	skipped := e.skipped.Add(1)
	last := e.reports.lastShortage.Load()
	if (last == nil || o.At.Sub(last.At) >= shortageQuiet) && e.reports.lastShortage.CompareAndSwap(last, o) {
		e.report(func() {
			e.logger.Warn("Skipping probes; this says nothing about their targets", "err", o.Why(), "skipped_so_far", skipped)
		})
	}
}
