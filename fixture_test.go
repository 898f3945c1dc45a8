package axle_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

const (
	ms      = time.Millisecond
	sec     = time.Second
	longest = time.Duration(1<<63 - 1)
)

var errBroken = errors.New("broken")

func nothing() {}

// A fixture is a loop that the test owns, and a record of what happened on it.
type fixture struct {
	*testing.T
	*axle.Loop
	start  time.Time
	events []string
}

func newFixture(t *testing.T, o axle.Options) *fixture {
	t.Helper()
	l, err := axle.New(o)
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	return &fixture{T: t, Loop: l, start: time.Now()}
}

// virtual runs test on a synctest clock, where times are exact.
func virtual(t *testing.T, o axle.Options, test func(*fixture)) {
	t.Helper()
	o.Backend = axle.Portable
	synctest.Test(t, func(t *testing.T) { test(newFixture(t, o)) })
}

// onBothClocks runs test on a synctest clock and on the default driver.
func onBothClocks(t *testing.T, o axle.Options, test func(*fixture)) {
	t.Helper()
	t.Run("virtual", func(t *testing.T) { virtual(t, o, test) })
	t.Run("real", func(t *testing.T) { test(newFixture(t, o)) })
}

// patience ends a Run that should have ended by itself.
func (f *fixture) patience() context.Context {
	ctx, cancel := context.WithTimeout(f.Context(), 30*time.Minute)
	f.Cleanup(cancel)
	return ctx
}

// run runs the loop until Stop.
func (f *fixture) run() {
	f.Helper()
	check(f, f.Loop.Run(f.patience()))
}

// drain runs the loop until it is idle.
func (f *fixture) drain() {
	f.Helper()
	check(f, f.RunUntilIdle(f.patience()))
}

// inBackground runs the loop on another goroutine, until stop is called.
func (f *fixture) inBackground() (stop func()) {
	ended := make(chan error, 1)
	go func() { ended <- f.Loop.Run(context.Background()) }()
	return func() {
		f.Helper()
		f.Stop()
		check(f, <-ended)
	}
}

// note returns a callback that records an event.
func (f *fixture) note(event string) func() { return func() { f.record(event) } }

// stamp returns a callback that records an event with its time.
func (f *fixture) stamp(event string) func() {
	return func() { f.record(event, "@", time.Since(f.start)) }
}

func (f *fixture) record(parts ...any) { f.events = append(f.events, fmt.Sprint(parts...)) }

// saw checks the events since it was last called.
func (f *fixture) saw(want ...string) {
	f.Helper()
	if !slices.Equal(f.events, want) {
		f.Errorf("events:\n got %q\nwant %q", f.events, want)
	}
	f.events = nil
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func matches(t testing.TB, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// mentions checks an error or a panic's value.
func mentions(t testing.TB, got any, want ...string) {
	t.Helper()
	for _, text := range want {
		if !strings.Contains(fmt.Sprint(got), text) {
			t.Errorf("got %v, want a mention of %q", got, text)
		}
	}
}

// panicOf returns the value of the panic that err reports.
func panicOf(t testing.TB, err error) any {
	t.Helper()
	e, ok := errors.AsType[*axle.PanicError](err)
	if !ok {
		t.Fatalf("got %v, want a *PanicError", err)
	}
	return e.Value
}
