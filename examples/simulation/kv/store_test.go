package kv

import (
	"context"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/axle/axle/disk"
	"github.com/axle/axle/examples/simulation/replaytest"
	"github.com/axle/axle/sim"
)

var members = []string{"a", "b", "c"}

// starter starts one member.
type starter func(ctx context.Context, n Network, d disk.FS, name string) (http.Handler, error)

func sound(ctx context.Context, n Network, d disk.FS, name string) (http.Handler, error) {
	return Start(ctx, n, d, name, members)
}

func TestStoreIsLinearizableUnderChaos(t *testing.T) {
	replaytest.Sweep(t, func(t *testing.T, w *sim.World) any { return underChaos(t, w, sound) })
}

func underChaos(t *testing.T, w *sim.World, start starter) []operation {
	w.SetFaults(sim.Faults{Latency: 2 * time.Millisecond, Jitter: 3 * time.Millisecond, DiskDelay: time.Millisecond})
	boot := func(name string) {
		d := w.Disk(name)
		w.Go(name, func(ctx context.Context, n *sim.Net) {
			if err := serve(ctx, n, d, name, start); ctx.Err() == nil {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
	for _, name := range members {
		boot(name)
	}
	h := &history{world: w}
	w.Go("ann", h.client("ann"))
	w.Go("bob", h.client("bob"))

	run := func(d time.Duration) {
		for range d / step {
			if err := w.Run(step); err != nil {
				t.Fatal(err)
			}
			if !h.isLinearizable() {
				t.Fatal("the history is not linearizable")
			}
		}
	}
	run(3 * time.Second)
	w.Chaos(sim.ChaosOptions{Hosts: members, For: 15 * time.Second, Every: time.Second, Restart: boot})
	run(15 * time.Second)

	for healed := time.Now(); !h.hasReadSince(healed); run(time.Second) {
		if time.Since(healed) > time.Minute {
			t.Fatal("the store has not recovered")
		}
	}
	return h.operations()
}

// step is how often the history is checked, so that a report ends near the fault.
const step = 500 * time.Millisecond

func serve(ctx context.Context, n Network, d disk.FS, name string, start starter) error {
	handler, err := start(ctx, n, d, name)
	if err != nil {
		return err
	}
	var l net.Listener
	l, err = n.Listen("tcp", ":80")
	if err != nil {
		return err
	}
	return http.Serve(l, handler)
}
