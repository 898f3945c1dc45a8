package core

import (
	"context"
	"sync"
	"time"

	"github.com/axle/axle/internal/list"
)

// Handshakes compute rather than wait, so running many at once would only push
// the loop's goroutine to the back of Go's run queue. A few run at a time, not
// counting those that are slow to end, as when a certificate is being fetched.
const (
	handshakeWorkers = 2
	slowHandshake    = 10 * time.Millisecond
)

// A Lane runs offloads in order, a limited number at a time. A worker takes the
// next one itself, so the lane's pace does not depend on how often the loop turns.
type Lane struct {
	loop        *Loop
	usual, most int // workers, without and with the slow ones
	limit       int // on waiting

	// These are for the loop alone.
	hook      Hook  // in the loop's busyLanes, while pending has members
	pending   hooks // every offload whose Done has not been called, oldest first
	slowTimer Timer // fires if others wait and none has ended for a while

	// The mutex guards what follows, and each offload's phase. It is that of the loop's inbox, so that
	// a worker takes one lock to hand back a result and to take the next offload.
	mu      *sync.Mutex
	queue   list.List[laneCall]
	waiting int // the length of queue
	workers int
	slow    int // how many of the workers do not count towards usual
}

// noLimit is the limit of the loop's own lanes.
const noLimit = 0

// NewLane returns a lane with at least one worker. Any goroutine may call it.
func (l *Loop) NewLane(workers, limit int) *Lane {
	return &Lane{loop: l, mu: &l.inbox.mu, usual: workers, most: workers, limit: limit}
}

// Workers returns the lane of axle.Offload.
func (l *Loop) Workers() *Lane { return &l.workers }

// Submit has a worker run job, and keeps its state in o. It refuses job if the loop
// is closing or the lane is full, and then calls none of job's methods.
func (n *Lane) Submit(o *Offload, job Job) error {
	l := n.loop
	l.CheckCaller()
	if l.refusesOffloads {
		return ErrClosed
	}
	c := l.newCall()
	c.lane, c.job, c.offload = n, job, o
	n.mu.Lock()
	free := n.workers < n.allowed()
	switch {
	case free:
		n.countWorkers(1)
		c.phase = callRunning
	case n.limit != noLimit && n.waiting >= n.limit:
		n.mu.Unlock()
		l.recycle(c)
		return ErrQueueFull
	default:
		n.queue.Push(c, callLinks)
		n.countWaiting(1)
		c.phase = callWaiting
	}
	n.mu.Unlock()

	o.call = c
	n.pending.add(&c.hook, c)
	if n.pending.len == 1 {
		l.busyLanes.add(&n.hook, n)
	}
	l.noteOrigin(&c.hook)
	if free {
		n.startWorker(c)
	} else if n.slowTimer == (Timer{}) {
		n.watchForSlow()
	}
	return nil
}

// Add is Submit for a lane without a limit. On a closing loop job's Done gets ErrClosed.
func (n *Lane) Add(o *Offload, job Job) (cancel func()) {
	if err := n.Submit(o, job); err != nil {
		n.loop.Defer(func() { job.Done(err) })
		return func() {}
	}
	return o.Cancel
}

// finishesOnShutdown reports whether a graceful close lets the lane's work go on.
func (n *Lane) finishesOnShutdown() bool { return n.limit != noLimit }

// allowed is how many workers there may be. Like the next four methods, it needs mu.
func (n *Lane) allowed() int { return min(n.usual+n.slow, n.most) }

func (n *Lane) countWorkers(more int) {
	n.workers += more
	n.loop.inbox.offloads += more
}

func (n *Lane) countWaiting(more int) {
	n.waiting += more
	n.loop.inbox.offloadsWaiting += more
}

func (n *Lane) dequeue(c *laneCall, next callPhase) {
	n.queue.Remove(c, callLinks)
	n.countWaiting(-1)
	c.phase = next
}

