package core

import (
	"github.com/axle/axle/internal/goroutine"
)

// Coroutine lets a package suspend whichever coroutine called it, without
// allocating and without public API.
type Coroutine interface {
	// Suspend parks the caller, which must be this coroutine, until Wake. It
	// returns the cause instead, at once or later, if the coroutine is
	// cancelled, a Within deadline has passed or the loop closes.
	Suspend() error
	// Wake ends the current Suspend, and does nothing if there is none. Called
	// from a plain loop callback it resumes the coroutine there and then;
	// called while any coroutine runs, it resumes it on the next turn.
	Wake()
	// Interrupt makes the current wait and later ones return cause, until it is
	// called with nil.
	Interrupt(cause error)
	// Endure is Suspend, but takes no notice of Interrupt.
	Endure() error
	// Park waits for Wake even if there is a cause. It may also return when a
	// cause arises.
	Park()
	// Err is the cause that Suspend would return at once, or nil.
	Err() error
	// Function names the function that the coroutine runs.
	Function() string
}

// Coroutine returns the coroutine of this loop that calls it, or nil if the
// caller is anything else. Any goroutine may call it.
func (l *Loop) Coroutine() Coroutine {
	if !l.coroutineMark.IsCaller() {
		return nil
	}
	return l.coroutine
}

// InCoroutine reports whether one of the loop's coroutines is running.
func (l *Loop) InCoroutine() bool { return l.coroutine != nil }

// SetCoroutine records which coroutine runs, and on which goroutine, around every
// resume.
func (l *Loop) SetCoroutine(c Coroutine, on goroutine.ID) {
	l.coroutine = c
	l.coroutineMark.Set(on)
}

// CountCoroutines adds n to the number of live coroutines.
func (l *Loop) CountCoroutines(n int) { l.stats.coroutines.add(n) }
