package fsm_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/fsm"
)

func TestSignalsDoNotAllocate(t *testing.T) {
	pinSignal(t, new(int))
	pinSignal(t, nothing{})
}

func pinSignal[P any](t *testing.T, payload P) {
	f, s := newFixture(t, axle.Auto), fsm.NewSignal[P]("signal")
	count := func(n *int, _ fsm.Event[P]) error { *n++; return nil }
	class := &fsm.Class[int]{Publishes: []fsm.AnySignal{s}, States: []fsm.State[int]{
		{Name: "even", Transitions: []fsm.Transition[int]{fsm.On(s, count, "odd"), fsm.On[int](anything, nil, "")}},
		{Name: "odd", Transitions: []fsm.Transition[int]{fsm.On(s, count, "even"), fsm.On[int](anything, nil, "")}},
	}}
	arrived := 0
	from, to := must(fsm.New(f.root, "from", class, nil)), must(fsm.New(f.root, "to", class, &arrived))
	must(s.Subscribe(from, to, fsm.Subscription[P]{Filter: func(fsm.Event[P]) bool { return true }}))
	must(s.Subscribe(from, to, fsm.Subscription[P]{As: anything}))
	must(fsm.StateChanged.Watch(to, func(fsm.Event[fsm.Change]) {}))
	timer := must(fsm.NewTimer(f.root, "timer"))

	coro.Spawn(f.loop, func(c *coro.Co) error {
		for name, call := range map[string]func() error{
			"Send":    func() error { return s.Send(from, to, payload) },
			"Post":    func() error { return s.Post(from, to, payload) },
			"Publish": func() error { return s.Publish(from, payload) },
			"Timer":   func() error { timer.Set(time.Hour); timer.Clear(); return nil },
		} {
			if n := testing.AllocsPerRun(99, func() { f.ok(call(), c.Yield()) }); n != 0 {
				t.Errorf("%s of a %T: %v allocations", name, payload, n)
			}
		}
		return nil
	})
	f.run()
	if arrived != 300 {
		t.Errorf("%d signals arrived", arrived)
	}
}

func TestObjectIsSmallAndOneAllocation(t *testing.T) {
	if size := reflect.TypeFor[fsm.Object]().Size(); size > 112 {
		t.Errorf("an object takes %d bytes", size)
	}
	f := newFixture(t, axle.Auto)
	if n := testing.AllocsPerRun(100, func() { f.ok(must(fsm.New(f.root, "x", responderClass, nil)).Destroy()) }); n != 1 {
		t.Errorf("New and Destroy: %v allocations", n)
	}
}
