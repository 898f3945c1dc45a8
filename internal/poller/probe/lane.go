package probe

import (
	"context"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
)

// lane is a kind of blocking work. Each has a limit of its own on every loop,
// so that hung work of one kind starves no other.
type lane uint8

const (
	httpLane lane = iota
	redfishLane
	lookupLane
	sensorLane
	kitLane
	laneCount
)

const httpLimit, redfishLimit, lookupLimit, sensorLimit, kitLimit = 4096, 1024, 1024, 64, 16

// LoopWorkers is the least axle.Options.Workers with which no kind of probe waits for another.
const LoopWorkers = httpLimit + redfishLimit + lookupLimit + sensorLimit + kitLimit

var (
	laneLimits = [laneCount]int{httpLimit, redfishLimit, lookupLimit, sensorLimit, kitLimit}
	laneNames  = [laneCount]string{"HTTP requests", "Redfish polls", "look-ups", "reads of sensors", "reads of secrets"}
)

type lanes [laneCount]*coro.Semaphore

func newLanes(limits [laneCount]int) *lanes {
	var l lanes
	for i, limit := range limits {
		l[i] = coro.NewSemaphore(limit)
	}
	return &l
}

// grace is how long after the deadline work may take to hand in what it has measured.
const grace = 250 * time.Millisecond

// inLane waits for a place in a lane, and then for what start begins. start
// must call leave once its work has really ended, which may be long after the wait.
func inLane[T any](r *run, l lane, start func(resolve func(T, error), leave func()) (abandon func())) (value T, err error) {
	places := r.target.module.lanes[l]
	// A probe that starts with less than half of its time could time out through no fault of the target's.
	if !places.TryAcquire() {
		if err := r.co.Within(r.timeLeft()/2, func() error { return places.Acquire(r.co) }); isTimeout(err) {
			return value, failf(Local, "too many %s are under way", laneNames[l])
		} else if err != nil {
			return value, err
		}
	}
	started := false
	err = r.co.Within(r.timeLeft()+grace, func() error {
		value, err = coro.Await(r.co, func(resolve func(T, error)) func() {
			started = true
			return start(resolve, places.Release)
		})
		return err
	})
	if !started {
		places.Release()
	}
	return value, err
}

// offload runs work in a lane, with the probe's deadline on its context. Work
// that ignores that is left behind, so it must not touch r.
func offload[T any](r *run, l lane, work func(context.Context) (T, error)) (T, error) {
	return inLane(r, l, func(resolve func(T, error), leave func()) func() {
		return offloadUntil(r.target.module.loop, r.deadline(), work, func(value T, err error) {
			leave()
			resolve(value, err)
		})
	})
}

func (r *run) deadline() time.Time { return r.started.Add(r.target.timeout) }

func offloadUntil[T any](l *axle.Loop, deadline time.Time, work func(context.Context) (T, error), done func(T, error)) (cancel func()) {
	return axle.Offload(l, func(ctx context.Context) (T, error) {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		return work(ctx)
	}, done)
}

// adopt takes over the outcome of blocking work, or the error that came in its place.
func (r *run) adopt(o *outcome, err error) {
	if r.err = err; err == nil {
		r.outcome = *o
	}
}
