package sim_test

import (
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

func lineCrossesAPartition(t *testing.T) {
	sim.Test(t, sim.Options{Runs: 100}, func(t *testing.T, w *sim.World) {
		w.SetFaults(sim.Faults{Latency: 10 * time.Millisecond, Split: true})
		client, server := w.Host("client", axle.Options{}), w.Host("server", axle.Options{})

		var line string
		_, err := port.Listen(server, "tcp", ":80", func(e port.Event) bool {
			if b := e.Port.Until("\n"); b != nil {
				line = string(b)
			}
			_ = e.Port.Receive() // It fails only once the port has ended.
			return false
		}, port.Options{})
		if err != nil {
			t.Fatal(err)
		}

		w.Partition("client", "server")
		client.After(20*time.Second, func() { w.Heal("client", "server") })
		p := port.Dial(client, "tcp", "server:80", nil, port.Options{})
		if _, err := p.Write([]byte("hello\n")); err != nil {
			t.Fatal(err)
		}

		if err := w.Run(time.Minute); err != nil || line != "hello\n" {
			t.Errorf("the server has %q; error %v", line, err)
		}
	})
}

// A simulation needs a *testing.T, so this function is the body of a test.
func Example() {
	_ = lineCrossesAPartition
}