// takeNext returns the offload that has waited longest, which then counts as running, or nil.
func (n *Lane) takeNext() *laneCall {
	c := n.queue.First
	if c != nil {
		n.dequeue(c, callRunning)
	}
	return c
}

// A worker is one goroutine of a lane.
type worker struct{ current *laneCall }

func (n *Lane) startWorker(first *laneCall) {
	w := &worker{first}
	n.loop.WokeGoroutine()
	n.loop.driver.Offload(w.run, w.handBackAndGoOn)
}

func (w *worker) run() { w.current.run() }

// handBackAndGoOn sends the current offload's result to the loop, and reports
// whether the worker has taken another offload.
func (w *worker) handBackAndGoOn() bool {
	c, n := w.current, w.current.lane
	n.mu.Lock()
	if c.phase == callEnded {
		n.mu.Unlock()
		return false // It was abandoned.
	}
	if c.phase == callSlow {
		n.slow--
	}
	c.phase, w.current = callEnded, nil
	if n.workers <= n.allowed() {
		w.current = n.takeNext()
	}
	if w.current == nil {
		n.countWorkers(-1)
	}
	n.loop.inbox.add(c.finishFunc)
	n.mu.Unlock()
	n.loop.wakeIfAsleep()
	return w.current != nil
}

// forget drops an offload whose Done is about to be called.
func (n *Lane) forget(c *laneCall) {
	c.offload.call = nil
	n.pending.remove(&c.hook)
	if n.pending.len == 0 {
		n.loop.Detach(&n.hook)
	}
	n.watchForSlow()
}

// watchForSlow begins the wait for an end afresh, in a lane that may pass slow offloads.
func (n *Lane) watchForSlow() {
	if n.usual == n.most {
		return
	}
	n.slowTimer.Cancel()
	n.slowTimer = Timer{}
	n.mu.Lock()
	held := n.waiting > 0 && n.workers < n.most
	n.mu.Unlock()
	if held {
		n.slowTimer = n.loop.After(slowHandshake, n.passSlow)
	}
}

// passSlow lets the waiting go ahead of all that are running.
func (n *Lane) passSlow() {
	n.mu.Lock()
	for c := range n.calls {
		if c.phase == callRunning {
			c.phase = callSlow
		}
	}
	for n.slow = n.workers; n.waiting > 0 && n.workers < n.allowed(); {
		n.countWorkers(1)
		n.startWorker(n.takeNext())
	}
	n.mu.Unlock()
	n.watchForSlow()
}

// CloseWithLoop cancels every offload of the lane. The waiting ones go first, so
// that the order of the results does not depend on how soon a worker returns.
func (n *Lane) CloseWithLoop() {
	for _, c := range n.withdrawWaiting() {
		c.endEarly(context.Canceled)
	}
	for c := range n.calls {
		c.cancel()
	}
}

func (n *Lane) withdrawWaiting() (withdrawn []*laneCall) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for c := n.queue.First; c != nil; c = n.queue.First {
		n.dequeue(c, callEnded)
		withdrawn = append(withdrawn, c)
	}
	return withdrawn
}

// abandon stops waiting for the lane's offloads, and ends them with cause, in order.
// Those whose results are on their way keep them.
func (n *Lane) abandon(cause error) {
	var abandoned []*laneCall
	n.mu.Lock()
	for c := range n.calls {
		if c.phase == callEnded {
			continue
		}
		if c.phase == callWaiting {
			n.dequeue(c, callEnded)
		}
		c.phase = callEnded
		abandoned = append(abandoned, c)
	}
	n.countWorkers(-n.workers)
	n.mu.Unlock()
	for _, c := range abandoned {
		n.loop.Unblock(c.offload.ctx.cancel)
		c.endEarly(cause)
	}
}

// calls yields the pending calls, oldest first.
func (n *Lane) calls(yield func(*laneCall) bool) {
	for h := range n.pending.all {
		if c, _ := h.closer.(*laneCall); !yield(c) {
			return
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
