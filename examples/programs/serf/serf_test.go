// Package serf runs HashiCorp's Serf, whose members gossip over UDP and TCP.
package serf

import (
	"testing"
	"time"

	"github.com/axle/axle/examples/programs"
	"github.com/axle/axle/sim"
)

func TestGossipReplays(t *testing.T) {
	serf := programs.Build(t, "github.com/hashicorp/serf/cmd/serf", "v0.11.0")
	programs.Replays(t, func(h *programs.Hosts) {
		h.World.SetFaults(sim.Faults{Latency: time.Millisecond, Jitter: time.Millisecond, Loss: 0.02, Reorder: 0.1})
		boot := func(host string) *sim.Process {
			return h.Start(host, serf, "agent", "-iface=eth0", "-snapshot=/snapshot", "-retry-join=a", "-retry-interval=1s")
		}
		boot("a")
		second := boot("b")
		boot("c")
		h.Run(5 * time.Second)
		h.KillAndCrash("b", second, 3*time.Second, boot)
		h.World.Crash("c")
		h.Run(30 * time.Second)
		h.Expect(h.Start("a", serf, "members"), "a  10.0.0.1:7946  alive", "b  10.0.0.2:7946  alive", "c  10.0.0.3:7946  failed")
	})
}
