package fsm

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

const defaultTimeout = 10 * time.Second

var errJobPanicked = errors.New("fsm: a job panicked")

// Job is one step of a [Task]: an action, and the answer that it waits for. Any of the functions may be nil: a job with
// no Action only waits, as for a server's greeting. They are called on the loop.
type Job struct {
	_ [0]func()

	Name    string                          // for the reader; TaskEnd.LastJob is the job's index
	Action  func(*Task) error               // makes the request
	Result  func(t *Task, answer any) error // judges the answer
	Accepts func(answer any) bool           // nil: every answer; one that it refuses is ignored and the wait goes on
	Timeout time.Duration                   // for the answer; 0: 10s; negative: none
}

// TaskOptions describes a [Task].
type TaskOptions struct {
	_ [0]func()

	// Responder publishes Opened, Message and, if it can close, Closed. With nil the task starts at once, and its
	// answers are sent or posted to it as Message.
	Responder      *Object
	ConnectTimeout time.Duration // for the responder's Opened; 0: 10s; negative: none
	Jobs           []Job
	Input          any
	Volatile       bool // the task destroys itself after its end
}

// TaskEnd is the payload of [Ended].
type TaskEnd struct {
	_ [0]func()

	Err           error // nil, the job's own error, ErrTimeout or ErrDisconnected
	LastJob       int   // the index of the job that failed, or the number of jobs
	Input, Output any
}

// Task is an object that takes a responder through a list of jobs. Its methods and fields are for the loop's goroutine.
//
// At its start a task runs the first action if the responder is connected, or else waits for its [Opened], at most
// ConnectTimeout. After an action it waits for the responder's [Message], at most the job's timeout, and passes that to
// Result. An error from either ends the task, as do a [Timeout] sent from outside and the responder's [Closed]. A task
// with no jobs succeeds without waiting for the responder. A panic in an action or a Result ends the task with an
// error, and goes on to the loop.
//
// An answer that arrives inside the action is handled there. That job arms no timeout, what its action then returns is
// ignored, and the next action starts once it has returned, so the stack does not deepen.
//
// [Ended] is published exactly once, on the turn after the end is decided. In between, answers are ignored and the
// owner has the last word. If it stops the task, nothing is published, though a volatile task is destroyed all the
// same. If it stops and starts the task, the earlier end is dropped and the task lives on. Otherwise a volatile task
// destroys itself after Ended, unless a subscriber to that has started it again.
type Task struct {
	_ [0]func()

	*Object

	// Input and Output are for the jobs to use, and are copied into TaskEnd. Starting again leaves them as they are.
	Input, Output any

	responder      *Object
	connectTimeout time.Duration
	jobs           []Job

	job     int
	step    uint64 // changes whenever the task moves on, to tell whether it did so inside a job's function
	asked   bool   // the job's action has begun, and its answer has not come
	acting  bool   // an action is on the stack
	lost    bool   // the responder closed while no job was in flight
	overdue bool   // the end could not be signalled, and is tried again on the next turn
	err     error

	unsubscribe []func()
	alarm       alarm
	ending      ending
}

var (
	onReady = NewSignal[struct{}]("start connected")
	onDone  = NewSignal[error]("done or failed")
)

const stateWorking = "working"

