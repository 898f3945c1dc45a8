package sched_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/sched"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

const sec = time.Second

var errBroken = errors.New("broken")

func ack(r sched.Run) { r.Done(nil) }
func hang(sched.Run)  {}

// A fixture is a scheduler on a running loop, in a synctest bubble.
type fixture struct {
	*testing.T
	*sched.Scheduler
	loop    *axle.Loop
	start   time.Time
	logs    list[string]
	evicted list[sched.Info]
}

func bubble(t *testing.T, o sched.Options, test func(*fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, start: time.Now()}
		f.loop = newLoop(t, axle.Options{PostLimit: 4, Logger: slog.New(slog.NewTextHandler(f, nil))})
		o.Loop = f.loop
		if o.OnEvict == nil {
			o.OnEvict = f.evicted.add
		}
		f.Scheduler = newScheduler(t, o)
		runInBackground(t, f.loop)
		test(f)
	})
}

// Write collects the loop's log.
func (f *fixture) Write(line []byte) (int, error) {
	f.logs.add(string(line))
	return len(line), nil
}

func (f *fixture) logged(text string) int {
	return strings.Count(strings.Join(f.logs.all(), ""), text)
}

func newLoop(t *testing.T, o axle.Options) *axle.Loop {
	t.Helper()
	o.Backend = axle.Portable
	l, err := axle.New(o)
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	return l
}

func runInBackground(t *testing.T, l *axle.Loop) {
	ended := make(chan error)
	go func() { ended <- l.Run(context.Background()) }()
	t.Cleanup(func() {
		l.Stop()
		check(t, <-ended)
	})
}

func newScheduler(t *testing.T, o sched.Options) *sched.Scheduler {
	t.Helper()
	s, err := sched.New(o)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// until lets everything happen that is due by this time since the start.
func (f *fixture) until(at time.Duration) {
	time.Sleep(at - f.now())
	synctest.Wait()
}

func (f *fixture) now() time.Duration { return time.Since(f.start) }

func (f *fixture) add(t sched.Task) sched.ID {
	f.Helper()
	id, err := f.Add(t)
	check(f, err)
	return id
}

func (f *fixture) info(id sched.ID) sched.Info {
	f.Helper()
	info, ok := f.Info(id)
	if !ok {
		f.Fatalf("at %v task %d is gone", f.now(), id)
	}
	return info
}

// A probe is a task's function that notes when its runs start.
type probe struct {
	f      *fixture
	starts list[time.Duration]
	runs   list[sched.Run]
	script []step // for the first runs; the rest succeed at once
}

// A step says how long a run takes, and how it ends.
type step struct {
	takes time.Duration
	err   error
}

const forever = time.Duration(1<<63 - 1)

func (f *fixture) probe(script ...step) *probe { return &probe{f: f, script: script} }

func (p *probe) run(r sched.Run) {
	var s step
	if n := len(p.starts.all()); n < len(p.script) {
		s = p.script[n]
	}
	p.starts.add(p.f.now())
	p.runs.add(r)
	switch s.takes {
	case 0:
		r.Done(s.err)
	case forever:
	default:
		time.AfterFunc(s.takes, func() { r.Done(s.err) })
	}
}

// startedAt checks the start of every run so far, in seconds.
func (p *probe) startedAt(want ...int) {
	p.f.Helper()
	var starts []time.Duration
	for _, n := range want {
		starts = append(starts, seconds(n))
	}
	equalSlices(p.f, "starts", p.starts.all(), starts)
}

func seconds(n int) time.Duration { return time.Duration(n) * sec }

// A list may be added to from any goroutine.
type list[T any] struct {
	mu    sync.Mutex
	items []T
}

func (l *list[T]) add(v T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, v)
}

func (l *list[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.items)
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

func equalSlices[T comparable](t testing.TB, what string, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func matches(t testing.TB, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
