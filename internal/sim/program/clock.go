//go:build linux && (amd64 || arm64)

package program

import (
	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
)

func readClock(c *bridge.Call) (int, error) {
	now, err := c.ReadClock(c.Int(0))
	if err != nil {
		return 0, err
	}
	return 0, bridge.Store(c.Process, c.Args[1], unix.NsecToTimespec(int64(now)))
}

func clockResolution(c *bridge.Call) (int, error) {
	if _, err := c.ReadClock(c.Int(0)); err != nil || c.Args[1] == 0 {
		return 0, err
	}
	return 0, bridge.Store(c.Process, c.Args[1], unix.Timespec{Nsec: 1})
}

func timeOfDay(c *bridge.Call) (int, error) {
	if c.Args[0] == 0 {
		return 0, nil
	}
	return 0, bridge.Store(c.Process, c.Args[0], unix.NsecToTimeval(c.Host.Now().UnixNano()))
}

func sleep(c *bridge.Call) (int, error) {
	d, err := c.Duration(c.Args[0])
	if err != nil {
		return 0, err
	}
	return 0, c.Take(d)
}

func sleepOnClock(c *bridge.Call) (int, error) {
	now, err := c.ReadClock(c.Int(0))
	if err != nil {
		return 0, err
	}
	d, err := c.Duration(c.Args[2])
	if err != nil {
		return 0, err
	}
	if c.Int(1)&unix.TIMER_ABSTIME != 0 {
		d = max(d-now, 0)
	}
	return 0, c.Take(d)
}