var taskClass = &Class[Task]{
	Name:      "Task",
	Publishes: []AnySignal{Ended},
	States: []State[Task]{
		{Name: stateIdle, Transitions: []Transition[Task]{
			On(onStart, (*Task).awaitResponder, stateConnecting),
			On(onReady, (*Task).runJobs, stateWorking),
		}},
		{Name: stateConnecting, Transitions: []Transition[Task]{
			On(Opened, (*Task).runJobs, stateWorking),
			On(Timeout, (*Task).timeOut, stateEnding),
			On[Task](onStop, nil, stateStopped),
			On[Task](Message, nil, ""),
			On[Task](Closed, nil, ""),
		}},
		{Name: stateWorking, Transitions: []Transition[Task]{
			On(Message, (*Task).takeAnswer, ""),
			On(Closed, (*Task).disconnect, ""),
			On(onDone, (*Task).conclude, stateEnding),
			On(Timeout, (*Task).timeOut, stateEnding),
			On[Task](onStop, nil, stateStopped),
			On[Task](Opened, nil, ""),
		}},
		{Name: stateEnding, Transitions: ignoringLateSignals(
			On(onNextTurn, (*Task).publishEnd, stateEnded),
			On[Task](onStop, nil, stateStopped),
		)},
		{Name: stateEnded, Transitions: ignoringLateSignals(
			On[Task](onStop, nil, stateStopped),
		)},
		{Name: stateStopped, Transitions: ignoringLateSignals(
			On(onStart, (*Task).awaitResponder, stateConnecting),
			On(onReady, (*Task).runJobs, stateWorking),
			On(onNextTurn, (*Task).destroyIfVolatile, ""),
		)},
	},
	OnStart: (*Task).started,
	OnStop:  func(t *Task) error { t.release(); return sendSelf(t.Object, onStop) },
}

func ignoringLateSignals(transitions ...Transition[Task]) []Transition[Task] {
	return append(transitions,
		On[Task](Opened, nil, ""), On[Task](Message, nil, ""), On[Task](Closed, nil, ""), On[Task](Timeout, nil, ""))
}

// NewTask adds a task under parent. Subscribe to its [Ended], then start it. Call it on the loop.
func NewTask(parent *Object, name string, o TaskOptions) (*Task, error) {
	t := &Task{
		Input:          o.Input,
		responder:      o.Responder,
		connectTimeout: cmp.Or(o.ConnectTimeout, defaultTimeout),
		jobs:           slices.Clone(o.Jobs),
		ending:         ending{volatile: o.Volatile},
	}
	var err error
	t.Object, err = New(parent, name, taskClass, t)
	if err != nil {
		return nil, err
	}
	return t, nil
}

// Start begins a run at the first job. A task that has published [Ended] may be started again with or without a Stop.
// It is an error if the responder is destroyed, or does not declare [Opened] and [Message].
//
// A task is running until it is stopped, also after its end, so [Object.StartTree] passes over one that has ended. Call
// it on the loop.
func (t *Task) Start() error { return startAgain(t.Object) }

func (t *Task) started() error {
	if err := t.subscribe(); err != nil {
		t.release()
		return err
	}
	t.ending.reset()
	t.job, t.lost, t.err = 0, false, nil
	if t.responder == nil || t.responder.Connected() || len(t.jobs) == 0 {
		return sendSelf(t.Object, onReady)
	}
	return sendSelf(t.Object, onStart)
}

func (t *Task) subscribe() error {
	if t.responder == nil {
		return nil
	}
	// An earlier subscriber to Opened may have closed the responder again.
	stillOpen := func(e emptyEvent) bool { return e.Source.Connected() }
	if err := t.keep(Opened.Subscribe(t.responder, t.Object, Subscription[struct{}]{Filter: stillOpen})); err != nil {
		return err
	}
	if err := t.keep(Message.Subscribe(t.responder, t.Object, Subscription[any]{})); err != nil {
		return err
	}
	if err := t.keep(Closed.Subscribe(t.responder, t.Object, Subscription[error]{})); !errors.Is(err, ErrUndeclared) {
		return err
	}
	return nil
}

func (t *Task) keep(cancel func(), err error) error {
	if err == nil {
		t.unsubscribe = append(t.unsubscribe, cancel)
	}
	return err
}

// release leaves the task with nothing armed, subscribed or awaited.
func (t *Task) release() {
	t.stopWaiting()
	for _, cancel := range t.unsubscribe {
		cancel()
	}
	t.unsubscribe = t.unsubscribe[:0]
}

