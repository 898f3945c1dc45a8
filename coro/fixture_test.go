package coro_test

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
	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

var errBoom = errors.New("boom")

// fixture is a loop, with a record of what happened on it.
type fixture struct {
	*testing.T
	loop  *axle.Loop
	began time.Time
	log   strings.Builder
	notes []string
}

func newFixture(t *testing.T, backend axle.Backend) *fixture {
	f := &fixture{T: t}
	var err error
	f.loop, err = axle.New(axle.Options{Backend: backend, Logger: slog.New(slog.NewTextHandler(&f.log, nil))})
	if err != nil {
		t.Fatal(err)
	}
	f.began = f.loop.Now()
	t.Cleanup(f.close)
	return f
}

// virtual runs a test on a virtual clock. The bubble also fails it if a coroutine is left behind.
func virtual(t *testing.T, test func(f *fixture)) {
	synctest.Test(t, func(t *testing.T) { test(newFixture(t, axle.Portable)) })
}

func (f *fixture) run() {
	f.Helper()
	f.wantErr(f.loop.RunUntilIdle(context.Background()), nil)
}

func (f *fixture) close() {
	f.Helper()
	f.wantErr(f.loop.Close(), nil)
}

// spawn starts a coroutine that has no result.
func (f *fixture) spawn(fn func(c *coro.Co)) *coro.Co {
	return coro.Spawn(f.loop, func(c *coro.Co) error { fn(c); return nil })
}

// complete runs fn as a coroutine, and makes sure that it got to its end.
func (f *fixture) complete(fn func(c *coro.Co)) {
	f.Helper()
	ended := false
	f.spawn(func(c *coro.Co) { fn(c); ended = true })
	f.run()
	if !ended {
		f.Fatal("the coroutine did not end")
	}
}

func (f *fixture) note(values ...any) {
	f.notes = append(f.notes, strings.TrimSpace(fmt.Sprintln(values...)))
}

func (f *fixture) wantNotes(want ...string) {
	f.Helper()
	if !slices.Equal(f.notes, want) {
		f.Errorf("got  %q\nwant %q", f.notes, want)
	}
}

func (f *fixture) wantErr(got, want error) {
	f.Helper()
	if !errors.Is(got, want) {
		f.Errorf("got error %v, want %v", got, want)
	}
}

func (f *fixture) wantElapsed(want time.Duration) {
	f.Helper()
	if got := f.loop.Now().Sub(f.began); got != want {
		f.Errorf("%v have passed, want %v", got, want)
	}
}

// forever waits until there is a cause not to.
func forever(c *coro.Co) error {
	_, err := coro.NewChan[int](0).Receive(c)
	return err
}

func explode() { panic(errBoom) }

func wantExplosion(t *testing.T, err error) {
	t.Helper()
	p, ok := errors.AsType[*axle.PanicError](err)
	if !ok || !errors.Is(err, errBoom) || !strings.Contains(string(p.Stack), "coro_test.explode") {
		t.Errorf("got %v, want the panic with its stack", err)
	}
}

func wantPanic(t *testing.T, text string, fn func()) {
	t.Helper()
	defer func() {
		t.Helper()
		if got := fmt.Sprint(recover()); !strings.Contains(got, text) {
			t.Errorf("recovered %q, want a panic with %q", got, text)
		}
	}()
	fn()
}

// exits runs fn on a goroutine of its own, and reports whether runtime.Goexit ended it.
func exits(fn func()) bool {
	exited := make(chan bool)
	go func() {
		returned := false
		defer func() { exited <- !returned }()
		fn()
		returned = true
	}()
	return <-exited
}
