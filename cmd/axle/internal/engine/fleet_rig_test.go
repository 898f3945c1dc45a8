package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/discovery"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/sim"
)

const (
	simTTL, simPeriod, simRefresh = 10 * time.Second, 4 * time.Second, 2 * time.Second

	// simBound is the promise: no target goes unpolled for longer, while a member that lists it can probe it and reaches etcd.
	simBound = simTTL + 2*simPeriod + 3*simRefresh
)

// Every version of the file lists the common targets and four of its own, and discovers the rest.
// The source always has the discoverable targets, and the passing ones come and go.
var (
	simTargets                             = addresses(40)
	simCommon, simDiscoverable, simPassing = simTargets[:10], simTargets[10:20], simTargets[32:]
)

func listedIn(version int) []string {
	own := 20 + version%3*4
	return slices.Concat(simCommon, simTargets[own:own+4])
}

// fileOf changes the list with each version, and a setting too with every other.
func (f *simFleet) fileOf(version int) (*config.Config, error) {
	settings := fmt.Sprintf("module: tcp, %s, hostname: v%d.test", f.timing, version/2)
	return config.Parse("test.yml", []byte(modules+checkOf(settings, listedIn(version)...)), probers.Table)
}

// withoutSecret returns the result of a real probe whose secret is missing.
func withoutSecret(t *testing.T) probe.Result {
	c, err := config.Parse("test.yml", []byte("modules: {m: {prober: http, http: {bearer_token_file: missing}}}"), probers.Table)
	if err != nil {
		t.Fatal(err)
	}
	e, err := Start(c, Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	outcome, err := e.Ask(t.Context(), Request{Module: c.Modules["m"], Target: testserver.ClosedAddr(t), Timeout: time.Minute})
	if err := errors.Join(err, e.Close(t.Context())); err != nil || !outcome.LackedSecret() {
		t.Fatalf("the probe gave %+v, %v", outcome, err)
	}
	return outcome.Result
}

// A bug is planted in the hand-over, between a real Fleet and what it works with.
type bug struct {
	shownBy  int // the one fault to plan, to save time
	registry func(cluster.Registry) cluster.Registry
	owner    func(cluster.Owner) cluster.Owner
}

// A simFleet is real engines and real Fleets in a simulated world, and what their targets see.
type simFleet struct {
	t       *testing.T
	world   *sim.World
	rand    *rand.Rand
	bug     bug
	store   *Store
	members map[string]*simMember

	timing       string                    // of the check
	discoverable func(*simMember) []string // what the source answers

	mu      sync.Mutex
	last    map[string]time.Time // when each target was last polled
	pollers map[string][]string  // of each target, since it was cleared
	excused time.Time            // until then, a gap may be longer than two periods
	cutOff  map[string]int       // the faults that keep a member from etcd, or with "etcd" all
	breach  error                // the first
}

type simMember struct {
	engine    atomic.Pointer[Engine]
	ended     atomic.Bool
	version   atomic.Int64
	stalled   time.Time // until then
	terminate chan struct{}
	reloads   chan int

	// These are guarded by the fleet's mu.
	hidden     []string                // targets that its source leaves out
	discovered []string                // by its last refresh
	unable     map[string]probe.Result // what becomes of its probes of these targets
	owedSince  map[string]time.Time    // for each target, since when it has listed it, could probe it and has reached etcd
}

// simLoops are run by the world.
type simLoops struct{ loop *axle.Loop }

func (l simLoops) Loops() []*axle.Loop { return []*axle.Loop{l.loop} }
func (simLoops) Close() error          { return nil }

func (simLoops) Run(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

// A simSource answers after a while, and then at each refresh.
type simSource struct {
	first time.Duration
	read  func() []string
}

func (s simSource) Watch(ctx context.Context, deliver func(discovery.Update)) {
	for wait := s.first; sleep(ctx, wait); wait = simRefresh {
		deliver(listOf("", s.read()...))
	}
}

func (f *simFleet) discover(m *simMember) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	m.discovered = slices.DeleteFunc(f.discoverable(m), func(target string) bool { return slices.Contains(m.hidden, target) })
	return m.discovered
}

// A witness is a runner that tells the target's side of each poll.
type witness struct {
	loop *axle.Loop
	poll func() probe.Result
}

func (w witness) Start(done func(probe.Result)) {
	result := w.poll()
	w.loop.Defer(func() { done(result) })
}

func (witness) Close() {}

func newSimFleet(t *testing.T, w *sim.World, planted bug, discoverable func(*simMember) []string) *simFleet {
	w.SetFaults(sim.Faults{Latency: time.Millisecond, Jitter: 20 * time.Millisecond})
	f := &simFleet{
		t: t, world: w, rand: w.Host("test", axle.Options{}).Rand(), bug: planted, store: newStore(), discoverable: discoverable,
		timing:  fmt.Sprint("every: ", simPeriod),
		members: map[string]*simMember{}, last: map[string]time.Time{}, pollers: map[string][]string{}, cutOff: map[string]int{},
	}
	w.Go("etcd", f.store.serve)
	return f
}

func (f *simFleet) locked(fn func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	fn()
}

func (f *simFleet) kill(name string) {
	f.members[name].ended.Store(true)
	f.world.Crash(name)
}

func (f *simFleet) upTo(d time.Duration) time.Duration { return time.Duration(f.rand.Int64N(int64(d))) }

// start starts a member's process, on a host that is new or has crashed.
func (f *simFleet) start(name string, version int, sourceDelay time.Duration) {
	m := &simMember{terminate: make(chan struct{}), reloads: make(chan int, 8), owedSince: map[string]time.Time{}}
	m.version.Store(int64(version))
	f.members[name] = m
	logger := slog.New(slog.DiscardHandler)
	read := func() []string { return f.discover(m) }
	source := []discovery.Origin{{Source: simSource{f.upTo(sourceDelay), read}, Name: "source", Key: "source", Refresh: simRefresh}}
	o := Options{
		Loops: simLoops{f.world.Host(name, axle.Options{Logger: logger})}, Logger: logger, InFlight: 1000,
		Sources: func(*config.Check) []discovery.Origin { return source },
		newRunner: func(env *probe.Env, r probe.Request) runner {
			return witness{env.Loop, func() probe.Result { return f.poll(r.Target, name, m) }}
		},
	}
	f.world.Go(name, func(ctx context.Context, n *sim.Net) {
		var registry cluster.Registry = &storeClient{net: n, changes: make(chan cluster.Entry)}
		if f.bug.registry != nil {
			registry = f.bug.registry(registry)
		}
		fleet := cluster.NewFleet(cluster.FleetOptions{Member: name, TTL: simTTL, Registry: registry, Logger: logger})
		o.Owner = fleet
		if f.bug.owner != nil {
			o.Owner = f.bug.owner(fleet)
		}
		if err := m.run(ctx, fleet, o, f.fileOf); err != nil && ctx.Err() == nil {
			f.t.Errorf("%s: %v", name, err)
		}
	})
}

// run does what the command does, until a crash ends ctx or the member is terminated.
func (m *simMember) run(ctx context.Context, fleet *cluster.Fleet, o Options, fileOf func(int) (*config.Config, error)) error {
	defer m.ended.Store(true)
	c, err := fileOf(int(m.version.Load()))
	if err != nil {
		return err
	}
	e, err := Start(c, o)
	if err != nil {
		return err
	}
	m.engine.Store(e)
	member, leave := context.WithCancel(ctx)
	defer leave()
	go func() {
		defer leave()
		for {
			select {
			case version := <-m.reloads:
				if e.Reload(func() (*config.Config, error) { return fileOf(version) }) == nil {
					m.version.Store(int64(version))
				}
			case <-m.terminate:
				return
			case <-ctx.Done():
				return
			}
		}
	}()
	fleet.Run(member, e.Census)
	m.ended.Store(true)
	return e.Close(ctx)
}

// able reports whether the member is up, and knows the targets and its share.
func (m *simMember) able() bool {
	e := m.engine.Load()
	return e != nil && !m.ended.Load() && !time.Now().Before(m.stalled) && e.Table().Complete()
}

func (f *simFleet) poll(target, name string, m *simMember) probe.Result {
	f.mu.Lock()
	defer f.mu.Unlock()
	result, unable := m.unable[target]
	if !unable && !m.ended.Load() {
		f.judge(target)
		f.last[target], f.pollers[target] = time.Now(), append(f.pollers[target], name)
	}
	return result
}

// judge holds every target to simBound. While nothing excuses it, one that all members list is held to two periods.
func (f *simFleet) judge(target string) {
	now, last := time.Now(), f.last[target]
	if f.breach != nil || now.Sub(last) <= 2*simPeriod {
		return
	}
	strict := now.After(f.excused) && slices.Contains(simTargets[:20], target)
	for _, name := range simNames {
		m := f.members[name]
		if m == nil || m.ended.Load() || m.owedSince[target].IsZero() {
			continue
		}
		if gap := min(now.Sub(last), now.Sub(m.owedSince[target])); gap > simBound || strict && gap > 2*simPeriod {
			f.breach = fmt.Errorf("at %s, %s has not been polled for %v, although %s could have", now.Format("04:05.000"), target, gap, name)
		}
	}
}

// pass runs the world, and looks at the members at least once a second.
func (f *simFleet) pass(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		if err := f.world.Run(min(time.Until(end), time.Second)); err != nil {
			f.t.Fatal(err)
		}
		f.locked(func() {
			for name, m := range f.members {
				m.noteOwed(m.able() && f.cutOff[name]+f.cutOff["etcd"] == 0)
			}
			for _, target := range simTargets {
				f.judge(target)
			}
		})
	}
}

func (m *simMember) noteOwed(counts bool) {
	listed := slices.Concat(listedIn(int(m.version.Load())), m.discovered)
	for _, target := range simTargets {
		if _, unable := m.unable[target]; !counts || unable || !slices.Contains(listed, target) {
			delete(m.owedSince, target)
		} else if m.owedSince[target].IsZero() {
			m.owedSince[target] = time.Now()
		}
	}
}

func (f *simFleet) excuseUntil(t time.Time) {
	f.locked(func() {
		if t.After(f.excused) {
			f.excused = t
		}
	})
}

// expectOneOwnerEach watches two periods.
func (f *simFleet) expectOneOwnerEach(version int) {
	f.locked(func() { clear(f.pollers) })
	f.pass(2 * simPeriod)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, target := range slices.Concat(listedIn(version), simDiscoverable) {
		if by := f.pollers[target]; (len(by) != 2 || by[0] != by[1]) && f.breach == nil {
			f.breach = fmt.Errorf("at %s, when all is calm, %s is polled by %v", time.Now().Format("04:05.000"), target, by)
		}
	}
}
