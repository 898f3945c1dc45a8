package coro

import (
	"iter"
	"runtime"

	"github.com/axle/axle/internal/core"
)

// routine is a function on a stack of its own: the part that both kinds of coroutine share.
type routine struct {
	fn    func()
	next  func() (struct{}, bool)
	yield func(struct{}) bool

	panicked  *core.PanicError
	returned  bool // fn came to its end
	ended     bool // fn returned, panicked, exited or was unwound
	unwinding bool
}

// unwound is the panic that carries the end of an unwound routine to its resumer.
type unwound struct{}

// resume runs the routine until it pauses or ends. The stack is made here and not sooner, because iter.Pull ties it to
// the thread-locking state of its maker.
func (r *routine) resume() {
	if r.next == nil {
		r.next, _ = iter.Pull(r.run) // A routine always runs to its end, so there is nothing to stop.
	}
	defer func() {
		if r.unwinding {
			_ = recover() // It can only be unwound: run keeps every other panic.
		}
	}()
	r.next()
}

func (r *routine) run(yield func(struct{}) bool) {
	r.yield = yield
	defer func() {
		if value := recover(); value != nil {
			r.panicked = core.Recovered(value)
		}
		r.ended, r.fn = true, nil
		if r.unwinding {
			// iter.Pull passes a Goexit on to the resumer, unless there is a panic to pass on instead.
			panic(unwound{})
		}
	}()
	r.fn()
	r.returned = true
}

// pause gives control back to the resumer.
func (r *routine) pause() { r.yield(struct{}{}) }

// unwind ends the routine from inside, running its deferred calls. Unlike a panic, Goexit cannot be recovered from.
func (r *routine) unwind() {
	r.unwinding = true
	runtime.Goexit()
}
