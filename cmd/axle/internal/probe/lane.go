package probe

import (
	"context"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
)

// Lane is a kind of blocking work. Each has a limit of its own on every loop,
// so that hung work of one kind starves no other.
type Lane struct {
	Name  string // of the work, in the plural
	Limit int
}

const (
	// LoopWorkers is an axle.Options.Workers with which only the lanes limit blocking work.
	LoopWorkers = 1 << 20

	// LaneWait is the longest that a probe waits for places in lanes, all told.
	LaneWait = 4 * time.Second

	// grace is how long after the deadline work may take to hand in what it has measured.
	grace = 250 * time.Millisecond
)

// Offload runs work in a lane, with the probe's deadline on its context. Work
// that ignores that is left behind, with its place, so it must not touch r.
func Offload[T any](r *Run, l *Lane, work func(context.Context) (T, error)) (T, error) {
	places, err := r.enter(l)
	if err != nil {
		var none T
		return none, err
	}
	deadline, started := r.Deadline(), false
	r.expireIn(r.TimeLeft() + grace)
	value, err := coro.Await(r.Co, func(resolve func(T, error)) func() {
		started = true
		return axle.Offload(r.Loop, func(ctx context.Context) (T, error) {
			ctx, cancel := context.WithDeadline(ctx, deadline)
			defer cancel()
			return work(ctx)
		}, func(value T, err error) {
			places.Release()
			resolve(value, err)
		})
	})
	if r.expireIn(r.TimeLeft()); !started {
		places.Release()
	}
	return value, err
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

// enter takes a place in a lane. The probe's clock stands still while it waits.
func (r *Run) enter(l *Lane) (*coro.Semaphore, error) {
	places := r.lanes[l]
	if places == nil {
		places = coro.NewSemaphore(l.Limit)
		r.lanes[l] = places
	}
	if places.TryAcquire() {
		return places, nil
	}
	r.expiry.Cancel()
	began := r.Loop.Now()
	err := r.Co.Within(min(LaneWait, r.of.timeout)-r.queued, func() error { return places.Acquire(r.Co) })
	r.queued += r.Loop.Now().Sub(began)
	if r.expireIn(r.TimeLeft()); isTimeout(err) && r.TimeLeft() > 0 {
		err = Failf(Local, "too many %s are under way", l.Name)
	}
	return places, err
}
