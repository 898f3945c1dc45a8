package programs

import (
	"os"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/sim"
)

// MinuteWithFiveKills starts the members, and runs the world for a minute. Every ten
// seconds it kills a member, and starts it again three seconds later.
func (h *Hosts) MinuteWithFiveKills(members []string, boot func(name string) *sim.Process) {
	h.World.SetFaults(sim.Faults{Latency: 200 * time.Microsecond, Jitter: 2 * time.Millisecond})
	random := h.World.Host("test", axle.Options{}).Rand()
	var running []*sim.Process
	for _, name := range members {
		running = append(running, boot(name))
	}
	h.Run(10 * time.Second)
	for range 5 {
		i := random.IntN(len(members))
		running[i].Signal(os.Kill)
		h.Run(3 * time.Second)
		running[i] = boot(members[i])
		h.Run(7 * time.Second)
	}
}

// KillAndCrash kills a host's process and starts it again, and then does the same
// with a power cut. After each step the world runs for the pause.
func (h *Hosts) KillAndCrash(host string, running *sim.Process, pause time.Duration, boot func(host string) *sim.Process) {
	for _, end := range []func(){func() { running.Signal(os.Kill) }, func() { h.World.Crash(host) }} {
		end()
		h.Run(pause)
		boot(host)
		h.Run(pause)
	}
}

// Timed runs a scenario for one seed, or for those of AXLE_SEEDS, and logs the real time that they took.
func Timed(t *testing.T, scenario func(h *Hosts)) {
	began := time.Now()
	sim.Test(t, sim.Options{Seed: 1}, func(t *testing.T, w *sim.World) { scenario(&Hosts{T: t, World: w}) })
	t.Logf("took %v;", time.Since(began))
}
