//go:build linux && (amd64 || arm64)

package pollcalls

import (
	"encoding/binary"
	"math"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
)

const counterSize = 8

type eventfd struct {
	notifier
	count     uint64
	semaphore bool
}

func createEventfd(c *bridge.Call) (int, error) {
	flags := c.Int(1)
	if flags&^(unix.EFD_CLOEXEC|unix.EFD_NONBLOCK|unix.EFD_SEMAPHORE) != 0 {
		return 0, unix.EINVAL
	}
	e := &eventfd{count: uint64(uint32(c.Args[0])), semaphore: flags&unix.EFD_SEMAPHORE != 0}
	return c.Files.Open(e, 0, unix.O_RDWR|flags&^unix.EFD_SEMAPHORE)
}

func (e *eventfd) Read(_ *bridge.Call, most int) ([]byte, error) {
	switch {
	case most < counterSize:
		return nil, unix.EINVAL
	case e.count == 0:
		return nil, unix.EAGAIN
	}
	taken := e.count
	if e.semaphore {
		taken = 1
	}
	e.count -= taken
	e.queue.Notify(unix.POLLOUT)
	return binary.NativeEndian.AppendUint64(nil, taken), nil
}

func (e *eventfd) Write(_ *bridge.Call, b []byte) (int, error) {
	if len(b) != counterSize {
		return 0, unix.EINVAL
	}
	switch added := binary.NativeEndian.Uint64(b); {
	case added == math.MaxUint64:
		return 0, unix.EINVAL
	case added >= math.MaxUint64-e.count:
		return 0, unix.EAGAIN
	default:
		e.count += added
	}
	e.queue.Notify(unix.POLLIN)
	return counterSize, nil
}

func (e *eventfd) Poll() uint32 {
	return bridge.If(e.count > 0, unix.POLLIN) | bridge.If(e.count < math.MaxUint64-1, unix.POLLOUT)
}

func (*eventfd) Close() {}
