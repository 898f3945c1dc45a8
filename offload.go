package axle

import "context"

// Offload runs work on another goroutine, and then calls done on the loop with
// its result. Calls beyond Options.Workers wait, in order.
//
// Done is called exactly once, unless the loop was closed already. Cancel, like
// closing the loop, ends work's context; work that had not started never does,
// and done gets context.Canceled. If work panics, done gets a [*PanicError].
//
// Call Offload and cancel on the loop.
func Offload[T any](l *Loop, work func(context.Context) (T, error), done func(T, error)) (cancel func()) {
	if work == nil || done == nil {
		panic("axle: Offload with a nil function")
	}
	var result struct {
		value T
		err   error
	}
	return l.engine().Offload(
		func(ctx context.Context) { result.value, result.err = work(ctx) },
		func(err error) {
			if err != nil {
				var zero T
				done(zero, err)
				return
			}
			done(result.value, result.err)
		})
}
