package fsm

import (
	"errors"
	"fmt"
	"time"
)

// CounterOptions describes a [Counter].
type CounterOptions struct {
	_ [0]func()

	Target   int           // how many events to wait for; at least 1
	Expiry   time.Duration // how long to wait, from Start; zero or less: without end
	Distinct bool          // count each source once; events that have no source all count
	Volatile bool          // the counter destroys itself after its end
}

// FinalCount is the payload of [Counted].
type FinalCount struct {
	_ [0]func()

	Events  []Event[any] // in order of arrival, each with its original name and source
	Target  int
	Expired bool
}

// Counter is an object that counts [Count] events, usually other signals renamed by their subscription. Its methods are
// for the loop's goroutine.
//
// Reaching the target publishes [Counted] at once, inside that event. Expiry, or a [Timeout] sent from outside,
// publishes it on the next turn with what was counted. In between, counts are ignored and the owner has the last word,
// as with a [Task]: a counter that it stops publishes nothing, though a volatile one is destroyed all the same, and one
// that it stops and starts lives on.
//
// A count before the first Start is an error. Counts after the end or a Stop are ignored.
type Counter struct {
	_ [0]func()

	*Object

	options   CounterOptions
	events    []Event[any]
	seen      map[*Object]struct{}
	published bool // this run's count
	alarm     alarm
	ending    ending
}

var onTarget = NewSignal[struct{}]("target reached")

const stateCounting = "counting"

var counterClass = &Class[Counter]{
	Name:      "Counter",
	Publishes: []AnySignal{Counted},
	States: []State[Counter]{
		{Name: stateIdle, Transitions: []Transition[Counter]{
			On(onStart, (*Counter).armExpiry, stateCounting),
		}},
		{Name: stateCounting, Transitions: []Transition[Counter]{
			On(Count, (*Counter).add, ""),
			On(onTarget, (*Counter).publishCount, stateEnded),
			On(Timeout, (*Counter).expire, stateEnding),
			On[Counter](onStop, nil, stateStopped),
		}},
		{Name: stateEnding, Transitions: ignoringLateCounts(
			On(onNextTurn, (*Counter).publishCount, stateEnded),
			On[Counter](onStop, nil, stateStopped),
		)},
		{Name: stateEnded, Transitions: ignoringLateCounts(
			On[Counter](onStop, nil, stateStopped),
		)},
		{Name: stateStopped, Transitions: ignoringLateCounts(
			On(onStart, (*Counter).armExpiry, stateCounting),
			On(onNextTurn, (*Counter).destroyIfVolatile, ""),
		)},
	},
	OnStart: (*Counter).started,
	OnStop:  func(c *Counter) error { c.release(); return sendSelf(c.Object, onStop) },
}

func ignoringLateCounts(transitions ...Transition[Counter]) []Transition[Counter] {
	return append(transitions, On[Counter](Count, nil, ""), On[Counter](Timeout, nil, ""))
}

// NewCounter adds a counter under parent. Subscribe to its [Counted], then start it. A target of zero or less is an
// error. Call it on the loop.
func NewCounter(parent *Object, name string, o CounterOptions) (*Counter, error) {
	if o.Target <= 0 {
		return nil, fmt.Errorf("fsm: counter %q: the target is %d, and must be at least 1", name, o.Target)
	}
	c := &Counter{options: o, ending: ending{volatile: o.Volatile}}
	var err error
	c.Object, err = New(parent, name, counterClass, c)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Start begins to count from zero. A counter that has published [Counted] may be started again with or without a Stop.
// Call it on the loop.
func (c *Counter) Start() error { return startAgain(c.Object) }

func (c *Counter) started() error {
	c.ending.reset()
	c.published = false
	return sendSelf(c.Object, onStart)
}

// release disarms the counter, and makes it forget what it has counted.
func (c *Counter) release() {
	c.alarm.clear()
	c.events, c.seen = nil, nil
}

func (c *Counter) armExpiry(emptyEvent) error {
	if c.State() == stateCounting && c.options.Expiry > 0 {
		c.alarm.set(c.Object, c.options.Expiry)
	}
	return nil
}

func (c *Counter) add(e Event[any]) error {
	if c.options.Distinct && e.Source != nil {
		if _, counted := c.seen[e.Source]; counted {
			return nil
		}
		if c.seen == nil {
			c.seen = make(map[*Object]struct{})
		}
		c.seen[e.Source] = struct{}{}
	}
	c.events = append(c.events, e)
	if len(c.events) < c.options.Target {
		return nil
	}
	c.ending.decided = true
	// What goes wrong at the subscribers is no fault of whoever happened to send the last count.
	logError(c.Object, sendSelf(c.Object, onTarget))
	return nil
}

func (c *Counter) expire(emptyEvent) error {
	if c.State() == stateEnding {
		c.alarm.clear()
		c.ending.decided = true
		c.ending.request(c.Object)
	}
	return nil
}

func (c *Counter) publishCount(e emptyEvent) (err error) {
	defer func() { err = errors.Join(err, c.destroyIfVolatile(e)) }() // A subscriber may panic.
	if c.State() != stateEnded || c.published {
		return nil
	}
	final := FinalCount{Events: c.events, Target: c.options.Target, Expired: len(c.events) < c.options.Target}
	c.release()
	c.published = true
	return Counted.Publish(c.Object, final)
}

func (c *Counter) destroyIfVolatile(emptyEvent) error { return c.ending.destroyIfOver(c.Object) }
