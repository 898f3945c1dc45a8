package sim_test

import (
	"context"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

// A loop that spins makes turns take time, so its Close would end a little after the offload.
func TestCloseSleepsWhileItWaitsForAnOffload(t *testing.T) {
	sim.Test(t, sim.Options{Seed: 1}, func(t *testing.T, w *sim.World) {
		loop := w.Host("a", axle.Options{})
		var accepted *port.Port
		must(port.Listen(loop, "tcp", ":7", func(e port.Event) bool {
			accepted = e.Port
			return false
		}, port.Options{}))
		must(port.Dial(loop, "tcp", "a:7", nil, port.Options{}).Write([]byte("unread")))
		const work = 2*time.Second + time.Nanosecond
		began := time.Now()
		axle.Offload(loop, func(context.Context) (bool, error) {
			time.Sleep(work)
			return true, nil
		}, func(bool, error) {})
		if err := w.Run(time.Second); err != nil {
			t.Fatal(err)
		}
		// The socket now has a completion that no turn will take.
		if err := accepted.SetReceiving(true); err != nil {
			t.Fatal(err)
		}
		if err := loop.Close(); err != nil {
			t.Fatal(err)
		}
		if took := time.Since(began); took != work {
			t.Errorf("Close ended after %v, want %v", took, work)
		}
	})
}
