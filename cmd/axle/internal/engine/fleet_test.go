package engine

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/cmd/axle/internal/probe"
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
	e.at(at, func() { e.kill(name) })
	e.at(at+e.upTo(3*simTTL), func() { e.start(name, version, 3*simPeriod) })
}

// crashLoop kills a member again and again: soon after each start, or about when it has proven itself.
func (e *episode) crashLoop(at time.Duration, version int) {
	name, longestLife := e.victim(), []time.Duration{time.Second, 3 * simPeriod}[e.rand.IntN(2)]
	for end := at + simBound + e.upTo(simBound); at < end; at += e.upTo(longestLife) {
		e.deaths = append(e.deaths, at)
		e.at(at, func() { e.kill(name) })
		at += e.upTo(simTTL)
		e.at(at, func() { e.start(name, version, 100*time.Millisecond) })
	}
}

// cascade kills a second member about when it takes over from the first.
func (e *episode) cascade(at time.Duration, version int) {
	for _, death := range []time.Duration{at, at + simTTL/2 + e.upTo(simTTL/2)} {
		name := e.victim()
		e.deaths = append(e.deaths, death)
		e.at(death, func() { e.kill(name) })
		e.at(at+3*simTTL, func() { e.start(name, version, simPeriod) })
	}
}

// impair changes a member for longer than the bound. It reloads afterwards, since it has missed any roll-out.
func (e *episode) impair(at time.Duration, version int, change func(*simMember)) {
	name, until := e.victim(), at+simBound+e.upTo(simBound)
	e.at(at, func() {
		e.excuseUntil(time.Now().Add(until - at + simBound))
		e.locked(func() { change(e.members[name]) })
	})
	e.at(until, func() {
		m := e.members[name]
		e.locked(func() { m.hidden, m.unable = nil, nil })
		m.reloads <- version
	})
}

// someOf returns one target, half of them, or all.
func (e *episode) someOf(targets []string) []string {
	n := []int{1, len(targets) / 2, len(targets)}[e.rand.IntN(3)]
	from := e.rand.IntN(len(targets) - n + 1)
	return targets[from : from+n]
}

func (e *episode) listDiffers(at time.Duration, version int) {
	hidden := e.someOf(simDiscoverable)
	e.impair(at, version, func(m *simMember) { m.hidden = hidden })
}

func (e *episode) cannotProbe(at time.Duration, version int, result probe.Result) {
	unable := map[string]probe.Result{}
	for _, target := range e.someOf(simTargets) {
		unable[target] = result
	}
	e.impair(at, version, func(m *simMember) { m.unable = unable })
}

func (e *episode) stall(at time.Duration) {
	name, d := e.victim(), e.upTo(3*simTTL)
	e.deaths = append(e.deaths, at)
	e.at(at, func() { e.members[name].stalled = time.Now().Add(d); e.world.Stall(name, d) })
	e.at(at+d, func() {})
}

// restart is SIGTERM, and a new process after the old one has gone.
func (e *episode) restart(name string, at, pause time.Duration, version int) (done time.Duration) {
	done = at + 4500*time.Millisecond + pause
	e.handOvers = append(e.handOvers, at)
	e.at(at, func() { close(e.members[name].terminate) })
	e.at(done, func() { e.kill(name); e.start(name, version, 3*simPeriod) })
	return done
}

func (e *episode) cut(at time.Duration) {
	name, until := simNames[e.rand.IntN(len(simNames))], at+e.upTo(3*simTTL)
	ends := []string{name, "etcd"}
	if e.rand.IntN(2) == 0 {
		slices.Reverse(ends)
	}
	e.cutUntil = max(e.cutUntil, until)
	e.at(at, func() { e.cutOff[name]++; e.world.Block(ends[0], ends[1]) })
	e.at(until, func() { e.cutOff[name]--; e.world.Heal(name, "etcd") })
}

