package world

import (
	"sync"
	"sync/atomic"
	"testing/synctest"

	"github.com/axle/axle/internal/goroutine"
)

// requests are what other goroutines have asked the one that drives the world
// to do, before any guest's next turn.
type requests struct {
	mu      sync.Mutex
	queue   []func()
	waiting atomic.Bool
}

// Ask queues a request. Any goroutine may call it.
func (w *World) Ask(request func()) {
	r := &w.requests
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queue = append(r.queue, request)
	if !r.waiting.Swap(true) {
		w.ringBell()
	}
}

// tell is Ask for a request that the test's goroutine may run there and then.
func (w *World) tell(request func()) {
	w.Ask(request)
	if w.NeedsCaller() {
		w.RunRequests()
	}
}

// RunRequests runs those that wait now.
func (w *World) RunRequests() {
	r := &w.requests
	r.mu.Lock()
	queue := r.queue
	r.queue = nil
	r.waiting.Store(false)
	r.mu.Unlock()
	for _, request := range queue {
		request()
	}
}

// quiesce returns once all other goroutines are blocked, and not on a request.
func (w *World) quiesce() {
	w.progress.Add(1)
	for synctest.Wait(); w.requests.waiting.Load(); synctest.Wait() {
		w.RunRequests()
	}
}

// NeedsCaller reports that the world stands still until the caller drives it.
func (w *World) NeedsCaller() bool { return !w.driving.Load() && goroutine.Self() == w.owner }

// Await calls wait on another goroutine, and drives the world until it returns.
func (h *Host) Await(wait func()) error {
	waiter := &Guest{world: h.World, host: h}
	go func() {
		wait()
		waiter.Wake()
	}()
	return h.World.drive(waiter, horizon+1)
}
