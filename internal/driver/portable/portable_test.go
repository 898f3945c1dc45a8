package portable_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/drivertest"
	"github.com/axle/axle/internal/driver/portable"
)

func TestConformance(t *testing.T) {
	drivertest.RunReal(t, func() (driver.Driver, error) { return portable.Open(), nil })
}

func TestWaitsFollowTheClockOfABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := portable.Open()
		wait := func(deadline, want time.Duration) {
			t.Helper()
			if err := d.Wait(deadline); err != nil || time.Since(d.Epoch()) != want {
				t.Errorf("Wait(%v) = %v at %v, want nil at %v", deadline, err, time.Since(d.Epoch()), want)
			}
		}
		wait(time.Hour, time.Hour)
		d.Offload(func() { time.Sleep(time.Minute) }, func() bool {
			d.Wake()
			return false
		})
		wait(driver.Never, time.Hour+time.Minute)
		wait(driver.Poll, time.Hour+time.Minute)
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
}
