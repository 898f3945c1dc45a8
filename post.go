package axle

import "context"

// Defer queues fn to run after the current callback has returned. Deferred and
// posted functions run in order, and those queued while the queue is being run
// wait for the next turn, so a chain of them starves nothing. On a closed loop
// it does nothing. Call it on the loop.
func (l *Loop) Defer(fn func()) { l.engine().Defer(fn) }

// Post queues fn from any goroutine, keeping each sender's order. It never
// blocks. If it returns nil, fn runs exactly once, at the latest inside Close;
// otherwise the error is [ErrQueueFull] or [ErrClosed], and fn never runs.
func (l *Loop) Post(fn func()) error { return l.engine().Post(fn) }

// Call posts fn and waits for it. It returns nil exactly when fn ran: if ctx
// ends first fn is withdrawn, and once fn has begun Call sees it out. Any
// goroutine may call it. On the loop it would wait for itself, so there it returns
// an error that matches [ErrRunning].
func (l *Loop) Call(ctx context.Context, fn func()) error { return l.engine().Call(ctx, fn) }
