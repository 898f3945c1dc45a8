package engine

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

const modules = `
modules:
  tcp: {prober: tcp}
  switch: {prober: snmp}
  patient: {prober: tcp, timeout: 30s}
  web: {prober: http}
checks:
`

// A rig is an engine on virtual time, whose probes follow scripts.
type rig struct {
	*Engine
	t     *testing.T
	began time.Time

	mu           sync.Mutex
	scripts      map[string]string // by address; see scripted.Start
	starts       map[string][]time.Duration
	open         map[string]int // runners
	flying, peak int
	changes      []string
}

// loopCount stands for loops that inBubble will make.
type loopCount struct {
	*axle.Group
	n int
}

func inBubble(t *testing.T, o Options, checks string, scripts map[string]string, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, began: time.Now(), scripts: scripts, starts: map[string][]time.Duration{}, open: map[string]int{}}
		o.Logger = slog.New(slog.DiscardHandler)
		count, _ := o.Loops.(loopCount)
		loops, err := NewLoops(max(count.n, 1), axle.Portable, o.Logger)
		o.Loops = loops
		if err != nil {
			t.Fatal(err)
		}
		o.newRunner = func(env *probe.Env, request probe.Request) runner {
			r.locked(func() { r.open[request.Target]++ })
			return &scripted{rig: r, loop: env.Loop, request: request}
		}
		if o.OnChange == nil {
			o.OnChange = func(c health.Change) {
				r.locked(func() { r.changes = append(r.changes, fmt.Sprintf("%s %v>%v", c.Target, c.From, c.To)) })
			}
		}
		c, err := config.Parse("test.yml", []byte(modules+checks), probers.Table)
		if err != nil {
			t.Fatal(err)
		}
		r.Engine, err = Start(c, o)
		if err != nil {
			t.Fatal(err)
		}
		defer func() {
			if err := r.Close(context.Background()); err != nil {
				t.Error(err)
			}
		}()
		test(r)
	})
}

func (r *rig) locked(fn func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fn()
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) reload(checks string) error {
	return r.Reload(func() (*config.Config, error) { return config.Parse("test.yml", []byte(modules+checks), probers.Table) })
}

func (r *rig) state(check, name string) health.State {
	r.t.Helper()
	entry := r.Table().Find(check, name)
	if entry == nil {
		r.t.Fatalf("check %s has no target %s", check, name)
	}
	return entry.State()
}

func (r *rig) startsOf(address string) (starts []time.Duration) {
	r.locked(func() { starts = slices.Clone(r.starts[address]) })
	return starts
}

func (r *rig) runners(address string) (n int) {
	r.locked(func() { n = r.open[address] })
	return n
}

func (r *rig) isReady() bool {
	select {
	case <-r.Ready():
		return true
	default:
		return false
	}
}

type scripted struct {
	rig     *rig
	loop    *axle.Loop
	request probe.Request
	timer   axle.Timer
	done    func(probe.Result)
}

// Start plays the next letter of the target's script, and the last for ever:
// p passes, f fails, l is a local shortage, h hangs until the deadline, s is
// stuck for good, and x panics. Without a script it passes.
func (s *scripted) Start(done func(probe.Result)) {
	r, address, letter := s.rig, s.request.Target, byte('p')
	r.locked(func() {
		if script := r.scripts[address]; script != "" {
			letter = script[min(len(r.starts[address]), len(script)-1)]
		}
		r.starts[address] = append(r.starts[address], time.Since(r.began))
		r.flying++
		r.peak = max(r.peak, r.flying)
	})
	s.done = done
	result := probe.Result{Reason: map[byte]probe.Reason{'f': probe.Refused, 'l': probe.Local, 'h': probe.Timeout}[letter]}
	if letter == 'h' {
		result.Duration = s.request.Timeout
	}
	if letter == 'x' {
		s.loop.Defer(func() { panic("a bug in a prober") })
	} else if letter != 's' {
		s.timer = s.loop.After(result.Duration, func() { s.end(result)() })
	}
}

func (s *scripted) end(result probe.Result) (tell func()) {
	done := s.done
	s.done = nil
	s.rig.locked(func() { s.rig.flying-- })
	return func() { done(result) }
}

func (s *scripted) Close() {
	s.rig.locked(func() { s.rig.open[s.request.Target]-- })
	s.timer.Cancel()
	if s.done != nil {
		s.loop.Defer(s.end(probe.Result{Reason: probe.Canceled}))
	}
}

func addresses(n int) []string {
	list := make([]string, n)
	for i := range list {
		list[i] = fmt.Sprintf("127.%d.%d.%d:1", 1+i>>16, i>>8&255, i&255)
	}
	return list
}

func checkOf(settings string, targets ...string) string {
	return fmt.Sprintf("  - {%s, targets: ['%s']}\n", settings, strings.Join(targets, "', '"))
}

func scriptAll(targets []string, script string) map[string]string {
	scripts := map[string]string{}
	for _, address := range targets {
		scripts[address] = script
	}
	return scripts
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// onGrid allows for the loop's tick.
func onGrid(t *testing.T, starts []time.Duration, period time.Duration) {
	t.Helper()
	for i, at := range starts {
		if (at - starts[0] - time.Duration(i)*period).Abs() > 2*time.Millisecond {
			t.Fatalf("runs at %v are not %v apart", starts, period)
		}
	}
}
