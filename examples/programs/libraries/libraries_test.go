// Package libraries runs other people's libraries inside programs.
package libraries

import (
	"testing"
	"time"

	"github.com/axle/axle/examples/programs"
	"github.com/axle/axle/sim"
)

func TestConnectionsPassNettest(t *testing.T) {
	nettest := programs.Build(t, "./nettest", "guests")
	sim.Test(t, sim.Options{Seed: 1}, func(t *testing.T, w *sim.World) {
		h := &programs.Hosts{T: t, World: w}
		h.Expect(h.Start("a", nettest, "-test.v"), "--- PASS: TestConn/tcp4/BasicIO", "--- PASS: TestConn/tcp6/RacyWrite", "--- PASS: TestConn/unix/PingPong")
	})
}

func TestGnetRunsOnItsOwnEpoll(t *testing.T) {
	gnet := programs.Build(t, "./gnet", "guests")
	sim.Test(t, sim.Options{Seed: 1, Runs: 3}, func(t *testing.T, w *sim.World) {
		w.SetFaults(sim.Faults{Latency: time.Millisecond, Split: true, Buffer: 8 << 10})
		h := &programs.Hosts{T: t, World: w}
		for _, mode := range []string{"level", "edge"} {
			h.Expect(h.Start(mode, gnet, mode), "echoed 200000 bytes")
		}
	})
}
