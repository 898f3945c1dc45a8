package fsm

import (
	"time"

	"github.com/axle/axle"
)

// Timer is an object that publishes [Timeout], once or periodically. It is a timer of the loop, and so as precise as
// that, and holds no descriptor. Its methods are for the loop's goroutine.
//
// Clearing or stopping an armed timer publishes [Stopped] once, on the next turn. A Set in the same turn as Clear takes
// that back: the timer runs and says nothing. A Set in the same turn as Stop is dropped, unless Start came between, in
// which case the two count as a Clear. A later Set starts the timer again. Stopping a timer never stops the loop.
type Timer struct {
	_ [0]func()

	*Object

	timer       axle.Timer
	onTimer     func()
	periodic    bool
	stopPending bool // Stopped is to be published on the next turn
	reminder    reminder
}

type setting struct {
	delay    time.Duration
	periodic bool
}

var (
	onSet    = NewSignal[setting]("set")
	onClear  = NewSignal[struct{}]("clear")
	onExpire = NewSignal[struct{}]("expire")
	onTick   = NewSignal[struct{}]("tick")
)

const (
	stateArmed    = "armed"
	stateClearing = "clearing"
	stateStopping = "stopping"
)

var timerClass = &Class[Timer]{
	Name:      "Timer",
	Publishes: []AnySignal{Timeout, Stopped},
	States: []State[Timer]{
		{Name: stateIdle, Transitions: []Transition[Timer]{
			On(onSet, (*Timer).arm, stateArmed),
			On(onStop, (*Timer).disarm, stateStopping),
			On[Timer](onClear, nil, ""),
		}},
		{Name: stateArmed, Transitions: []Transition[Timer]{
			On(onSet, (*Timer).arm, ""),
			On(onTick, (*Timer).publishTimeout, ""),
			On(onExpire, (*Timer).publishTimeout, stateIdle),
			On(onClear, (*Timer).disarm, stateClearing),
			On(onStop, (*Timer).disarm, stateStopping),
		}},
		{Name: stateClearing, Transitions: []Transition[Timer]{
			On(onSet, (*Timer).arm, stateArmed),
			On(onStop, (*Timer).disarm, stateStopping),
			On(onNextTurn, (*Timer).publishStopped, stateIdle),
			On[Timer](onClear, nil, ""),
		}},
		{Name: stateStopping, Transitions: []Transition[Timer]{
			On[Timer](onStart, nil, stateClearing),
			On(onNextTurn, (*Timer).publishStopped, stateStopped),
			On[Timer](onSet, nil, ""),
			On[Timer](onClear, nil, ""),
		}},
		{Name: stateStopped, Transitions: []Transition[Timer]{
			On[Timer](onStart, nil, stateIdle),
			On(onSet, (*Timer).startAndArm, stateArmed),
			On[Timer](onClear, nil, ""),
		}},
	},
	OnStart:   (*Timer).started,
	OnStop:    func(t *Timer) error { return sendSelf(t.Object, onStop) },
	OnDestroy: func(t *Timer) error { t.timer.Cancel(); return nil },
}

// NewTimer adds a timer under parent. It is running from its creation, and needs no Start. The parent is subscribed to
// its [Timeout], unless it is a root, which handles nothing. Call it on the loop.
func NewTimer(parent *Object, name string) (*Timer, error) {
	t := new(Timer)
	var err error
	t.Object, err = New(parent, name, timerClass, t)
	if err != nil {
		return nil, err
	}
	t.onTimer = t.fire
	if parent.Parent() != nil {
		if _, err := Timeout.Subscribe(t.Object, parent, Subscription[struct{}]{}); err != nil {
			return nil, err
		}
	}
	return t, t.Start()
}

// Set has the timer fire once after d, in place of what was set. Zero or less clears it. Call it on the loop.
func (t *Timer) Set(d time.Duration) { t.set(setting{delay: d}) }

// SetPeriodic has the timer fire every d, without drift, in place of what was set. Zero or less clears it. Call it on
// the loop.
func (t *Timer) SetPeriodic(d time.Duration) { t.set(setting{delay: d, periodic: true}) }

// Clear disarms the timer. It does nothing to one that is not armed. Call it on the loop.
func (t *Timer) Clear() {
	if !t.Destroyed() {
		logError(t.Object, sendSelf(t.Object, onClear))
	}
}

func (t *Timer) set(s setting) {
	if s.delay <= 0 {
		t.Clear()
		return
	}
	logError(t.Object, onSet.Send(t.Object, t.Object, s))
}

func (t *Timer) fire() {
	s := onExpire
	if t.periodic {
		s = onTick
	}
	logError(t.Object, sendSelf(t.Object, s))
}

func (t *Timer) started() error {
	if state := t.State(); state != stateStopping && state != stateStopped {
		return nil // The timer has started itself.
	}
	return sendSelf(t.Object, onStart)
}

func (t *Timer) arm(e Event[setting]) error {
	if t.State() != stateArmed {
		return nil
	}
	t.timer.Cancel()
	t.reminder.revoke()
	t.periodic, t.stopPending = e.Data.periodic, false
	if t.periodic {
		t.timer = t.Loop().Every(e.Data.delay, t.onTimer)
	} else {
		t.timer = t.Loop().After(e.Data.delay, t.onTimer)
	}
	return nil
}

func (t *Timer) startAndArm(e Event[setting]) error {
	if !t.Running() && t.State() != stateStopping {
		if err := t.Start(); err != nil {
			return err
		}
	}
	return t.arm(e)
}

func (t *Timer) disarm(emptyEvent) error {
	if t.State() == stateArmed {
		return nil
	}
	if t.timer.Cancel() {
		t.stopPending = true
	}
	t.reminder.request(t.Object)
	return nil
}

func (t *Timer) publishTimeout(emptyEvent) error { return Timeout.Publish(t.Object, struct{}{}) }

func (t *Timer) publishStopped(emptyEvent) error {
	if !t.stopPending {
		return nil
	}
	t.stopPending = false
	return Stopped.Publish(t.Object, struct{}{})
}
