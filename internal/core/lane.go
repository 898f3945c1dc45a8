package core

import (
	"context"
	"time"
)

// Handshakes compute rather than wait, so running many at once would only push
// the loop's goroutine to the back of Go's run queue. A few run at a time, not
// counting those that are slow to end, as when a certificate is being fetched.
const (
	handshakeWorkers = 2
	slowHandshake    = 10 * time.Millisecond
)

// A Lane runs offloads in order, a limited number at a time.
type Lane struct {
	loop             *Loop
	hook             Hook // in the loop's busyLanes, while an offload runs
	usual, most      int  // workers, without and with the slow ones
	limit            int  // on waiting; 0 for the loop's own lanes, which have none
	waiting, started hooks
	slow             int   // how many of the started do not count towards usual
	slowTimer        Timer // fires if others wait and none has ended for a while
}

// NewLane returns a lane for the user's work. Both numbers must be positive. Any
// goroutine may call it.
func (l *Loop) NewLane(workers, limit int) *Lane {
	return &Lane{loop: l, usual: workers, most: workers, limit: limit}
}

// Offload is the loop's Offload, except that it refuses what it has no room for.
func (n *Lane) Offload(work func(context.Context), done func(error)) (cancel func(), err error) {
	n.loop.CheckCaller()
	switch {
	case n.loop.refusesOffloads:
		return func() {}, ErrClosed
	case n.waiting.len >= n.limit:
		return func() {}, ErrQueueFull
	}
	return n.add(work, done), nil
}

// finishesOnShutdown reports whether a graceful close lets the lane's work go on.
func (n *Lane) finishesOnShutdown() bool { return n.limit > 0 }

func (n *Lane) add(work func(context.Context), done func(error)) func() {
	n.loop.CheckCaller()
	if n.loop.refusesOffloads {
		n.loop.Defer(func() { done(ErrClosed) })
		return func() {}
	}
	o := &offload{lane: n, work: work, done: done}
	n.move(o, &n.waiting)
	n.loop.noteOrigin(&o.hook)
	n.fill()
	return o.CloseWithLoop
}

// move puts o into waiting, started or, for nil, neither, and keeps the loop's
// view of the lane true.
func (n *Lane) move(o *offload, to *hooks) {
	l := n.loop
	started, waiting := n.started.len, n.waiting.len
	l.Detach(&o.hook)
	if to != nil {
		to.add(&o.hook, o)
	}
	l.stats.offloads.add(n.started.len - started)
	l.stats.offloadsWaiting.add(n.waiting.len - waiting)

	if n.started.len == 0 {
		l.Detach(&n.hook)
	} else if !n.hook.attached() {
		l.busyLanes.add(&n.hook, n)
	}
}

// fill starts as many waiting offloads as may run.
func (n *Lane) fill() {
	for n.waiting.First != nil && n.started.len < min(n.usual+n.slow, n.most) {
		offloadOf(n.waiting.First).start()
	}
	if n.waiting.First != nil && n.started.len < n.most && n.slowTimer == (Timer{}) {
		n.slowTimer = n.loop.After(slowHandshake, n.passSlow)
	}
}

// refill is fill, with the wait for an end counted afresh.
func (n *Lane) refill() {
	n.slowTimer.Cancel()
	n.slowTimer = Timer{}
	n.fill()
}

// passSlow lets the waiting go ahead of all that are running.
func (n *Lane) passSlow() {
	for h := range n.started.all {
		offloadOf(h).slow = true
	}
	n.slow = n.started.len
	n.refill()
}

// CloseWithLoop cancels every offload of the lane. The waiting ones go first, so
// that the order of the results does not depend on how soon a worker returns.
func (n *Lane) CloseWithLoop() {
	for h := range n.waiting.all {
		h.closer.CloseWithLoop()
	}
	for h := range n.started.all {
		h.closer.CloseWithLoop()
	}
}

// abandon stops waiting for the lane's offloads, and ends them with cause, in order.
func (n *Lane) abandon(cause error) {
	for _, offloads := range [...]*hooks{&n.started, &n.waiting} {
		for h := range offloads.all {
			o := offloadOf(h)
			if o.cancel != nil {
				n.loop.Unblock(o.cancel)
			}
			n.move(o, nil)
			n.loop.Defer(func() { o.done(cause) })
		}
	}
}

// lanes yields the lanes that have work.
func (l *Loop) lanes(yield func(*Lane) bool) {
	for h := range l.busyLanes.all {
		if n, _ := h.closer.(*Lane); !yield(n) {
			return
		}
	}
}
