package kernel

import (
	"net/netip"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/sim/world"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func TestDialWaitsWhileTheBacklogIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := world.New(1, New)
		k := Of(must(w.Host("host")))
		at := netip.AddrPortFrom(k.V4, 80)
		l := must(k.Bind(driver.Endpoint{Network: driver.TCP, Addr: at}, driver.Options{})).Listen(0)
		dial := func() *Stream {
			s := must(k.Dial(netip.AddrPort{}, at))
			must(0, w.Run(0))
			return s
		}
		first, second := dial(), dial()
		must(0, w.Run(2*time.Second))
		if !first.Established() || second.Established() || second.Dead() {
			t.Fatal("the first dial should be connected, and the second should wait")
		}
		l.Accept()
		must(0, w.Run(time.Second)) // Linux tries again after 1 and 3 seconds.
		if !second.Established() {
			t.Fatal("the second dial did not take the room that Accept made")
		}

		third := dial()
		must(0, w.Run(connectPatience-1))
		early := third.Dead()
		must(0, w.Run(1))
		if early || third.Pending() != syscall.ETIMEDOUT {
			t.Errorf("a dial that never found room ended early (%v), or with %v", early, third.Pending())
		}
	})
}
