package core

import (
	"fmt"
	"runtime/debug"
)

// PanicError is a recovered panic.
type PanicError struct {
	_     [0]func()
	Value any    // what was passed to panic
	Stack []byte // of the goroutine or coroutine, where it panicked
}

// Error gives the value and the stack.
func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack) }

// Unwrap returns Value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// Recovered wraps the result of recover. Call it in the deferred function,
// while the stack still shows the panic. Any goroutine may call it.
func Recovered(value any) *PanicError { return &PanicError{Value: value, Stack: debug.Stack()} }

// Panicked hands a panic to OnPanic. Without one, or if that panics too, the
// current Run ends with it.
func (l *Loop) Panicked(e *PanicError) {
	if l.config.OnPanic == nil {
		l.haltWith(e)
		return
	}
	defer func() {
		if v := recover(); v != nil {
			l.haltWith(Recovered(v))
		}
	}()
	l.config.OnPanic(e)
}

func (l *Loop) haltWith(e *PanicError) {
	if l.halt == nil {
		l.halt = e
		return
	}
	l.logPanic(e)
}

func (l *Loop) logPanic(e *PanicError) {
	l.Logger().Error("axle: a further panic while the loop was ending", "panic", e.Value, "stack", string(e.Stack))
}

// Halted reports that a panic is ending this Run, so that further callbacks
// must wait for the next.
func (l *Loop) Halted() bool { return l.halt != nil }

// takeHalt returns the panic that ended a turn, if any, and forgets it.
func (l *Loop) takeHalt() error {
	e := l.halt
	if e == nil {
		return nil
	}
	l.halt = nil
	return e
}

// Catch passes a panic to Panicked. Defer it.
func (l *Loop) Catch() {
	if v := recover(); v != nil {
		l.Panicked(Recovered(v))
	}
}

func (l *Loop) call(fn func()) {
	defer l.Catch()
	fn()
}
