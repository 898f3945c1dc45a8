// Package fleet runs three axle pollers on three etcd servers, all as programs.
package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/examples/programs"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

const (
	period = time.Second
	ttl    = 6 * time.Second
	// The targets are listed in the file, so the bound has no refreshes in it.
	bound = ttl + 2*period

	warmUp, chaos, calm = 4 * time.Second, 24 * time.Second, bound + 2*time.Second

	sharedTargets, dyingTargets = 9, 4
	firstShared, firstDying     = 9000, 9100
)

var pollers, servers = []string{"a", "b", "c"}, []string{"e1", "e2", "e3"}

// fleet is one seed's run.
type fleet struct {
	t                     *testing.T
	world                 *sim.World
	poller, etcd, witness *sim.Program
	began                 time.Time

	polls [sharedTargets][]time.Duration
	lives []life // in the order of their starts
}

func TestFleetKeepsItsPromises(t *testing.T) {
	poller := sim.Build(t, "./cmd/axle", sim.BuildOptions{Dir: "../../.."})
	etcd := sim.Build(t, "go.etcd.io/etcd/server/v3", sim.BuildOptions{Dir: "../etcd/v3.7.4"})
	witness := sim.Build(t, "./witness", sim.BuildOptions{})
	sim.Test(t, sim.Options{Seed: 1, Runs: 3}, func(t *testing.T, w *sim.World) {
		f := &fleet{t: t, world: w, poller: poller, etcd: etcd, witness: witness, began: time.Now()}
		w.SetFaults(sim.Faults{Latency: 200 * time.Microsecond, Jitter: time.Millisecond})
		f.serveTargets()
		for _, name := range pollers {
			programs.Install(t, w, name, "axle.yml", configuration(name))
		}
		hosts := slices.Concat(servers, pollers)
		for _, name := range hosts {
			f.boot(name)
		}
		f.run(warmUp)
		w.Chaos(sim.ChaosOptions{Hosts: hosts, For: chaos, Every: 4 * time.Second, Longest: 2 * bound, Clocks: time.Hour, Restart: f.boot})
		f.run(chaos + calm)
		for i := range f.lives {
			f.lives[i].read(t)
		}
		t.Logf("the longest counted gap is %v; %d outages were remembered over a restart", f.checkGaps(), f.checkStores())
	})
}

func (f *fleet) now() time.Duration { return time.Since(f.began) }

func (f *fleet) run(d time.Duration) {
	if err := f.world.Run(d); err != nil {
		f.t.Fatal(err)
	}
}

func addresses(first, count int) string {
	var all []string
	for i := range count {
		all = append(all, fmt.Sprintf(`"targets:%d"`, first+i))
	}
	return strings.Join(all, ", ")
}

// configuration has a check that all members share. It also has one that only this
// member has, whose targets never change hands, so that the store answers for them.
func configuration(member string) string {
	return fmt.Sprintf(`
modules:
  connect: {prober: tcp, timeout: 500ms, tcp: {preferred_ip_protocol: ip4}}
checks:
  - {name: shared, module: connect, every: %[1]v, targets: [%[2]s]}
  - {name: own-%[3]s, module: connect, every: %[1]v, targets: [%[4]s]}
`, period, addresses(firstShared, sharedTargets), member, addresses(firstDying, dyingTargets))
}

// serveTargets notes each poll of a shared target. The other targets go down for good, one by one.
func (f *fleet) serveTargets() {
	loop := f.world.Host("targets", axle.Options{})
	listen := func(number int, polled func()) *port.Port {
		listener, err := port.Listen(loop, "tcp", fmt.Sprint(":", number), func(e port.Event) bool {
			if e.Kind == port.Accept {
				polled()
				e.Port.Close()
			}
			return false
		}, port.Options{})
		if err != nil {
			f.t.Fatal(err)
		}
		return listener
	}
	for i := range f.polls {
		listen(firstShared+i, func() { f.polls[i] = append(f.polls[i], f.now()) })
	}
	for i := range dyingTargets {
		listener := listen(firstDying+i, func() {})
		loop.After(time.Duration(loop.Rand().Int64N(int64(chaos))), func() { listener.Close() })
	}
}

func (f *fleet) boot(name string) {
	if strings.HasPrefix(name, "e") {
		f.world.Exec(name, sim.Command{Program: f.etcd, Args: []string{
			"--name=" + name, "--initial-cluster=e1=http://e1:2380,e2=http://e2:2380,e3=http://e3:2380", "--log-level=warn",
			"--listen-peer-urls=http://0.0.0.0:2380", "--initial-advertise-peer-urls=http://" + name + ":2380",
			"--listen-client-urls=http://0.0.0.0:2379", "--advertise-client-urls=http://" + name + ":2379",
			"--election-timeout=500",
		}})
		return
	}
	f.world.Exec(name, sim.Command{Program: f.poller, Args: []string{
		"run", "axle.yml", "--storage.path=/state", "--web.listen-address=:9115", "--cluster.member=" + name, "--cluster.ttl=" + ttl.String(),
		"--cluster.etcd=http://e1:2379", "--cluster.etcd=http://e2:2379", "--cluster.etcd=http://e3:2379",
	}})
	witness := f.world.Exec(name, sim.Command{Program: f.witness, Args: []string{"127.0.0.1:9115", "e1:2379", "e2:2379", "e3:2379"}})
	f.lives = append(f.lives, life{host: name, began: f.now(), witness: witness})
}
