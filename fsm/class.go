package fsm

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
)

// Class describes a kind of object whose own data is a T. It is checked when first used, and later changes to it have
// no effect. Any number of goroutines and loops may share one.
type Class[T any] struct {
	_ [0]func()

	Name      string
	States    []State[T]  // the first is the initial one
	Publishes []AnySignal // StateChanged need not be listed

	// The hooks of the life cycle; each may be nil. An error from OnStart or OnPlay undoes that step. An error from
	// one of the others is returned, but the step stands.
	OnStart, OnStop, OnPlay, OnPause, OnDestroy func(*T) error

	once  sync.Once
	table *table
	err   error
}

// State is one state of a [Class], with the signals that it handles.
type State[T any] struct {
	_ [0]func()

	Name        string
	Transitions []Transition[T]
}

// Transition is what a [State] does with one signal. [On] makes it.
type Transition[T any] struct {
	_ [0]func()

	signal *signal
	action any // an action[P] for the signal's P, or nil
	next   string
}

// action is a transition's function, with the class's type taken out so that an Object need not carry it.
type action[P any] func(self any, e Event[P]) error

// On returns the transition that handles s: the object moves to the state next, or stays if next is "", and then do
// runs. do may be nil, so On with nil and "" ignores a signal. Any goroutine may call it.
func On[T, P any](s Signal[P], do func(*T, Event[P]) error, next string) Transition[T] {
	t := Transition[T]{signal: s.id, next: next}
	if do != nil {
		t.action = action[P](func(self any, e Event[P]) error {
			typed, _ := self.(*T) // New has made sure of the type.
			return do(typed, e)
		})
	}
	return t
}

// table is a class that has been checked, in the form that objects run.
type table struct {
	states    []stateRow
	publishes []*signal

	onStart, onStop, onPlay, onPause, onDestroy hook
}

type (
	stateIndex = uint16
	hook       func(self any) error
)

type stateRow struct {
	name  string
	cells []cell
}

type cell struct {
	signal *signal
	action any
	next   stateIndex
}

// find returns the transition for s, or nil. States handle a handful of signals, so a scan beats a map.
func (r *stateRow) find(s *signal) *cell {
	for i := range r.cells {
		if r.cells[i].signal == s {
			return &r.cells[i]
		}
	}
	return nil
}

func (t *table) declares(s *signal) bool {
	return slices.Contains(t.publishes, s)
}

func (c *Class[T]) checked() (*table, error) {
	c.once.Do(func() {
		c.table, c.err = c.compile()
		if c.err != nil {
			c.err = fmt.Errorf("fsm: class %q: %w", c.Name, c.err)
		}
	})
	return c.table, c.err
}

func (c *Class[T]) compile() (*table, error) {
	indexes, err := c.stateIndexes()
	if err != nil {
		return nil, err
	}
	t := &table{
		onStart: untyped(c.OnStart), onStop: untyped(c.OnStop),
		onPlay: untyped(c.OnPlay), onPause: untyped(c.OnPause),
		onDestroy: untyped(c.OnDestroy),
	}
	for _, state := range c.States {
		row, err := state.compile(indexes)
		if err != nil {
			return nil, fmt.Errorf("state %q: %w", state.Name, err)
		}
		t.states = append(t.states, row)
	}
	for i, s := range c.Publishes {
		if s == nil || s.identity() == nil {
			return nil, fmt.Errorf("entry %d of Publishes was not made by NewSignal", i)
		}
		t.publishes = append(t.publishes, s.identity())
	}
	t.publishes = append(t.publishes, StateChanged.id)
	return t, nil
}

func (c *Class[T]) stateIndexes() (map[string]stateIndex, error) {
	switch {
	case len(c.States) == 0:
		return nil, errors.New("it has no states")
	case len(c.States) > math.MaxUint16:
		return nil, fmt.Errorf("it has more than %d states", math.MaxUint16)
	}
	indexes := make(map[string]stateIndex, len(c.States))
	var index stateIndex
	for _, state := range c.States {
		if state.Name == "" {
			return nil, fmt.Errorf("state %d has no name", index)
		}
		if _, seen := indexes[state.Name]; seen {
			return nil, fmt.Errorf("state %q is listed twice", state.Name)
		}
		indexes[state.Name] = index
		index++
	}
	return indexes, nil
}

func (s State[T]) compile(indexes map[string]stateIndex) (stateRow, error) {
	row := stateRow{name: s.Name}
	for i, t := range s.Transitions {
		if t.signal == nil {
			return row, fmt.Errorf("transition %d has no signal made by NewSignal", i)
		}
		if row.find(t.signal) != nil {
			return row, fmt.Errorf("signal %q is handled twice", t.signal.name)
		}
		if t.next == "" {
			t.next = s.Name
		}
		next, known := indexes[t.next]
		if !known {
			return row, fmt.Errorf("signal %q leads to the unknown state %q", t.signal.name, t.next)
		}
		row.cells = append(row.cells, cell{signal: t.signal, action: t.action, next: next})
	}
	return row, nil
}

func untyped[T any](fn func(*T) error) hook {
	return func(self any) error {
		if fn == nil {
			return nil
		}
		typed, _ := self.(*T) // New has made sure of the type.
		return fn(typed)
	}
}
