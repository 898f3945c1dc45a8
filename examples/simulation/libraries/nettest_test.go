package libraries

import (
	"context"
	"net"
	"testing"
	"time"

	"golang.org/x/net/nettest"

	"github.com/axle/axle/sim"
)

func TestConnectionsPassNettest(outer *testing.T) {
	for _, network := range [][2]string{{"tcp", "localhost:80"}, {"unix", "/run/s"}} {
		sim.Test(outer, sim.Options{Seed: 1}, func(t *testing.T, w *sim.World) {
			w.SetFaults(sim.Faults{Latency: 10 * time.Millisecond, Jitter: time.Millisecond, Split: true})
			done := false
			w.Go("host", func(ctx context.Context, n *sim.Net) {
				// The suite calls Run, which a bubble's own T refuses.
				nettest.TestConn(outer, func() (near, far net.Conn, stop func(), err error) {
					l, err := n.Listen(network[0], network[1])
					if err != nil {
						return nil, nil, nil, err
					}
					defer l.Close()
					near, err = n.DialContext(ctx, network[0], network[1])
					if err != nil {
						return nil, nil, nil, err
					}
					far, err = l.Accept()
					return near, far, func() { near.Close(); far.Close() }, err
				})
				done = true
			})
			if err := w.Run(time.Hour); err != nil || !done {
				t.Errorf("the suite did not end: %v", err)
			}
		})
	}
}
