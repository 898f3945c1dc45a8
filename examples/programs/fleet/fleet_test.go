// Package fleet runs three axle pollers on three etcd servers, all as programs.
package fleet

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/examples/programs"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

const (
	period, refresh, ttl = time.Second, 500 * time.Millisecond, 6 * time.Second

	// The bound for targets that are listed in the file has no refreshes in it.
	listedBound     = ttl + 2*period
	discoveredBound = listedBound + 3*refresh

	warmUp, chaos = 4 * time.Second, 24 * time.Second

	listedTargets, dyingTargets, discoveredTargets = 9, 4, 12
	firstListed, firstDying, firstDiscovered       = 9000, 9100, 9200

	repository = "../../.."
)

var pollers, servers = []string{"a", "b", "c"}, []string{"e1", "e2", "e3"}

// binaries are the programs of a run.
type binaries struct{ poller, etcd, witness *sim.Program }

// build takes the poller from the repository at root.
func build(t *testing.T, root string) binaries {
	return binaries{
		poller:  sim.Build(t, "./cmd/axle", sim.BuildOptions{Dir: root}),
		etcd:    sim.Build(t, "go.etcd.io/etcd/server/v3", sim.BuildOptions{Dir: "../etcd/v3.7.4"}),
		witness: sim.Build(t, "./witness", sim.BuildOptions{}),
	}
}

// fleet is one seed's run.
type fleet struct {
	binaries
	t     *testing.T
	world *sim.World
	began time.Time

	source *source // nil if the seed has no discovered targets

	polls      map[int][]time.Duration // by the target's port
	lives      []life                  // in the order of their starts
	violations []violation
}

func TestFleetKeepsItsPromises(t *testing.T) {
	b := build(t, repository)
	sim.Test(t, sim.Options{Seed: 1, Runs: 3}, func(t *testing.T, w *sim.World) {
		for _, v := range simulate(t, w, b) {
			t.Errorf("violation: %s: %s", v.promise, v.text)
		}
	})
}

// simulate runs one seed, and returns the promises that the fleet has broken.
func simulate(t *testing.T, w *sim.World, b binaries) []violation {
	f := &fleet{binaries: b, t: t, world: w, began: time.Now(), polls: map[int][]time.Duration{}}
	w.SetFaults(sim.Faults{Latency: 200 * time.Microsecond, Jitter: time.Millisecond})
	loop := w.Host("targets", axle.Options{})
	random, calm := loop.Rand(), listedBound+2*time.Second
	// Chaos seldom keeps a member down for longer than the bound, so half of the seeds end with such a loss.
	lost := ""
	if random.IntN(2) == 0 {
		lost = pollers[random.IntN(len(pollers))]
	}
	if random.IntN(2) == 0 {
		f.source, calm = f.serveSource(loop), discoveredBound+2*time.Second
	}
	f.serveTargets(loop)
	for _, name := range pollers {
		programs.Install(t, w, name, "axle.yml", f.configuration(name))
	}
	hosts := slices.Concat(servers, pollers)
	for _, name := range hosts {
		f.boot(name)
	}
	f.run(warmUp)
	w.Chaos(sim.ChaosOptions{Hosts: hosts, For: chaos, Every: 4 * time.Second, Longest: 2 * listedBound, Clocks: time.Hour, Restart: f.boot})
	f.run(chaos)
	if lost == "" {
		f.run(calm)
	} else {
		f.lose(lost, calm)
	}
	f.check()
	return f.violations
}

// lose cuts a member's power for d, and then runs it for long enough to show what it has stored.
func (f *fleet) lose(member string, d time.Duration) {
	f.world.Crash(member)
	f.run(d)
	f.boot(member)
	f.run(3500 * time.Millisecond)
}

func (f *fleet) now() time.Duration { return time.Since(f.began) }

func (f *fleet) run(d time.Duration) {
	if err := f.world.Run(d); err != nil {
		f.t.Fatal(err)
	}
}

func address(number int) string { return fmt.Sprint("targets:", number) }

func addresses(first, count int) string {
	var all []string
	for i := range count {
		all = append(all, strconv.Quote(address(first+i)))
	}
	return strings.Join(all, ", ")
}

// configuration has the checks that all members share. It also has one that only this
// member has, whose targets never change hands, so that the store answers for them.
func (f *fleet) configuration(member string) string {
	text := fmt.Sprintf(`
modules:
  connect: {prober: tcp, timeout: 500ms, tcp: {preferred_ip_protocol: ip4}}
checks:
  - {name: listed, module: connect, every: %[1]v, targets: [%[2]s]}
  - {name: own-%[3]s, module: connect, every: %[1]v, targets: [%[4]s]}
`, period, addresses(firstListed, listedTargets), member, addresses(firstDying, dyingTargets))
	if f.source == nil {
		return text
	}
	return text + fmt.Sprintf(`
  - name: discovered
    module: connect
    every: %v
    http_sd_configs: [{url: 'http://targets/%s', refresh_interval: %v}]
`, period, member, refresh)
}

// serveTargets notes each poll. The targets of the members' own checks go down for good, one by one.
func (f *fleet) serveTargets(loop *axle.Loop) {
	listen := func(number int) *port.Port {
		listener, err := port.Listen(loop, "tcp", fmt.Sprint(":", number), func(e port.Event) bool {
			if e.Kind == port.Accept {
				f.polls[number] = append(f.polls[number], f.now())
				e.Port.Close()
			}
			return false
		}, port.Options{})
		if err != nil {
			f.t.Fatal(err)
		}
		return listener
	}
	for i := range listedTargets {
		listen(firstListed + i)
	}
	for i := range discoveredTargets {
		listen(firstDiscovered + i)
	}
	for i := range dyingTargets {
		listener := listen(firstDying + i)
		loop.After(upTo(loop.Rand(), chaos), func() { listener.Close() })
	}
}

func upTo(random *rand.Rand, d time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(d)))
}

func (f *fleet) boot(name string) {
	env := []string{"GOGC=400"} // Collecting less often makes a seed cheaper.
	if strings.HasPrefix(name, "e") {
		f.world.Exec(name, sim.Command{Program: f.etcd, Env: env, Args: []string{
			"--name=" + name, "--initial-cluster=e1=http://e1:2380,e2=http://e2:2380,e3=http://e3:2380", "--log-level=warn",
			"--listen-peer-urls=http://0.0.0.0:2380", "--initial-advertise-peer-urls=http://" + name + ":2380",
			"--listen-client-urls=http://0.0.0.0:2379", "--advertise-client-urls=http://" + name + ":2379",
			"--election-timeout=500",
		}})
		return
	}
	f.world.Exec(name, sim.Command{Program: f.poller, Env: env, Args: []string{
		"run", "axle.yml", "--storage.path=/state", "--web.listen-address=:9115", "--cluster.member=" + name, "--cluster.ttl=" + ttl.String(),
		"--cluster.etcd=http://e1:2379", "--cluster.etcd=http://e2:2379", "--cluster.etcd=http://e3:2379",
	}})
	witness := f.world.Exec(name, sim.Command{Program: f.witness, Args: []string{"own-" + name, "127.0.0.1:9115", "e1:2379", "e2:2379", "e3:2379"}})
	f.lives = append(f.lives, life{host: name, began: f.now(), witness: witness})
}
