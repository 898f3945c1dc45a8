package nats

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/examples/programs"
	"github.com/axle/axle/sim"
)

// TestBug fails when an acknowledged message is lost, which NATS documents for its default sync_interval.
func TestBug(t *testing.T) {
	if os.Getenv("FIND_BUGS") == "" {
		t.Skip("it is meant to fail; set FIND_BUGS=1")
	}
	search(t, 1000, "", func(verdict string) bool { return strings.HasPrefix(verdict, "violation: lost message") })
}

// TestControl fails at any violation.
func TestControl(t *testing.T) {
	search(t, 3, "sync_interval: always", func(verdict string) bool { return !strings.HasPrefix(verdict, "checked ") })
}

func search(t *testing.T, runs int, setting string, fails func(verdict string) bool) {
	const length = 20 * time.Second
	server := sim.Build(t, "github.com/nats-io/nats-server/v2", sim.BuildOptions{Dir: "v2.15.3"})
	workload := sim.Build(t, ".", sim.BuildOptions{Dir: "workload"})
	sim.Test(t, sim.Options{Seed: 1, Runs: runs}, func(t *testing.T, w *sim.World) {
		w.SetFaults(sim.Faults{Latency: 200 * time.Microsecond, Jitter: time.Millisecond})
		members := []string{"n1", "n2", "n3"}
		boot := func(name string) {
			w.Exec(name, sim.Command{Program: server, Args: []string{
				"--config", "nats.conf", "--name", name,
				"--cluster_name", "c", "--cluster", "nats://0.0.0.0:6222", "--routes", "nats://n1:6222,nats://n2:6222,nats://n3:6222",
			}})
		}
		for _, name := range members {
			programs.Install(t, w, name, "nats.conf", "jetstream {\nstore_dir: /data\nmax_memory_store: 1M\n"+setting+"\n}\n")
			boot(name)
		}
		client := w.Exec("client", sim.Command{Program: workload, Args: []string{"-for", length.String(), "n1,n2,n3"}})
		for !strings.Contains(client.Output(), "ready\n") {
			if _, err := client.Wait(100 * time.Millisecond); err == nil {
				t.Fatalf("the workload did not start: %s", client.Output())
			}
		}
		w.Chaos(sim.ChaosOptions{Hosts: members, For: length, Every: 3 * time.Second, Restart: boot})
		if _, err := client.Wait(time.Hour); err != nil {
			t.Fatal(err)
		}
		output := strings.TrimSpace(client.Output()) // NATS's client prints its errors there too.
		verdict := output[strings.LastIndex(output, "\n")+1:]
		if fails(verdict) {
			t.Fatal(verdict)
		}
		t.Log(verdict)
	})
}
