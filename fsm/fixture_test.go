package fsm_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/fsm"
	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

var errBoom = errors.New("boom")

type nothing = struct{}

// fixture is a tree on a loop, with a record of what happened in it. Anything logged fails the test, unless wantLog
// has claimed it.
type fixture struct {
	*testing.T
	loop  *axle.Loop
	root  *fsm.Object
	began time.Time
	log   strings.Builder
	notes []string
}

func newFixture(t *testing.T, backend axle.Backend) *fixture {
	f := &fixture{T: t}
	f.loop = must(axle.New(axle.Options{Backend: backend, SlowTurn: -1, Logger: slog.New(slog.NewTextHandler(&f.log, nil))}))
	f.root, f.began = fsm.NewRoot(f.loop, "root"), f.loop.Now()
	t.Cleanup(func() {
		f.ok(f.loop.Close())
		if f.log.Len() > 0 {
			t.Errorf("logged: %s", &f.log)
		}
	})
	return f
}

// virtual runs a test on a virtual clock.
func virtual(t *testing.T, test func(f *fixture)) {
	synctest.Test(t, func(t *testing.T) { test(newFixture(t, axle.Portable)) })
}

func (f *fixture) run() {
	f.Helper()
	f.ok(f.loop.RunUntilIdle(context.Background()))
}

func (f *fixture) runFor(d time.Duration) {
	f.Helper()
	f.loop.After(d, f.loop.Stop)
	f.ok(f.loop.Run(context.Background()))
}

func (f *fixture) elapsed() time.Duration { return f.loop.Now().Sub(f.began) }

func (f *fixture) ok(errs ...error) {
	f.Helper()
	if err := errors.Join(errs...); err != nil {
		f.Error(err)
	}
}

// must is for calls that fail only if the test itself is wrong.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (f *fixture) note(values ...any) {
	f.notes = append(f.notes, strings.TrimSpace(fmt.Sprintln(values...)))
}

// wantNotes checks the notes made since it was last called.
func (f *fixture) wantNotes(want ...string) {
	f.Helper()
	if !slices.Equal(f.notes, want) {
		f.Errorf("got  %q\nwant %q", f.notes, want)
	}
	f.notes = nil
}

// wantErr checks that err matches target, unless that is nil, and mentions each of the words.
func (f *fixture) wantErr(err, target error, words ...string) {
	f.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		f.Errorf("got error %v, want %v with %q", err, target, words)
		return
	}
	f.wantWords(err.Error(), words)
}

func (f *fixture) wantLog(words ...string) {
	f.Helper()
	f.wantWords(f.log.String(), words)
	f.log.Reset()
}

func (f *fixture) wantWords(text string, words []string) {
	f.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			f.Errorf("%q does not mention %q", text, word)
		}
	}
}

func (f *fixture) wantState(o *fsm.Object, want string) {
	f.Helper()
	if o.State() != want {
		f.Errorf("%s is %s, want %s", o.Path(), o.State(), want)
	}
}

var (
	ping     = fsm.NewSignal[int]("ping")
	pong     = fsm.NewSignal[int]("pong")
	anything = fsm.NewSignal[any]("anything")
	toggle   = fsm.NewSignal[nothing]("toggle")
)

// puppet is an object whose reactions a test chooses. By default it takes notes.
type puppet struct {
	*fsm.Object
	f        *fixture
	onPing   func(fsm.Event[int]) error
	onToggle func() error
	hooks    map[string]func() error
}

func noteEvent[P any](as string) func(*puppet, fsm.Event[P]) error {
	return func(p *puppet, e fsm.Event[P]) error {
		source := "nobody"
		if e.Source != nil {
			source = e.Source.Name()
		}
		p.f.note(p.Name(), as, e.Name, e.Data, "from", source)
		return nil
	}
}

func (p *puppet) ping(e fsm.Event[int]) error {
	if p.onPing != nil {
		return p.onPing(e)
	}
	p.f.note(p.Name(), e.Data)
	return nil
}

func (p *puppet) toggle(fsm.Event[nothing]) error {
	if p.onToggle != nil {
		return p.onToggle()
	}
	return nil
}

func hook(name string) func(*puppet) error {
	return func(p *puppet) error {
		p.f.note(name, p.Name())
		if fn := p.hooks[name]; fn != nil {
			return fn()
		}
		return nil
	}
}

var puppetClass = &fsm.Class[puppet]{
	Name:      "Puppet",
	Publishes: []fsm.AnySignal{ping, pong, toggle},
	States: []fsm.State[puppet]{
		{Name: "awake", Transitions: []fsm.Transition[puppet]{
			fsm.On(ping, (*puppet).ping, ""),
			fsm.On(pong, noteEvent[int]("pong"), ""),
			fsm.On(anything, noteEvent[any]("anything"), ""),
			fsm.On(fsm.Timeout, noteEvent[nothing]("timeout"), ""),
			fsm.On(toggle, (*puppet).toggle, "asleep"),
		}},
		{Name: "asleep", Transitions: []fsm.Transition[puppet]{
			fsm.On(toggle, (*puppet).toggle, "awake"),
			fsm.On[puppet](pong, nil, ""),
		}},
	},
	OnStart: hook("start"), OnStop: hook("stop"), OnPlay: hook("play"), OnPause: hook("pause"), OnDestroy: hook("destroy"),
}

func (f *fixture) puppet(parent *fsm.Object, name string) *puppet {
	p := &puppet{f: f, hooks: make(map[string]func() error)}
	p.Object = must(fsm.New(parent, name, puppetClass, p))
	return p
}

// listener returns a new puppet that is subscribed to the publisher's ping.
func (f *fixture) listener(publisher *puppet, name string) (p *puppet, cancel func()) {
	p = f.puppet(f.root, name)
	return p, must(ping.Subscribe(publisher.Object, p.Object, fsm.Subscription[int]{}))
}

// responder is a responder whose events a test publishes.
type responder struct {
	*fsm.Object
	f *fixture
}

var responderClass = &fsm.Class[responder]{
	Name:      "Responder",
	Publishes: []fsm.AnySignal{fsm.Opened, fsm.Message, fsm.Closed},
	States:    []fsm.State[responder]{{Name: "there"}},
}

func (f *fixture) responder() *responder {
	r := &responder{f: f}
	r.Object = must(fsm.New(f.root, "responder", responderClass, r))
	return r
}

func (r *responder) open() *responder { r.f.ok(fsm.Opened.Publish(r.Object, nothing{})); return r }
func (r *responder) answer(v any)     { r.f.ok(fsm.Message.Publish(r.Object, v)) }
func (r *responder) close()           { r.f.ok(fsm.Closed.Publish(r.Object, errBoom)) }
