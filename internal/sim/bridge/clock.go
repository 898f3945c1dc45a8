//go:build linux && (amd64 || arm64)

package bridge

import (
	"math"
	"time"

	"golang.org/x/sys/unix"
)

// ReadClock is clock_gettime(2). The simulator models no processor time, so the
// clocks for that stay at zero.
func (p *Process) ReadClock(id int) (time.Duration, error) {
	switch id {
	case unix.CLOCK_REALTIME, unix.CLOCK_REALTIME_COARSE, unix.CLOCK_TAI:
		return time.Duration(p.Host.Now().UnixNano()), nil
	case unix.CLOCK_MONOTONIC, unix.CLOCK_MONOTONIC_COARSE, unix.CLOCK_MONOTONIC_RAW, unix.CLOCK_BOOTTIME:
		return p.Host.World.Elapsed() + Uptime, nil
	case unix.CLOCK_PROCESS_CPUTIME_ID, unix.CLOCK_THREAD_CPUTIME_ID:
		return 0, nil
	}
	return 0, unix.EINVAL
}

// Duration reads a struct timespec.
func (p *Process) Duration(address uintptr) (time.Duration, error) {
	t, err := Load[unix.Timespec](p, address)
	if err != nil {
		return 0, err
	}
	return ToDuration(t)
}

// ToDuration fails with EINVAL for what Linux takes for no length of time.
func ToDuration(t unix.Timespec) (time.Duration, error) {
	switch {
	case t.Sec < 0 || t.Nsec < 0 || t.Nsec >= int64(time.Second):
		return 0, unix.EINVAL
	case t.Sec >= math.MaxInt64/int64(time.Second):
		return math.MaxInt64, nil
	}
	return time.Duration(t.Nano()), nil
}
