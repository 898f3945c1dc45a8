package axle

import (
	"context"

	"github.com/axle/axle/internal/core"
)

// Offload runs work on another goroutine, and then calls done on the loop with
// its result. Calls beyond Options.Workers wait, in order and without a limit;
// a [Lane] has one.
//
// Done is called exactly once, unless the loop was closed already. Cancel ends
// work's context, and so do both Close and Shutdown; work that had not started
// never does, and done gets context.Canceled. If work panics, done gets a
// [*PanicError].
//
// Call Offload and cancel on the loop.
func Offload[T any](l *Loop, work func(context.Context) (T, error), done func(T, error)) (cancel func()) {
	if work == nil || done == nil {
		panic("axle: Offload with a nil function")
	}
	j := &job[T]{work: work, done: done}
	return l.engine().Workers().Add(&j.Offload, j)
}

// job carries a result from work to done for the engine, which knows nothing of T.
type job[T any] struct {
	core.Offload
	work  func(context.Context) (T, error)
	done  func(T, error)
	value T
	err   error
}

func (j *job[T]) Work(ctx context.Context) { j.value, j.err = j.work(ctx) }

func (j *job[T]) Done(err error) {
	if err != nil {
		var zero T
		j.done(zero, err)
		return
	}
	j.done(j.value, j.err)
}
