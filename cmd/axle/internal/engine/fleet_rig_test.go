package engine

import (
	"context"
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
	"github.com/axle/axle/sim"
)

const simTTL, simPeriod = 10 * time.Second, 4 * time.Second

// Every version of the file lists the common targets and four of its own, and discovers the rest.
var (
	simTargets                 = addresses(32)
	simCommon, simDiscoverable = simTargets[:10], simTargets[10:20]
)

func listedIn(version int) []string {
	own := 20 + version%3*4
	return slices.Concat(simCommon, simTargets[own:own+4])
}

func fileOf(version int) (*config.Config, error) {
	return config.Parse("test.yml", []byte(modules+checkOf(fmt.Sprint("module: tcp, every: ", simPeriod), listedIn(version)...)), probers.Table)
}

// A bug is planted in the hand-over, between a real Fleet and what it works with.
type bug struct {
	registry func(cluster.Registry) cluster.Registry
	owner    func(context.Context, cluster.Owner) cluster.Owner
}

// A simFleet is real engines and real Fleets in a simulated world, and what their targets see.
type simFleet struct {
	t       *testing.T
	world   *sim.World
	rand    *rand.Rand
	bug     bug
	store   *Store
	members map[string]*simMember

	mu      sync.Mutex
	last    map[string]time.Time
	pollers map[string][]string // of each target, since it was cleared
	excused time.Time           // until then, a gap may be longer than two periods
	breach  error               // the first
}

type simMember struct {
	engine    atomic.Pointer[Engine]
	ended     atomic.Bool
	version   atomic.Int64
	stalled   time.Time // until then
	terminate chan struct{}
	reloads   chan int
}

// simLoops are run by the world.
type simLoops struct{ loop *axle.Loop }

func (l simLoops) Loops() []*axle.Loop { return []*axle.Loop{l.loop} }
func (simLoops) Close() error          { return nil }

func (simLoops) Run(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

// A slowSource answers once, after a while.
type slowSource time.Duration

func (s slowSource) Watch(ctx context.Context, deliver func(discovery.Update)) {
	if sleep(ctx, time.Duration(s)) {
		deliver(listOf("", simDiscoverable...))
	}
}

// A witness is a runner that tells the target's side of each poll.
type witness struct {
	loop *axle.Loop
	note func()
}

func (w witness) Start(done func(probe.Result)) {
	w.note()
	w.loop.Defer(func() { done(probe.Result{}) })
}

func (witness) Close() {}

func (f *simFleet) upTo(d time.Duration) time.Duration { return time.Duration(f.rand.Int64N(int64(d))) }

// start starts a member's process, on a host that is new or has crashed.
func (f *simFleet) start(name string, version int) {
	m := &simMember{terminate: make(chan struct{}), reloads: make(chan int, 8)}
	m.version.Store(int64(version))
	f.members[name] = m
	logger := slog.New(slog.DiscardHandler)
	source := []discovery.Origin{{Source: slowSource(f.upTo(3 * simPeriod)), Name: "source", Key: "source"}}
	o := Options{
		Loops: simLoops{f.world.Host(name, axle.Options{Logger: logger})}, Logger: logger, InFlight: 100,
		Sources: func(*config.Check) []discovery.Origin { return source },
		newRunner: func(env *probe.Env, r probe.Request) runner {
			return witness{env.Loop, func() {
				if !m.ended.Load() {
					f.polled(r.Target, name)
				}
			}}
		},
	}
	f.world.Go(name, func(ctx context.Context, n *sim.Net) {
		var registry cluster.Registry = &storeClient{net: n, changes: make(chan cluster.Entry)}
		if f.bug.registry != nil {
			registry = f.bug.registry(registry)
		}
		fleet := cluster.NewFleet(cluster.FleetOptions{Member: name, TTL: simTTL, Registry: registry, Logger: logger})
		if o.Owner = fleet; f.bug.owner != nil {
			o.Owner = f.bug.owner(ctx, fleet)
		}
		if err := m.run(ctx, fleet, o); err != nil && ctx.Err() == nil {
			f.t.Errorf("%s: %v", name, err)
		}
	})
}

// run does what the command does, until a crash ends ctx or the member is terminated.
func (m *simMember) run(ctx context.Context, fleet *cluster.Fleet, o Options) error {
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
	fleet.Run(member, e.Counts)
	m.ended.Store(true)
	return e.Close(ctx)
}

// able reports whether the member is up, and knows the targets and its share.
func (m *simMember) able() bool {
	e := m.engine.Load()
	return e != nil && !m.ended.Load() && !time.Now().Before(m.stalled) && e.Table().Complete()
}

func (f *simFleet) polled(target, by string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.judge(target)
	f.last[target], f.pollers[target] = time.Now(), append(f.pollers[target], by)
}

func (f *simFleet) judge(target string) {
	last, wanted := f.last[target]
	if gap := time.Since(last); wanted && gap > 2*simPeriod && time.Now().After(f.excused) && f.breach == nil {
		f.breach = fmt.Errorf("at %s, %s has not been polled for %v", time.Now().Format("04:05.000"), target, gap)
	}
}

// pass runs the world. A target is owed its polls while any able member's file has it.
func (f *simFleet) pass(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		if err := f.world.Run(min(time.Until(end), time.Second)); err != nil {
			f.t.Fatal(err)
		}
		owed := f.owed()
		f.mu.Lock()
		for _, target := range simTargets {
			if _, known := f.last[target]; !owed[target] {
				delete(f.last, target)
			} else if f.judge(target); !known {
				f.last[target] = time.Now()
			}
		}
		f.mu.Unlock()
	}
}

func (f *simFleet) owed() map[string]bool {
	owed := map[string]bool{}
	for _, m := range f.members {
		if m.able() {
			for _, target := range slices.Concat(listedIn(int(m.version.Load())), simDiscoverable) {
				owed[target] = true
			}
		}
	}
	return owed
}

func (f *simFleet) excuseUntil(t time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.excused = t
}

// expectOneOwnerEach watches two periods.
func (f *simFleet) expectOneOwnerEach() {
	f.mu.Lock()
	clear(f.pollers)
	f.mu.Unlock()
	f.pass(2 * simPeriod)
	f.mu.Lock()
	defer f.mu.Unlock()
	owed := f.owed()
	if len(owed) != 24 && f.breach == nil {
		f.breach = fmt.Errorf("the members have %d targets between them", len(owed))
	}
	for _, target := range simTargets {
		if by := f.pollers[target]; owed[target] && (len(by) != 2 || by[0] != by[1]) && f.breach == nil {
			f.breach = fmt.Errorf("at %s, when all is calm, %s is polled by %v", time.Now().Format("04:05.000"), target, by)
		}
	}
}
