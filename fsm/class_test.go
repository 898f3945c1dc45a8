package fsm_test

import (
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/axle/axle"
	"github.com/axle/axle/fsm"
)

func TestClassIsCheckedWhenFirstUsed(t *testing.T) {
	type (
		class  = fsm.Class[int]
		states = []fsm.State[int]
	)
	one := func(transitions ...fsm.Transition[int]) states { return states{{Name: "a", Transitions: transitions}} }
	stay := fsm.On[int](ping, nil, "")
	virtual(t, func(f *fixture) {
		for want, c := range map[string]*class{
			`state "a": signal "ping" leads to the unknown state "b"`: {States: one(fsm.On[int](ping, nil, "b"))},
			`state "a": signal "ping" is handled twice`:               {States: one(stay, stay)},
			`state "a": transition 1 has no signal`:                   {States: one(stay, fsm.Transition[int]{})},
			`state "a" is listed twice`:                               {States: append(one(), one()...)},
			`state 1 has no name`:                                     {States: append(one(), fsm.State[int]{})},
			`it has no states`:                                        {},
			`it has more than 65535 states`:                           {States: make(states, 1<<16)},
			`entry 0 of Publishes`:                                    {States: one(), Publishes: []fsm.AnySignal{fsm.Signal[int]{}}},
			`entry 1 of Publishes`:                                    {States: one(), Publishes: []fsm.AnySignal{ping, nil}},
		} {
			c.Name = "Bad"
			_, err := fsm.New(f.root, "x", c, nil)
			f.wantErr(err, nil, `fsm: class "Bad": `+want)
			_, err = c.Mermaid()
			f.wantErr(err, nil, want)
		}
		_, err := fsm.New[int](f.root, "x", nil, nil)
		f.wantErr(err, nil, `"x" has no class`)
		_, err = fsm.New(nil, "x", puppetClass, nil)
		f.wantErr(err, nil, `"x" has no parent`)
		if len(f.root.Children()) > 0 {
			f.Error("a refused object joined the tree")
		}
	})
}

func TestLoopsMayShareAClass(t *testing.T) {
	class := &fsm.Class[int]{States: []fsm.State[int]{{Name: "a"}}}
	var loops sync.WaitGroup
	for range 4 {
		f := newFixture(t, axle.Portable)
		loops.Go(func() { f.wantState(must(fsm.New(f.root, "x", class, nil)), "a") })
	}
	loops.Wait()
}

func TestClassDrawsItself(t *testing.T) {
	const want = `stateDiagram-v2
    state "awake" as s0
    state "asleep" as s1
    [*] --> s0
    s0 --> s0 : ping, pong, anything, Timeout
    s0 --> s1 : toggle
    s1 --> s0 : toggle
    s1 : ignores pong
`
	if got := must(puppetClass.Mermaid()); got != want {
		t.Errorf("got\n%s", got)
	}
	odd := &fsm.Class[int]{States: []fsm.State[int]{{Name: "say \"hi\";\n"}}}
	if got := must(odd.Mermaid()); !strings.Contains(got, `state "say #34;hi#34;#59;#10;" as s0`) {
		t.Errorf("got\n%s", got)
	}
}

func TestTraceCoversASubtreeWithNesting(t *testing.T) {
	virtual(t, func(f *fixture) {
		var out strings.Builder
		a, outside := f.puppet(f.root, "a"), f.puppet(f.root, "outside")
		a.Trace(slog.New(slog.NewTextHandler(&out, nil)))
		b := f.puppet(a.Object, "b")
		a.onPing = func(fsm.Event[int]) error { return toggle.Send(a.Object, b.Object, nothing{}) }
		f.ok(ping.Send(nil, a.Object, 1), ping.Send(a.Object, outside.Object, 2))
		a.Trace(nil)
		f.ok(ping.Send(nil, a.Object, 3))
		f.notes = nil
		for line := range strings.Lines(out.String()) {
			_, record, _ := strings.Cut(line, `msg="fsm: signal" `)
			f.note(record)
		}
		f.wantNotes(`object=root/a state=awake signal=ping source="" nesting=0`,
			`object=root/a/b state=awake signal=toggle source=root/a nesting=1`)
	})
}

func TestNearestTraceIsTheOnlyOne(t *testing.T) {
	virtual(t, func(f *fixture) {
		var far, near strings.Builder
		a := f.puppet(f.root, "a")
		f.root.Trace(slog.New(slog.NewTextHandler(&far, nil)))
		a.Trace(slog.New(slog.NewTextHandler(&near, nil)))
		f.ok(toggle.Send(nil, a.Object, nothing{}))
		f.note(strings.Count(near.String(), "\n"), far.Len())
		f.wantNotes("1 0")
	})
}
