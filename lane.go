package axle

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/axle/axle/internal/core"
)

// LaneOptions configure a [Lane]. The zero value gives the defaults.
type LaneOptions struct {
	_ [0]func()

	// Workers is how many calls may run at once; default 1, which keeps their order.
	Workers int
	// Limit is how many more may wait; default 1,024.
	Limit int
}

// A Lane is a bounded queue of blocking work with workers of its own, so that it
// neither waits for other offloads nor holds them up. Give one to each slow thing,
// such as a file. Its workers take the next call without waiting for the loop, so a
// call may start before the one before it is done on the loop. It holds no goroutine
// while idle, and needs no closing.
type Lane struct {
	lane *core.Lane
}

// NewLane returns a lane of the loop. It fails if an option is negative or the
// loop is closed. Any goroutine may call it.
func NewLane(l *Loop, o LaneOptions) (*Lane, error) {
	switch {
	case l == nil:
		return nil, errors.New("axle: NewLane with a nil loop")
	case o.Workers < 0:
		return nil, fmt.Errorf("axle: a lane's Workers is %d; it must not be negative", o.Workers)
	case o.Limit < 0:
		return nil, fmt.Errorf("axle: a lane's Limit is %d; it must not be negative", o.Limit)
	case l.engine().Closing():
		return nil, ErrClosed
	}
	return &Lane{l.engine().NewLane(cmp.Or(o.Workers, 1), cmp.Or(o.Limit, 1024))}, nil
}

// OffloadIn is [Offload] on a lane. If the lane's Limit of calls are waiting, the
// error is [ErrQueueFull]. Once a closing loop has ended its ports and coroutines,
// it is [ErrClosed]. After an error neither function is called, and cancel does
// nothing; otherwise done is called exactly once.
//
// [Loop.Shutdown] lets the lane finish what it has accepted, while [Loop.Close]
// cancels that. Call OffloadIn and cancel on the loop.
func OffloadIn[T any](lane *Lane, work func(context.Context) (T, error), done func(T, error)) (cancel func(), err error) {
	// This is short enough to be inlined, so a caller that drops cancel does not pay for it.
	o, err := submit(lane, work, done)
	return o.Cancel, err
}

func submit[T any](lane *Lane, work func(context.Context) (T, error), done func(T, error)) (*core.Offload, error) {
	if work == nil || done == nil {
		panic("axle: OffloadIn with a nil function")
	}
	j := &job[T]{work: work, done: done}
	return &j.Offload, lane.lane.Submit(&j.Offload, j)
}