func (e *episode) loseEtcd(at time.Duration) {
	until, empty := at+e.upTo(3*simTTL), e.rand.IntN(2) == 0
	e.cutUntil = max(e.cutUntil, until)
	e.at(at, func() { e.cutOff["etcd"]++; e.world.Crash("etcd") })
	e.at(until, func() {
		e.cutOff["etcd"]--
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
		at += e.upTo(2 * simPeriod)
		if e.rand.IntN(2) == 0 {
			at = e.restart(name, at, e.upTo(simPeriod), version)
			continue
		}
		e.handOvers = append(e.handOvers, at)
		e.at(at, func() { e.members[name].reloads <- version })
	}
}

const (
	crashFault = iota
	stallFault
	restartFault
	cutFault
	secondCutFault
	etcdFault
	crashLoopFault
	secondCrashLoopFault
	listFault
	secretFault
	shortageFault
	cascadeFault
	faultCount
)

// plan chooses the faults, and returns the version of the file that all end with.
func (e *episode) plan(version int, noSecret probe.Result) int {
	rolling := e.rand.IntN(3) == 0
	if rolling {
		version++
	}
	for i, fault := range e.rand.Perm(faultCount)[:e.rand.IntN(3)+1] {
		if e.bug.shownBy != 0 && i == 0 {
			fault = e.bug.shownBy
		} else if e.bug.shownBy != 0 {
			break
		}
		switch at := e.upTo(simTTL); fault {
		case crashFault:
			e.crash(at, version)
		case stallFault:
			name := e.free[0]
			e.stall(at)
			e.at(4*simTTL, func() { e.members[name].reloads <- version })
		case restartFault:
			e.restart(e.victim(), at, e.upTo(2*simTTL), version)
		case cutFault, secondCutFault:
			e.cut(at)
		case etcdFault:
			e.loseEtcd(at)
		case crashLoopFault, secondCrashLoopFault:
			e.crashLoop(at, version)
		case listFault:
			e.listDiffers(at, version)
		case secretFault:
			e.cannotProbe(at, version, noSecret)
		case shortageFault:
			e.cannotProbe(at, version, busy)
		case cascadeFault:
			e.cascade(at, version)
		}
	}
	if rolling {
		e.rollOut(e.upTo(simTTL), version)
	}
	return version
}

// play excuses gaps of more than two periods until a TTL and a period after a death,
// or after the survivors can all reach etcd again. Nothing excuses one beyond simBound.
func (e *episode) play(version int) {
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
	e.pass(simBound + simPeriod)
	e.expectOneOwnerEach(version)
}

// simulateFleet returns the first breach of a fleet's promises.
func simulateFleet(t *testing.T, w *sim.World, planted bug, noSecret probe.Result) error {
	f := newSimFleet(t, w, planted, func(*simMember) []string { return slices.Clone(simDiscoverable) })
	if f.rand.IntN(2) == 0 {
		f.discoverable = func(*simMember) []string {
			first := time.Now().UnixNano() / int64(simRefresh) % int64(len(simPassing))
			return slices.Concat(simDiscoverable, slices.Repeat(simPassing, 2)[first:first+3])
		}
	}
	f.excuseUntil(time.Now().Add(5 * simPeriod))
	for _, name := range simNames {
		f.start(name, 0, 3*simPeriod)
	}
	f.pass(5*simPeriod + f.upTo(simPeriod))
	for version, i := 0, 0; i < 2 && f.breach == nil; i++ {
		e := &episode{simFleet: f, free: slices.Clone(simNames)}
		f.rand.Shuffle(len(e.free), func(i, j int) { e.free[i], e.free[j] = e.free[j], e.free[i] })
		version = e.plan(version, noSecret)
		e.play(version)
	}
	return f.breach
}

// AXLE_FLEET_SEEDS asks for more seeds.
func TestFleetKeepsItsBoundsInTheSimulator(t *testing.T) {
	runs, err := strconv.Atoi(os.Getenv("AXLE_FLEET_SEEDS"))
	if err != nil {
		runs = 15
		if os.Getenv("AXLE_FULL") == "1" {
			runs = 200
		}
	}
	noSecret := withoutSecret(t)
	sim.Test(t, sim.Options{Seed: 1, Runs: runs}, func(t *testing.T, w *sim.World) {
		if err := simulateFleet(t, w, bug{}, noSecret); err != nil {
			t.Fatal(err)
		}
	})
}

func TestFleetWhoseListKeepsChangingPollsLittleTwice(t *testing.T) {
	const size, changing = 1000, 10
	pool := addresses(5000)[len(simTargets):]
	var began time.Time
	refreshes := func() int { return int(time.Since(began) / simRefresh) }
	requests := 0
	for name, source := range map[string]func(*simMember) []string{
		"the oldest are replaced": func(*simMember) []string { return slices.Clone(pool[changing*refreshes():][:size]) },
		"each answer has some of its own": func(*simMember) []string {
			requests++
			return slices.Concat(pool[:size-changing], pool[size+changing*requests:][:changing])
		},
	} {
		const periods = 10
		polls := map[int]int{}
		for _, members := range []int{1, 3} {
			sim.Test(t, sim.Options{Seed: 1}, func(t *testing.T, w *sim.World) {
				began, requests = time.Now(), 0
				f := newSimFleet(t, w, bug{}, source)
				f.excuseUntil(time.Now().Add(time.Hour))
				for _, member := range simNames[:members] {
					f.start(member, 0, simRefresh)
				}
				f.pass(4 * simPeriod)
				f.locked(func() { clear(f.pollers) })
				f.pass(periods * simPeriod)
				f.locked(func() { polls[members] = len(slices.Concat(slices.Collect(maps.Values(f.pollers))...)) })
			})
		}
		report := fmt.Sprintf("%s: one process polls %d times, and a fleet %d times", name, polls[1], polls[3])
		t.Log(report)
		if polls[1] < periods*size*9/10 || polls[3] < polls[1]*9/10 || polls[3] > polls[1]*12/10 {
			t.Error(report)
		}
	}
}

// A lingering registry only hangs up, and leaves its last claims to end with the lease.
type lingering struct{ cluster.Registry }

func (l lingering) Put(ctx context.Context, key string, value []byte) error {
	if bytes.Contains(value, []byte(`"checks":[]`)) {
		return nil
	}
	return l.Registry.Put(ctx, key, value)
}

func (l lingering) Leave(context.Context) error {
	l.Registry.(*storeClient).disconnect()
	return nil
}

// A careless owner changes what it is told of each check.
type careless struct {
	cluster.Owner
	change func(*cluster.Check)
}

func (o careless) Share(c *cluster.Check) cluster.Share {
	o.change(c)
	return o.Owner.Share(c)
}

func carelessBug(shownBy int, change func(*cluster.Check)) bug {
	return bug{shownBy: shownBy, owner: func(o cluster.Owner) cluster.Owner { return careless{o, change} }}
}

func TestSimulatorCatchesBugsPlantedInTheHandOver(t *testing.T) {
	noSecret := withoutSecret(t)
	for name, planted := range map[string]bug{
		"a member that stops keeps its claims": {shownBy: restartFault, registry: func(r cluster.Registry) cluster.Registry { return lingering{r} }},
		"a member claims without proof":        carelessBug(crashLoopFault, func(c *cluster.Check) { c.Steady = true }),
		"a member hides that it cannot probe":  carelessBug(secretFault, func(c *cluster.Check) { c.Unable = nil }),
		"lists are not compared":               carelessBug(listFault, func(c *cluster.Check) { c.SetTargets(func(func(string, string) bool) {}, true) }),
	} {
		var caught error
		seed := uint64(0)
		for caught == nil && seed < 100 {
			seed++
			sim.Test(t, sim.Options{Seed: seed}, func(t *testing.T, w *sim.World) { caught = simulateFleet(t, w, planted, noSecret) })
		}
		t.Logf("%s: seed %d: %v", name, seed, caught)
		if caught == nil {
			t.Errorf("100 seeds did not catch that %s", name)
		}
	}
}
