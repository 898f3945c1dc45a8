package loops

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/drivertest"
	"github.com/axle/axle/internal/sim/kernel"
	"github.com/axle/axle/internal/sim/world"
)

func TestConformance(t *testing.T) { conform(t, world.Faults{}) }

// Faults that lose nothing keep within what the seam promises.
func TestConformanceWithSplitsAndDelays(t *testing.T) {
	conform(t, world.Faults{Split: true, Latency: 20 * time.Microsecond, OffloadDelay: time.Millisecond})
}

func conform(t *testing.T, f world.Faults) {
	drivertest.Run(t, func(t *testing.T, test func(*testing.T, func() drivertest.Host)) {
		synctest.Test(t, func(t *testing.T) {
			w := world.New(1, kernel.New)
			w.SetFaults(f)
			m, err := w.Host("host")
			if err != nil {
				t.Fatal(err)
			}
			test(t, func() drivertest.Host {
				path := fmt.Sprint("/run/", w.NewID())
				d := Open(m, world.Loop)
				return drivertest.Host{
					Interface: "eth0", Broadcast: kernel.SubnetBroadcast, Cable: func() drivertest.Cable { return cable(t, d) },
					Driver: d, IPv4: m.V4, IPv6: m.V6, Source: world.Loopback4, Name: "host",
					Path: path, Abstract: "@" + path, NoSettled: f.Split, ShortSends: f.Split,
				}
			})
		})
	})
}

func cable(t *testing.T, d *Driver) drivertest.Cable {
	const near, far = "/dev/near", "/dev/far"
	if err := kernel.Cable(d.kernel, near, d.kernel, far); err != nil {
		t.Fatal(err)
	}
	return drivertest.Cable{Path: near, Dials: true, Unplug: func() { d.kernel.Unplug(near) }, Far: func() (driver.Socket, error) {
		return d.Connect(driver.Endpoint{Network: driver.Serial, Path: far}, driver.Options{Line: drivertest.Line})
	}}
}
