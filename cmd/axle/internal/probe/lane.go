package probe

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
)

// Lane describes a kind of blocking work. Each kind gets an axle.Lane on every
// loop, so that hung work of one kind starves no other.
type Lane struct {
	Name  string // of the work, in the plural
	Limit int    // on its workers
}

const (
	// LaneWait is the longest that a probe waits for workers, all told.
	LaneWait = 4 * time.Second

	// grace is how long after the deadline work may take to hand in what it has measured.
	grace = 250 * time.Millisecond
)

// lane returns the loop's lane for a kind of work. It needs no limit on waiting
// calls, since a probe has one at most and withdraws it after LaneWait.
func (e *Env) lane(kind *Lane) (*axle.Lane, error) {
	if lane := e.lanes[kind]; lane != nil {
		return lane, nil
	}
	lane, err := axle.NewLane(e.Loop, axle.LaneOptions{Workers: kind.Limit, Limit: math.MaxInt})
	e.lanes[kind] = lane
	return lane, err
}

// Offload runs work in a lane, with the probe's deadline on its context. Work that ignores that is left behind,
// with its worker, so it must not touch r. The probe's clock stands still while it waits for a worker.
func Offload[T any](r *Run, kind *Lane, work func(context.Context) (T, error)) (value T, err error) {
	lane, err := r.lane(kind)
	if err != nil {
		return value, err
	}
	wait := r.waitForWorker(kind)
	defer wait.end()
	loop, left := r.Loop, r.TimeLeft()
	return coro.Await(r.Co, func(resolve func(T, error)) (abandon func()) {
		cancel, err := axle.OffloadIn(lane, func(ctx context.Context) (T, error) {
			now := loop.Now()
			wait.took.Store(int64(now.Sub(wait.began)))
			ctx, cancel := context.WithDeadline(ctx, now.Add(left))
			defer cancel()
			return work(ctx)
		}, resolve)
		if err != nil {
			resolve(value, err)
		}
		return cancel
	})
}

// OffLoop is Offload for work that adds to the probe's report. It gets a copy, which is lost if it is left behind.
func (r *Run) OffLoop(l *Lane, work func(context.Context, *Report) error) error {
	lent := r.clone()
	back, err := Offload(r, l, func(ctx context.Context) (*Report, error) { return lent, work(ctx, lent) })
	if back != nil {
		r.Report = *back
	}
	return err
}

// workerWait stops a probe's clock from when it offloads work until that work begins.
// The loop is not told of the beginning, so it looks whenever a deadline could have passed.
type workerWait struct {
	run      *Run
	kind     *Lane
	began    time.Time
	patience time.Duration // what is left of LaneWait
	allowed  time.Duration // for the work itself
	took     atomic.Int64  // how long the wait was; negative while it lasts
}

func (r *Run) waitForWorker(kind *Lane) *workerWait {
	w := &workerWait{run: r, kind: kind, began: r.Loop.Now()}
	w.patience, w.allowed = min(LaneWait, r.of.timeout)-r.queued, r.TimeLeft()+grace
	w.took.Store(-1)
	r.expiry.Cancel()
	r.expiry = r.Loop.After(min(max(w.patience, grace), w.allowed), w.check)
	return w
}

// check ends the probe if it has waited too long, and otherwise looks again or sets the work's deadline.
func (w *workerWait) check() {
	r := w.run
	passed := r.Loop.Now().Sub(w.began)
	switch took := time.Duration(w.took.Load()); {
	case took >= 0:
		r.expireIn(took + w.allowed - passed)
	case passed >= w.patience:
		r.stop(Failf(Local, "too many %s are under way", w.kind.Name))
	default:
		r.expiry = r.Loop.After(min(w.patience-passed, max(w.allowed, grace)), w.check)
	}
}

// end starts the probe's clock again.
func (w *workerWait) end() {
	r, took := w.run, time.Duration(w.took.Load())
	if took < 0 {
		took = r.Loop.Now().Sub(w.began)
	}
	r.queued += took
	r.expireIn(r.TimeLeft())
}
