package fsm

import (
	"time"

	"github.com/axle/axle"
)

// The built-in classes use nothing of an object but its exported methods.
//
// A subscriber to StateChanged runs between a transition and its action, and may stop or restart the object. So the
// actions that begin a state first check that the object is still in it, and do no harm if they run twice.

// The signals of the built-in classes.
var (
	// Timeout is published by a [Timer] when it fires. Sent to a [Task] or a [Counter], it ends that like its own.
	Timeout = NewSignal[struct{}]("Timeout")

	// Stopped is published by a [Timer] that was cleared or stopped while armed.
	Stopped = NewSignal[struct{}]("Stopped")

	// Opened is published by a responder, such as a [Link], when it is ready for requests.
	Opened = NewSignal[struct{}]("Opened")

	// Message is published by a responder for each answer.
	Message = NewSignal[any]("Message")

	// Closed is published by a responder, with the reason, when it is no longer ready.
	Closed = NewSignal[error]("Closed")

	// DialFailed is published by a [Link], with the reason, for each attempt to connect that fails.
	DialFailed = NewSignal[error]("DialFailed")

	// Ended is published by a [Task], once for each run that is not stopped.
	Ended = NewSignal[TaskEnd]("Ended")

	// Count is what a [Counter] receives.
	Count = NewSignal[any]("Count")

	// Counted is published by a [Counter], once for each run that is not stopped.
	Counted = NewSignal[FinalCount]("Counted")
)

// What the built-in classes send themselves.
var (
	onStart    = NewSignal[struct{}]("start")
	onStop     = NewSignal[struct{}]("stop")
	onNextTurn = NewSignal[struct{}]("next turn")
)

// The states that several built-in classes have.
const (
	stateIdle       = "idle"
	stateConnecting = "connecting"
	stateEnding     = "ending"
	stateEnded      = "ended"
	stateStopped    = "stopped"
)

// emptyEvent is an event with no payload.
type emptyEvent = Event[struct{}]

// logError logs an error that has no caller to return to, unless it is nil.
func logError(o *Object, err error) {
	if err != nil {
		o.Logger().Error("fsm: signal failed", "error", err)
	}
}

// sendSelf sends o one of its own signals.
func sendSelf(o *Object, s Signal[struct{}]) error { return s.Send(o, o, struct{}{}) }

// reminder sends its object onNextTurn. It differs from a post in that it can be revoked, and is never refused.
type reminder struct {
	onTurn   func()
	deferred int // calls of onTurn that the loop has queued; only the last one counts
	pending  bool
}

func (r *reminder) request(o *Object) {
	if r.onTurn == nil {
		r.onTurn = func() {
			r.deferred--
			if r.deferred == 0 && r.pending && !o.Destroyed() {
				r.pending = false
				logError(o, sendSelf(o, onNextTurn))
			}
		}
	}
	r.pending = true
	r.deferred++
	o.Loop().Defer(r.onTurn)
}

func (r *reminder) revoke() { r.pending = false }

// alarm sends its object Timeout.
type alarm struct {
	onTimer func()
	timer   axle.Timer
}

// set replaces what was set. A negative d means never.
func (a *alarm) set(o *Object, d time.Duration) {
	a.clear()
	if d < 0 {
		return
	}
	if a.onTimer == nil {
		a.onTimer = func() { logError(o, sendSelf(o, Timeout)) }
	}
	a.timer = o.Loop().After(d, a.onTimer)
}

func (a *alarm) clear() { a.timer.Cancel() }

// startAgain is Start for a class that stays running after its end.
func startAgain(o *Object) error {
	if o.Running() && o.State() == stateEnded {
		if err := o.Stop(); err != nil {
			return err
		}
	}
	return o.Start()
}

// ending is how a run of a Task or a Counter goes from the decision to the end.
type ending struct {
	reminder
	volatile bool
	decided  bool
}

// reset drops the end of the run before.
func (e *ending) reset() {
	e.revoke()
	e.decided = false
}

// destroyIfOver destroys a volatile object, unless it has been started again since its end was due.
func (e *ending) destroyIfOver(o *Object) error {
	if e.volatile && e.decided && !e.pending {
		return o.Destroy()
	}
	return nil
}
