package fsm

import (
	"errors"
	"strconv"

	"github.com/axle/axle/internal/core"
)

// These errors come wrapped in one that names the object's path, its state and the signal or the call.
var (
	// ErrUnhandled means that an object's current state has no transition for a signal.
	ErrUnhandled = errors.New("not handled in this state")

	// ErrUndeclared means that a signal is not among those that an object's class publishes.
	ErrUndeclared = errors.New("not declared in the class's Publishes")

	// ErrDestroyed means that an object has been destroyed.
	ErrDestroyed = errors.New("object is destroyed")
)

var (
	// ErrTimeout ends a [Task] that waited too long. It matches os.ErrDeadlineExceeded and context.DeadlineExceeded.
	ErrTimeout error = core.TimeoutError("fsm: timed out")

	// ErrDisconnected ends a [Task] whose responder closed, and is what a [Link] with no connection gives a writer.
	ErrDisconnected = errors.New("fsm: disconnected")
)

var (
	errNilObject  = errors.New("fsm: nil object")
	errZeroSignal = errors.New("fsm: signal was not made by NewSignal")
	errOtherLoop  = errors.New("the objects are on different loops")
	errTooDeep    = errors.New("signals are nested too deeply; break the cycle with Post")
)

// objectError says where something went wrong.
type objectError struct {
	path, state, what string
	cause             error
}

func (e *objectError) Error() string {
	return "fsm: " + e.path + " in state " + strconv.Quote(e.state) + ": " + e.what + ": " + e.cause.Error()
}

func (e *objectError) Unwrap() error { return e.cause }

// failure returns cause with o's path and state, or nil if cause is nil.
func (o *Object) failure(what string, cause error) error {
	if cause == nil {
		return nil
	}
	return &objectError{path: o.Path(), state: o.State(), what: what, cause: cause}
}

// signalFailure is failure for an operation on a signal.
func (o *Object) signalFailure(verb string, s *signal, cause error) error {
	return o.failure(verb+" "+strconv.Quote(s.name), cause)
}

// actionFailure names the object and signal behind an error that does not go back to the signal's sender.
func (o *Object) actionFailure(s *signal, err error) error {
	if _, named := errors.AsType[*objectError](err); named {
		return err
	}
	return o.signalFailure("action for", s, err)
}
