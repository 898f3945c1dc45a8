package simulated

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/drivertest"
)

func TestConformance(t *testing.T) { conform(t, Faults{}) }

// Faults that lose nothing keep within what the seam promises.
func TestConformanceWithSplitsAndDelays(t *testing.T) {
	conform(t, Faults{Split: true, Latency: 20 * time.Microsecond, OffloadDelay: time.Millisecond})
}

func conform(t *testing.T, f Faults) {
	drivertest.Run(t, func(t *testing.T, test func(*testing.T, func() drivertest.Host)) {
		synctest.Test(t, func(t *testing.T) {
			w := NewWorld(1)
			w.SetFaults(f)
			m, err := w.Machine("host")
			if err != nil {
				t.Fatal(err)
			}
			test(t, func() drivertest.Host {
				path := fmt.Sprint("/run/", w.newID())
				d := m.Open()
				return drivertest.Host{
					Interface: "eth0", Broadcast: subnetBroadcast, Cable: func() drivertest.Cable { return cable(t, d) },
					Driver: d, IPv4: m.v4, IPv6: m.v6, Source: loopback4, Name: "host",
					Path: path, Abstract: "@" + path, NoSettled: f.Split, ShortSends: f.Split,
				}
			})
		})
	})
}

func cable(t *testing.T, d *Driver) drivertest.Cable {
	const near, far = "/dev/near", "/dev/far"
	if err := d.world.Cable(d.machine, near, d.machine, far); err != nil {
		t.Fatal(err)
	}
	return drivertest.Cable{Path: near, Dials: true, Unplug: func() { d.machine.Unplug(near) }, Far: func() (driver.Socket, error) {
		return d.Connect(driver.Endpoint{Network: driver.Serial, Path: far}, driver.Options{Line: drivertest.Line})
	}}
}