func (t *Task) stopWaiting() {
	t.step++
	t.asked, t.overdue = false, false
	t.alarm.clear()
}

func (t *Task) awaitResponder(emptyEvent) error {
	if t.State() == stateConnecting {
		t.alarm.set(t.Object, t.connectTimeout)
	}
	return nil
}

// runJobs runs actions until one is left waiting. Inside an action it leaves that to the call further up the stack.
func (t *Task) runJobs(emptyEvent) error {
	if t.acting {
		return nil
	}
	t.acting = true
	defer func() {
		t.acting = false
		if t.betweenJobs() { // An action had its answer, and then panicked.
			t.end(errJobPanicked)
		}
	}()
	for t.betweenJobs() {
		switch {
		case t.job == len(t.jobs):
			t.end(nil)
		case t.lost:
			t.end(ErrDisconnected)
		default:
			t.ask(&t.jobs[t.job])
		}
	}
	return nil
}

func (t *Task) betweenJobs() bool {
	return t.Running() && t.State() == stateWorking && !t.asked && !t.overdue
}

func (t *Task) ask(job *Job) {
	t.alarm.clear()
	t.asked = true
	if job.Action == nil || t.attempt(func() error { return job.Action(t) }) {
		t.alarm.set(t.Object, cmp.Or(job.Timeout, defaultTimeout))
	}
}

func (t *Task) takeAnswer(e Event[any]) error {
	if !t.asked {
		return nil
	}
	job, step := &t.jobs[t.job], t.step
	if job.Accepts != nil && !job.Accepts(e.Data) || t.step != step {
		return nil
	}
	t.stopWaiting()
	if job.Result != nil && !t.attempt(func() error { return job.Result(t, e.Data) }) {
		return nil
	}
	t.job++
	if t.job == len(t.jobs) {
		t.end(nil)
		return nil
	}
	return t.runJobs(emptyEvent{})
}

// attempt calls one of a job's functions, and reports whether the task is to go on from where it was. If the task moved
// on inside the call, the result no longer counts. A panic ends the task on its way to the loop.
func (t *Task) attempt(fn func() error) (goOn bool) {
	step, err := t.step, errJobPanicked
	defer func() {
		goOn = t.step == step && err == nil
		if t.step == step && err != nil {
			t.end(err)
		}
	}()
	err = fn()
	return goOn
}

// disconnect ends the job in flight. A job that has its answer is allowed to finish, as it may be the last.
func (t *Task) disconnect(Event[error]) error {
	t.lost = true
	if t.asked {
		t.end(ErrDisconnected)
	}
	return nil
}

// end decides the end. Where signals are nested too deeply for one more, it does so on the next turn.
func (t *Task) end(err error) {
	if onDone.Send(t.Object, t.Object, err) == nil {
		return
	}
	t.stopWaiting()
	t.overdue = true
	step := t.step
	t.Loop().Defer(func() {
		if t.step == step {
			logError(t.Object, onDone.Send(t.Object, t.Object, err))
		}
	})
}

func (t *Task) timeOut(emptyEvent) error { return t.conclude(Event[error]{Data: ErrTimeout}) }

func (t *Task) conclude(e Event[error]) error {
	if t.State() == stateEnding && !t.ending.decided {
		t.release()
		t.ending.decided, t.err = true, e.Data
		t.ending.request(t.Object)
	}
	return nil
}

func (t *Task) publishEnd(e emptyEvent) (err error) {
	defer func() { err = errors.Join(err, t.destroyIfVolatile(e)) }() // A subscriber may panic.
	if t.State() != stateEnded {
		return nil
	}
	return Ended.Publish(t.Object, TaskEnd{Err: t.err, LastJob: t.job, Input: t.Input, Output: t.Output})
}

func (t *Task) destroyIfVolatile(emptyEvent) error { return t.ending.destroyIfOver(t.Object) }
