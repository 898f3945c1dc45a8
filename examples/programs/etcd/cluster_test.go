package etcd

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/sim"
)

// release is a version of etcd, with a workload to run against it.
type release struct {
	version          string
	server, workload *sim.Program
}

func buildRelease(t *testing.T, version string) release {
	return release{
		version:  version,
		server:   sim.Build(t, "go.etcd.io/etcd/server/v3", sim.BuildOptions{Dir: "v" + version}),
		workload: sim.Build(t, ".", sim.BuildOptions{Dir: "workload"}),
	}
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// drawFlags returns settings that an operator might choose. Small limits make a
// short run do what a real cluster does in hours.
func (r release) drawFlags(random *rand.Rand) []string {
	experimental := "--"
	if strings.HasPrefix(r.version, "3.5.") {
		experimental = "--experimental-"
	}
	flags := []string{
		"--heartbeat-interval=20", "--election-timeout=100",
		"--snapshot-count=" + oneOf(random, "10", "100", "10000"),
		experimental + "compaction-batch-limit=" + oneOf(random, "1", "2", "1000"),
		experimental + "watch-progress-notify-interval=" + oneOf(random, "100ms", "10m"),
	}
	catchUp := oneOf(random, "10", "10", "5000")
	if r.version == "3.5.17" || r.version == current { // Older releases always keep 5000.
		flags = append(flags, experimental+"snapshot-catchup-entries="+catchUp)
	}
	return flags
}

// cluster is one seed's members and their client.
type cluster struct {
	members []string
	servers []*sim.Process // every one that was started
	client  *sim.Process
	length  time.Duration
}

// startCluster starts the members, and a second later the workload and the chaos.
func startCluster(t *testing.T, w *sim.World, r release, mayFail bool) *cluster {
	random := w.Host("test", axle.Options{}).Rand()
	c := &cluster{members: []string{"m1", "m2", "m3"}[:oneOf(random, 1, 1, 1, 3)]} // A lone member costs a quarter as much.
	w.SetFaults(sim.Faults{Latency: 100 * time.Microsecond, Jitter: oneOf(random, 0, 2*time.Millisecond)})
	flags := r.drawFlags(random)
	var peers, endpoints []string
	for _, name := range c.members {
		peers, endpoints = append(peers, name+"=http://"+name+":2380"), append(endpoints, name+":2379")
	}
	boot := func(name string) {
		c.servers = append(c.servers, w.Exec(name, sim.Command{Program: r.server, MayFail: mayFail, Env: []string{"GOGC=400"}, Args: append([]string{
			"--name=" + name, "--initial-cluster=" + strings.Join(peers, ","),
			"--listen-peer-urls=http://0.0.0.0:2380", "--initial-advertise-peer-urls=http://" + name + ":2380",
			"--listen-client-urls=http://0.0.0.0:2379", "--advertise-client-urls=http://" + name + ":2379",
		}, flags...)}))
	}
	for _, name := range c.members {
		boot(name)
	}
	advance(t, w, time.Second)

	pace := random.IntN(4)
	rate := []int{8, 30, 150, 600}[pace]
	c.length = []time.Duration{8 * time.Second, 6 * time.Second, 4 * time.Second, 2 * time.Second}[pace]
	t.Logf("%d members, %d requests a second, %s", len(c.members), rate, strings.Join(flags, " "))
	c.client = w.Exec("client", sim.Command{
		Program: r.workload, MayFail: true, Env: []string{"GOGC=400"},
		Args: append([]string{fmt.Sprint("-for=", c.length), fmt.Sprint("-rate=", rate)}, endpoints...),
	})
	w.Chaos(sim.ChaosOptions{Hosts: c.members, For: c.length, Every: c.length / 8, Longest: c.length / 8, Restart: boot})
	return c
}

func advance(t *testing.T, w *sim.World, d time.Duration) {
	if err := w.Run(d); err != nil {
		t.Fatal(err)
	}
}

// violations runs the world until the workload has ended, and yields each violation as it is printed.
func (c *cluster) violations(t *testing.T, yield func(line string)) {
	const step, recovery = 50 * time.Millisecond, time.Minute
	seen := 0
	for spent := time.Duration(0); spent < c.length+recovery; spent += step {
		_, running := c.client.Wait(step)
		output := c.client.Output()
		for line := range strings.Lines(output[seen:]) {
			if strings.HasPrefix(line, "violation: ") {
				yield(strings.TrimSpace(line))
			}
		}
		seen = len(output)
		if running != nil {
			continue
		}
		if !strings.Contains(output, "violation: ") && !strings.HasPrefix(output, "checked ") {
			break
		}
		t.Log(output[strings.LastIndex(strings.TrimSpace(output), "\n")+1:])
		return
	}
	t.Fatalf("the workload gave no verdict:\n%s", c.client.Output())
}

// logged reports whether any member has printed the text.
func (c *cluster) logged(text string) bool {
	for _, p := range c.servers {
		if strings.Contains(p.Output(), text) {
			return true
		}
	}
	return false
}
