package core

import "context"

// OnDone calls fn on the loop once ctx has ended, unless stop is called first or the loop closes. Call both on the loop.
func (l *Loop) OnDone(ctx context.Context, fn func()) (stop func()) {
	w := &doneWatch{loop: l, fn: fn}
	switch {
	case l.Closing():
		w.release = func() bool { return false }
	case l.config.simulated():
		w.watchInOrder(ctx)
	default:
		w.release = context.AfterFunc(ctx, func() { _ = l.Inject(w.fire) }) // It fails only on a closing loop.
	}
	return w.CloseWithLoop
}

type doneWatch struct {
	loop    *Loop
	hook    Hook   // attached only in a simulation
	fn      func() // nil once it is stopped
	release func() bool
}

// watchInOrder is for a simulation. The goroutines of context.AfterFunc would race with each other and with the turn
// that cancelled ctx, whereas the driver hands its offloads back in an order that replays.
func (w *doneWatch) watchInOrder(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	done := ctx.Done()
	w.release = func() bool { cancel(); return true }
	w.loop.others.add(&w.hook, w)
	w.loop.driver.Offload(func() { <-done }, func() (again bool) {
		w.loop.handBack(w.fire)
		return false
	})
}

func (w *doneWatch) fire() {
	if fn := w.fn; fn != nil {
		w.CloseWithLoop()
		fn()
	}
}

// CloseWithLoop stops the watch.
func (w *doneWatch) CloseWithLoop() {
	w.fn = nil
	w.loop.Detach(&w.hook)
	w.release()
}
