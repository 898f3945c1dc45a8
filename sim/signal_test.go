package sim_test

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/sim"
)

func TestSignalReachesOnlyItsHostsHandlersThatWaitForIt(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		var heard []string
		hear := func(name string) func(os.Signal) {
			return func(sig os.Signal) { heard = append(heard, fmt.Sprint(name, " ", sig, " ", s.now())) }
		}
		stop := s.server.OnSignal(hear("first"), syscall.SIGHUP, syscall.SIGTERM)
		s.Host("server", axle.Options{}).OnSignal(hear("second"), syscall.SIGTERM)
		s.client.OnSignal(hear("client"), syscall.SIGHUP)

		s.Signal("server", syscall.SIGINT)
		s.client.After(time.Second, func() { s.Signal("server", syscall.SIGHUP) })
		s.run(2 * time.Second)

		s.Stall("server", time.Second)
		s.Signal("server", syscall.SIGTERM)
		stop()
		s.run(2 * time.Second)

		s.Crash("server")
		s.Signal("server", syscall.SIGTERM)
		s.run(time.Second)
		if want := []string{"first hangup 1s", "second terminated 3s"}; !slices.Equal(heard, want) {
			t.Errorf("got %q, want %q", heard, want)
		}
	})
}
