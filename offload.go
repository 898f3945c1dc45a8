package axle

import "context"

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
	return l.engine().Offload(carryResult(work, done))
}

// carryResult fits work and done to the engine, which knows nothing of T.
func carryResult[T any](work func(context.Context) (T, error), done func(T, error)) (func(context.Context), func(error)) {
	var result struct {
		value T
		err   error
	}
	run := func(ctx context.Context) { result.value, result.err = work(ctx) }
	return run, func(err error) {
		if err != nil {
			var zero T
			done(zero, err)
			return
		}
		done(result.value, result.err)
	}
}
