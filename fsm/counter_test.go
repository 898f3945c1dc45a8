package fsm_test

import (
	"testing"
	"time"

	"github.com/axle/axle/fsm"
)

// counter returns a counter whose end is noted.
func (f *fixture) counter(o fsm.CounterOptions) *fsm.Counter {
	c := must(fsm.NewCounter(f.root, "counter", o))
	must(fsm.Counted.Watch(c.Object, func(e fsm.Event[fsm.FinalCount]) {
		f.note(len(e.Data.Events), "of", e.Data.Target, "expired", e.Data.Expired, "at", f.elapsed())
	}))
	return c
}

func (f *fixture) count(from *fsm.Object, c *fsm.Counter) {
	f.Helper()
	f.ok(fsm.Count.Send(from, c.Object, nil))
}

func TestCounterKeepsRenamedEventsAndPublishesInsideTheLast(t *testing.T) {
	virtual(t, func(f *fixture) {
		c := f.counter(fsm.CounterOptions{Target: 2, Expiry: time.Hour})
		a, b := f.puppet(f.root, "a"), f.puppet(f.root, "b")
		must(ping.Subscribe(a.Object, c.Object, fsm.Subscription[int]{As: fsm.Count}))
		must(pong.Subscribe(b.Object, c.Object, fsm.Subscription[int]{As: fsm.Count}))
		must(fsm.Counted.Watch(c.Object, func(e fsm.Event[fsm.FinalCount]) {
			for _, counted := range e.Data.Events {
				f.note(counted.Name, counted.Data, counted.Source.Name())
			}
		}))
		f.wantErr(ping.Publish(a.Object, 0), fsm.ErrUnhandled, "root/counter", "idle", "Count")
		f.ok(c.Start(), pong.Publish(b.Object, 1), ping.Publish(a.Object, 2))
		f.wantNotes("2 of 2 expired false at 0s", "pong 1 b", "ping 2 a")
		f.ok(ping.Publish(a.Object, 3))
		f.run()
		f.note(f.elapsed())
		f.wantNotes("0s")
	})
}

func TestTargetOfZeroOrLessIsAnError(t *testing.T) {
	virtual(t, func(f *fixture) {
		for _, target := range []int{0, -1} {
			_, err := fsm.NewCounter(f.root, "votes", fsm.CounterOptions{Target: target})
			f.wantErr(err, nil, "votes", "target")
		}
	})
}

func TestDistinctCounterCountsEachSourceOnceInARun(t *testing.T) {
	virtual(t, func(f *fixture) {
		c, a := f.counter(fsm.CounterOptions{Target: 9, Expiry: time.Second, Distinct: true}), f.puppet(f.root, "a")
		for range 2 {
			f.ok(c.Start())
			for _, source := range []*fsm.Object{a.Object, f.root, a.Object, nil, nil} {
				f.count(source, c)
			}
			f.run()
		}
		f.wantNotes("4 of 9 expired true at 1s", "4 of 9 expired true at 2s")
	})
}

func TestExpiryPublishesOnTheNextTurnAndIgnoresCountsBetween(t *testing.T) {
	virtual(t, func(f *fixture) {
		c := f.counter(fsm.CounterOptions{Target: 2, Expiry: time.Second})
		f.ok(c.Start())
		f.count(nil, c)
		f.loop.After(time.Second, func() { f.count(nil, c); f.note("between") })
		f.run()
		f.wantNotes("between", "1 of 2 expired true at 1s")
	})
}

func TestStartingAgainCountsFromZero(t *testing.T) {
	virtual(t, func(f *fixture) {
		c := f.counter(fsm.CounterOptions{Target: 2})
		f.ok(c.Start())
		f.count(nil, c)
		f.ok(c.Stop())
		f.count(nil, c)
		f.ok(c.Start())
		f.count(nil, c)
		f.run()
		f.wantNotes()
		f.count(nil, c)
		f.wantNotes("2 of 2 expired false at 0s")
	})
}

func TestVolatileCounterGoesWithItsLastCount(t *testing.T) {
	virtual(t, func(f *fixture) {
		c := f.counter(fsm.CounterOptions{Target: 1, Volatile: true})
		f.ok(c.Start())
		f.count(nil, c)
		f.note(c.Destroyed())
		f.wantNotes("1 of 1 expired false at 0s", "true")
	})
}
