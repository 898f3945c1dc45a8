package nats

import (
	"testing"
	"time"

	"github.com/axle/axle/examples/programs"
	"github.com/axle/axle/sim"
)

var threeMembers = []string{"n1", "n2", "n3"}

func buildCurrent(t *testing.T) (server, workload *sim.Program) {
	return programs.Build(t, "github.com/nats-io/nats-server/v2", "v2.15.3"), programs.Build(t, ".", "workload")
}

// install gives the members a configuration, and returns the function that starts one.
func install(h *programs.Hosts, server *sim.Program, setting string) (boot func(name string) *sim.Process) {
	for _, name := range threeMembers {
		programs.Install(h.T, h.World, name, "nats.conf", "jetstream {\nstore_dir: /data\n"+setting+"\n}\n")
	}
	return func(name string) *sim.Process {
		return h.Start(name, server, "--config", "nats.conf", "--name", name,
			"--cluster_name", "c", "--cluster", "nats://0.0.0.0:6222", "--routes", "nats://n1:6222,nats://n2:6222,nats://n3:6222")
	}
}

func TestThreeMembersWithJetStreamReplay(t *testing.T) {
	server, workload := buildCurrent(t)
	programs.Replays(t, func(h *programs.Hosts) {
		h.World.SetFaults(sim.Faults{Latency: 200 * time.Microsecond, Jitter: time.Millisecond})
		boot := install(h, server, "sync_interval: always")
		first := boot("n1")
		boot("n2")
		boot("n3")
		client := h.Start("client", workload, "-for", "10s", "n1,n2,n3")
		h.Run(4 * time.Second)
		h.KillAndCrash("n1", first, 2*time.Second, boot)
		h.Expect(client, "checked ")
	})
}

// TestMinuteWithFiveKills is also a row of the benchmarks.
func TestMinuteWithFiveKills(t *testing.T) {
	server, workload := buildCurrent(t)
	programs.Timed(t, func(h *programs.Hosts) {
		client := h.Start("client", workload, "-for", "50s", "n1,n2,n3")
		h.MinuteWithFiveKills(threeMembers, install(h, server, ""))
		h.Expect(client, "checked ")
		h.T.Log(client.Output())
	})
}
