package fsm

// Signal is a kind of event, with the type of its payload. Two signals are the same only if they come from the same
// call of [NewSignal]. Any number of goroutines and loops may share one; its methods are for the loop of the objects
// that they are given. With the zero Signal they return an error.
type Signal[P any] struct{ id *signal }

type signal struct{ name string }

// AnySignal is a [Signal] of any payload.
type AnySignal interface {
	// Name returns the name that the signal was made with.
	Name() string

	identity() *signal
	deliverBoxed(from, to *Object, data any) error
}

// Event is one occurrence of a signal, as an action sees it.
type Event[P any] struct {
	_ [0]func()

	Data   P
	Source *Object // nil if there was none, or if it was destroyed before the event arrived
	Name   string  // as published, before any renaming
}

// Change is the payload of [StateChanged].
type Change struct {
	_ [0]func()

	From, To string
}

// StateChanged is published by every object each time it moves to another state, before the transition's action runs.
// If a subscriber destroys the object, or panics, the action does not run.
var StateChanged = NewSignal[Change]("StateChanged")

// maxNesting turns a cycle of synchronous signals into an error, long before the stack would overflow.
const maxNesting = 10_000

// NewSignal returns a new signal. Its name appears in errors, traces and diagrams. Any goroutine may call it.
func NewSignal[P any](name string) Signal[P] { return Signal[P]{&signal{name: name}} }

// Name returns the name that s was made with. Any goroutine may call it.
func (s Signal[P]) Name() string {
	if s.id == nil {
		return ""
	}
	return s.id.name
}

func (s Signal[P]) identity() *signal { return s.id }

// Send runs to's transition for s now, and returns the action's error. from may be nil.
//
// The state changes before the action runs. The action may change it again, by sending its own object a signal. A
// signal that the current state does not handle is an error that matches [ErrUnhandled], and changes nothing. A
// signal nested in ten thousand others is an error too, as it is taken for an endless cycle. Call it on the loop.
func (s Signal[P]) Send(from, to *Object, data P) error {
	if err := s.id.checkRoute("send", from, to); err != nil {
		return err
	}
	return deliver(s.id, to, Event[P]{Data: data, Source: from.unlessDestroyed(), Name: s.id.name})
}

// checkRoute reports what is wrong with an operation on o, for which other, unless it is nil, is the second party.
func (s *signal) checkRoute(verb string, other, o *Object) error {
	switch {
	case s == nil:
		return errZeroSignal
	case o == nil:
		return errNilObject
	case o.destroyed:
		return o.signalFailure(verb, s, ErrDestroyed)
	case other != nil && other.tree.loop != o.tree.loop:
		return o.signalFailure(verb, s, errOtherLoop)
	}
	return nil
}

func (o *Object) unlessDestroyed() *Object {
	if o == nil || o.destroyed {
		return nil
	}
	return o
}

// deliver runs the transition of o, which is not destroyed, for s.
func deliver[P any](s *signal, o *Object, e Event[P]) error {
	t := o.tree
	if len(t.tracers) > 0 {
		o.trace(s, e.Source)
	}
	c := o.table.states[o.state].find(s)
	switch {
	case c == nil:
		return o.signalFailure("signal", s, ErrUnhandled)
	case t.nesting >= maxNesting:
		return o.signalFailure("signal", s, errTooDeep)
	}
	t.nesting++
	defer func() { t.nesting-- }()
	if c.next != o.state {
		o.moveTo(c.next)
	}
	if act, ok := c.action.(action[P]); ok && !o.destroyed {
		return act(o.self, e)
	}
	return nil
}

func (o *Object) moveTo(next stateIndex) {
	from := o.state
	o.state = next
	if o.subscribers.First != nil {
		logError(o, StateChanged.broadcast(o, Change{From: o.table.states[from].name, To: o.State()}))
	}
}
