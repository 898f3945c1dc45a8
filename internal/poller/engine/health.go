package engine

import "github.com/axle/axle/fsm"

// Health is what a target's runs add up to.
type Health uint8

// The first result decides between Up and Down. After that it takes the check's
// fall failures in a row to go down, and its rise successes to come up.
const (
	Unknown Health = iota
	Up
	Down
)

// String returns "unknown", "up" or "down".
func (h Health) String() string { return [...]string{"unknown", "up", "down"}[h] }

// A Change is a change of health, and the run that caused it.
type Change struct {
	_ [0]func()

	From, To Health
	Outcome  *Outcome
}

type bare = fsm.Event[struct{}]

var (
	passed = fsm.NewSignal[struct{}]("passed")
	failed = fsm.NewSignal[struct{}]("failed")
	turned = fsm.NewSignal[struct{}]("turned") // enough runs in a row contradict the state

	healthClass = &fsm.Class[verdict]{
		Name: "health",
		States: []fsm.State[verdict]{
			{Name: "unknown", Transitions: []fsm.Transition[verdict]{
				fsm.On(passed, (*verdict).beUp, "up"),
				fsm.On(failed, (*verdict).beDown, "down"),
			}},
			{Name: "up", Transitions: []fsm.Transition[verdict]{
				fsm.On(passed, (*verdict).beUp, ""),
				fsm.On(failed, func(v *verdict, _ bare) error { return v.doubt(v.plan.fall.Load()) }, ""),
				fsm.On(turned, (*verdict).beDown, "down"),
			}},
			{Name: "down", Transitions: []fsm.Transition[verdict]{
				fsm.On(failed, (*verdict).beDown, ""),
				fsm.On(passed, func(v *verdict, _ bare) error { return v.doubt(v.plan.rise.Load()) }, ""),
				fsm.On(turned, (*verdict).beUp, "up"),
			}},
		},
	}
)

// A verdict is the data of one object of healthClass.
type verdict struct {
	object *fsm.Object
	plan   *Plan
	doubts int64 // runs in a row that contradict health
	health Health
}

func (v *verdict) beUp(bare) error {
	v.health, v.doubts = Up, 0
	return nil
}

func (v *verdict) beDown(bare) error {
	v.health, v.doubts = Down, 0
	return nil
}

func (v *verdict) doubt(enough int64) error {
	if v.doubts++; v.doubts < enough {
		return nil
	}
	return turned.Send(v.object, v.object, struct{}{})
}

// weigh takes one run into account. The poller's own trouble weighs nothing.
func (v *verdict) weigh(o *Outcome) error {
	switch {
	case o.Success():
		return passed.Send(nil, v.object, struct{}{})
	case o.Reason.OfTarget():
		return failed.Send(nil, v.object, struct{}{})
	}
	return nil
}
