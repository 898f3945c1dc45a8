package engine

import (
	"context"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/sim"
)

var simNames = []string{"a", "b", "c", "d"}

// An episode is a few faults that may overlap, and the calm after them.
type episode struct {
	*simFleet
	steps []step
	free  []string // members that no fault has yet

	// A hand-over needs etcd, so one during a cut counts as a death.
	deaths, handOvers []time.Duration
	cutUntil          time.Duration // when everyone can reach etcd again
}

type step struct {
	at time.Duration
	do func()
}

func (e *episode) at(d time.Duration, do func()) { e.steps = append(e.steps, step{d, do}) }

func (e *episode) victim() string {
	name := e.free[0]
	e.free = e.free[1:]
	return name
}

func (e *episode) crash(at time.Duration, version int) {
	name := e.victim()
	e.deaths = append(e.deaths, at)
	e.at(at, func() { e.members[name].ended.Store(true); e.world.Crash(name) })
	e.at(at+e.upTo(3*simTTL), func() { e.start(name, version) })
}

func (e *episode) stall(at time.Duration) {
	name, d := e.victim(), e.upTo(3*simTTL)
	e.deaths = append(e.deaths, at)
	e.at(at, func() { e.members[name].stalled = time.Now().Add(d); e.world.Stall(name, d) })
	e.at(at+d, func() {})
}

// restart is SIGTERM, and a new process after the old one has gone.
func (e *episode) restart(name string, at, pause time.Duration, version int) (done time.Duration) {
	done = at + 3500*time.Millisecond + pause
	e.handOvers = append(e.handOvers, at)
	e.at(at, func() { close(e.members[name].terminate) })
	e.at(done, func() { e.world.Crash(name); e.start(name, version) })
	return done
}

func (e *episode) cut(at time.Duration) {
	name, until := simNames[e.rand.IntN(len(simNames))], at+e.upTo(3*simTTL)
	ends := []string{name, "etcd"}
	if e.rand.IntN(2) == 0 {
		slices.Reverse(ends)
	}
	e.cutUntil = max(e.cutUntil, until)
	e.at(at, func() { e.world.Block(ends[0], ends[1]) })
	e.at(until, func() { e.world.Heal(name, "etcd") })
}

func (e *episode) loseEtcd(at time.Duration) {
	until, empty := at+e.upTo(3*simTTL), e.rand.IntN(2) == 0
	e.cutUntil = max(e.cutUntil, until)
	e.at(at, func() { e.world.Crash("etcd") })
	e.at(until, func() {
		if empty {
			e.store = newStore()
		}
		e.world.Go("etcd", e.store.serve)
	})
}

// rollOut gives the file to each member that no other fault has, by a reload or a restart.
func (e *episode) rollOut(at time.Duration, version int) {
	for len(e.free) > 0 {
		name := e.victim()
		if at += e.upTo(2 * simPeriod); e.rand.IntN(2) == 0 {
			at = e.restart(name, at, e.upTo(simPeriod), version)
			continue
		}
		e.handOvers = append(e.handOvers, at)
		e.at(at, func() { e.members[name].reloads <- version })
	}
}

// plan chooses the faults, and returns the version of the file that all end with.
func (e *episode) plan(version int) int {
	rolling := e.rand.IntN(3) == 0
	if rolling {
		version++
	}
	for _, fault := range e.rand.Perm(6)[:e.rand.IntN(3)+1] {
		switch at := e.upTo(simTTL); fault {
		case 0:
			e.crash(at, version)
		case 1:
			name := e.free[0]
			e.stall(at)
			e.at(4*simTTL, func() { e.members[name].reloads <- version })
		case 2:
			e.restart(e.victim(), at, e.upTo(2*simTTL), version)
		case 3, 4:
			e.cut(at)
		case 5:
			e.loseEtcd(at)
		}
	}
	if rolling {
		e.rollOut(e.upTo(simTTL), version)
	}
	return version
}

