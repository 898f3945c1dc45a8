// Package portable is the driver for every system that Go supports, built on
// the net and time packages.
package portable

import (
	"errors"
	"net/netip"
	"time"

	"github.com/axle/axle/internal/driver"
)

// Driver implements driver.Driver.
type Driver struct {
	driver.Host
	wake  chan struct{}
	timer *time.Timer
}

// Open returns a new driver.
func Open() driver.Driver {
	d := &Driver{Host: driver.NewHost(), wake: make(chan struct{}, 1), timer: time.NewTimer(time.Hour)}
	d.timer.Stop()
	return d
}

// Wait implements driver.Driver.
func (d *Driver) Wait(deadline time.Duration) error {
	if deadline != driver.Never {
		left := deadline - d.Elapsed()
		if left <= 0 {
			return nil
		}
		d.timer.Reset(left)
		defer d.timer.Stop()
	}
	select {
	case <-d.wake:
	case <-d.timer.C:
	}
	return nil
}

// Wake implements driver.Driver.
func (d *Driver) Wake() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

func (*Driver) Next(*driver.Completion) bool { return false }
func (*Driver) Submit()                      {}
func (*Driver) Close() error                 { return nil }
func (*Driver) Listen(driver.Endpoint, driver.Options) (driver.Socket, error) {
	return -1, errors.ErrUnsupported
}
func (*Driver) Connect(driver.Endpoint, driver.Options) (driver.Socket, error) {
	return -1, errors.ErrUnsupported
}
func (*Driver) Local(driver.Socket) netip.AddrPort { return netip.AddrPort{} }
func (*Driver) Receive(driver.Socket, bool)        {}
func (*Driver) Send(driver.Socket, []byte, netip.AddrPort) (int, error) {
	return 0, errors.ErrUnsupported
}
func (*Driver) Shutdown(driver.Socket)      {}
func (*Driver) Settled(driver.Socket) bool  { return false }
func (*Driver) Release(driver.Socket, bool) {}
