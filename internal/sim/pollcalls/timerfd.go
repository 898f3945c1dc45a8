//go:build linux && (amd64 || arm64)

package pollcalls

import (
	"encoding/binary"
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/saturate"
	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/sim/world"
)

// timerfd counts its expirations when it is read, so that a short interval costs
// nothing while nobody reads.
type timerfd struct {
	notifier
	unwritable
	world    *world.World
	clock    int
	alarm    world.Alarm
	armed    bool
	next     time.Duration // the first expiration that has not been read, on the world's clock
	interval time.Duration
}

func createTimerfd(c *bridge.Call) (int, error) {
	t, flags := &timerfd{world: c.Host.World, clock: c.Int(0)}, c.Int(1)
	if _, err := c.ReadClock(t.clock); err != nil || flags&^(unix.TFD_CLOEXEC|unix.TFD_NONBLOCK) != 0 {
		return 0, unix.EINVAL
	}
	t.alarm.Ring = func() { t.queue.Notify(unix.POLLIN) }
	return c.Files.Open(t, 0, unix.O_RDWR|flags)
}

func (t *timerfd) expirations() int64 {
	switch late := t.world.Elapsed() - t.next; {
	case !t.armed || late < 0:
		return 0
	case t.interval == 0:
		return 1
	default:
		return 1 + int64(late/t.interval)
	}
}

// following returns the time of the first expiration that is still to come, if there is one.
func (t *timerfd) following() (time.Duration, bool) {
	n := t.expirations()
	if n == 0 {
		return t.next, t.armed
	}
	return saturate.Add(t.next+time.Duration(n-1)*t.interval, t.interval), t.interval > 0
}

func (t *timerfd) arm(next time.Duration, armed bool) {
	t.next, t.armed = next, armed
	if armed {
		t.world.Set(&t.alarm, next)
	} else {
		t.world.Clear(&t.alarm)
	}
}

func (t *timerfd) Read(_ *bridge.Call, most int) ([]byte, error) {
	n := t.expirations()
	switch {
	case most < counterSize:
		return nil, unix.EINVAL
	case n == 0:
		return nil, unix.EAGAIN
	}
	t.arm(t.following())
	return binary.NativeEndian.AppendUint64(nil, uint64(n)), nil
}

func (t *timerfd) Poll() uint32 { return bridge.If(t.expirations() > 0, unix.POLLIN) }

func (t *timerfd) Close() { t.world.Clear(&t.alarm) }

func (t *timerfd) setting() unix.ItimerSpec {
	s := unix.ItimerSpec{Interval: unix.NsecToTimespec(int64(t.interval))}
	if at, ok := t.following(); ok {
		s.Value = unix.NsecToTimespec(int64(at - t.world.Elapsed()))
	}
	return s
}

func getTimerfd(c *bridge.Call, d *bridge.Description) (int, error) {
	t, ok := d.File.(*timerfd)
	if !ok {
		return 0, unix.EINVAL
	}
	return 0, bridge.Store(c.Process, c.Args[1], t.setting())
}

func setTimerfd(c *bridge.Call, d *bridge.Description) (int, error) {
	wanted, err := bridge.Load[unix.ItimerSpec](c.Process, c.Args[2])
	if err != nil {
		return 0, err
	}
	t, ok := d.File.(*timerfd)
	value, valueErr := bridge.ToDuration(wanted.Value)
	interval, intervalErr := bridge.ToDuration(wanted.Interval)
	if !ok || valueErr != nil || intervalErr != nil {
		return 0, unix.EINVAL
	}
	old, armed := t.setting(), value != 0
	if c.Int(1)&unix.TFD_TIMER_ABSTIME != 0 {
		now, _ := c.ReadClock(t.clock) // It was checked when the timer was made.
		value = max(value-now, 0)
	}
	t.interval = interval
	t.arm(saturate.Add(t.world.Elapsed(), value), armed)
	if c.Args[3] == 0 {
		return 0, nil
	}
	return 0, bridge.Store(c.Process, c.Args[3], old)
}