// play holds every gap to two periods. Only after a death may one last longer: until a
// TTL and a period after that death, or after the survivors can all reach etcd again.
func (e *episode) play() {
	began := time.Now()
	for _, at := range e.handOvers {
		if e.cutUntil > 0 && at < e.cutUntil+simTTL/2 { // the time to connect again
			e.deaths = append(e.deaths, at)
		}
	}
	for _, at := range e.deaths {
		e.at(at, func() { e.excuseUntil(began.Add(max(at, e.cutUntil) + simTTL + simPeriod)) })
	}
	slices.SortStableFunc(e.steps, func(a, b step) int { return int(a.at - b.at) })
	for _, s := range e.steps {
		e.pass(s.at - time.Since(began))
		s.do()
	}
	e.pass(simTTL + 2*simPeriod)
	e.expectOneOwnerEach()
}

// simulateFleet returns the first breach of a fleet's promises.
func simulateFleet(t *testing.T, w *sim.World, planted bug) error {
	w.SetFaults(sim.Faults{Latency: time.Millisecond, Jitter: 20 * time.Millisecond})
	f := &simFleet{
		t: t, world: w, rand: w.Host("test", axle.Options{}).Rand(), bug: planted, store: newStore(),
		members: map[string]*simMember{}, last: map[string]time.Time{}, pollers: map[string][]string{},
	}
	w.Go("etcd", f.store.serve)
	for _, name := range simNames {
		f.start(name, 0)
	}
	f.pass(4*simPeriod + f.upTo(simPeriod))
	for version, i := 0, 0; i < 3 && f.breach == nil; i++ {
		e := &episode{simFleet: f, free: slices.Clone(simNames)}
		f.rand.Shuffle(len(e.free), func(i, j int) { e.free[i], e.free[j] = e.free[j], e.free[i] })
		version = e.plan(version)
		e.play()
	}
	return f.breach
}

// AXLE_FLEET_SEEDS asks for more seeds.
func TestFleetKeepsItsBoundsInTheSimulator(t *testing.T) {
	runs, err := strconv.Atoi(os.Getenv("AXLE_FLEET_SEEDS"))
	if err != nil {
		runs = 25
	}
	sim.Test(t, sim.Options{Seed: 1, Runs: runs}, func(t *testing.T, w *sim.World) {
		if err := simulateFleet(t, w, bug{}); err != nil {
			t.Fatal(err)
		}
	})
}

// A lingering registry only hangs up, and leaves its lease to end by itself.
type lingering struct{ cluster.Registry }

func (l lingering) Leave(context.Context) error {
	l.Registry.(*storeClient).disconnect()
	return nil
}

// A hasty owner announces a check as soon as it is asked about it.
type hasty struct{ cluster.Owner }

func (hasty) Announce([]string) time.Duration { return 0 }

func (h hasty) Share(check string) cluster.Share {
	h.Owner.Announce([]string{check})
	return h.Owner.Share(check)
}

// A forgetful owner drops the changes that come within a period of another.
type forgetful struct {
	cluster.Owner
	changed chan struct{}
}

func (f forgetful) Changed() <-chan struct{} { return f.changed }

func newForgetful(ctx context.Context, o cluster.Owner) cluster.Owner {
	f := forgetful{o, make(chan struct{}, 100)}
	go func() {
		began, last := time.Now(), time.Time{}
		for {
			select {
			case <-o.Changed():
				if time.Since(began) < 4*simPeriod || time.Since(last) > simPeriod {
					f.changed <- struct{}{}
				}
				last = time.Now()
			case <-ctx.Done():
				return
			}
		}
	}()
	return f
}

func TestSimulatorCatchesBugsPlantedInTheHandOver(t *testing.T) {
	for name, planted := range map[string]bug{
		"a member that stops keeps its lease":     {registry: func(r cluster.Registry) cluster.Registry { return lingering{r} }},
		"a member announces before it is polling": {owner: func(_ context.Context, o cluster.Owner) cluster.Owner { return hasty{o} }},
		"a change that follows another is lost":   {owner: newForgetful},
	} {
		var caught error
		for seed := uint64(1); seed <= 100 && caught == nil; seed++ {
			sim.Test(t, sim.Options{Seed: seed}, func(t *testing.T, w *sim.World) { caught = simulateFleet(t, w, planted) })
		}
		if t.Logf("%s: %v", name, caught); caught == nil {
			t.Errorf("100 seeds did not catch that %s", name)
		}
	}
}
