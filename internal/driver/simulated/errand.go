package simulated

import (
	"sync"
	"sync/atomic"
	"testing/synctest"

	"github.com/axle/axle/internal/goroutine"
)

// errands are what other goroutines have asked the one that drives the world
// to do, before any loop's next turn.
type errands struct {
	mu      sync.Mutex
	queue   []func()
	waiting atomic.Bool
}

// ask queues an errand. Any goroutine may call it.
func (w *World) ask(errand func()) {
	e := &w.errands
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.queue = append(e.queue, errand); !e.waiting.Swap(true) {
		w.ringBell()
	}
}

// tell is ask for an errand that the test's goroutine may run there and then.
func (w *World) tell(errand func()) {
	if w.ask(errand); w.needsCaller() {
		w.RunErrands()
	}
}

// RunErrands runs those that wait now.
func (w *World) RunErrands() {
	e := &w.errands
	e.mu.Lock()
	queue := e.queue
	e.queue = nil
	e.waiting.Store(false)
	e.mu.Unlock()
	for _, errand := range queue {
		errand()
	}
}

// quiesce returns once all other goroutines are blocked, and not on an errand.
func (w *World) quiesce() {
	w.progress.Add(1)
	for synctest.Wait(); w.errands.waiting.Load(); synctest.Wait() {
		w.RunErrands()
	}
}

// needsCaller reports that the world stands still until the caller drives it.
func (w *World) needsCaller() bool { return !w.driving.Load() && goroutine.Self() == w.owner }

// await calls wait on another goroutine, and drives the world until it returns.
func (m *Machine) await(wait func()) error {
	waiter := &Driver{world: m.world, machine: m}
	go func() {
		wait()
		waiter.Wake()
	}()
	return m.world.drive(waiter, horizon+1)
}
