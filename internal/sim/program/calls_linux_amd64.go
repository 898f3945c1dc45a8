package program

import (
	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/sim/pollcalls"
)

const machine = "x86_64"

type arguments = [6]uintptr

// here is AT_FDCWD.
const here = ^uintptr(-unix.AT_FDCWD - 1)

// oldCalls are those that amd64 has beside a newer form, with their arguments for that.
var oldCalls = map[uintptr]struct {
	trap    uintptr
	convert func(a arguments) arguments
}{
	unix.SYS_OPEN:     {unix.SYS_OPENAT, inFolder},
	unix.SYS_ACCESS:   {unix.SYS_FACCESSAT, inFolder},
	unix.SYS_MKDIR:    {unix.SYS_MKDIRAT, inFolder},
	unix.SYS_READLINK: {unix.SYS_READLINKAT, inFolder},
	unix.SYS_STAT:     {unix.SYS_NEWFSTATAT, func(a arguments) arguments { return arguments{here, a[0], a[1]} }},
	unix.SYS_LSTAT:    {unix.SYS_NEWFSTATAT, func(a arguments) arguments { return arguments{here, a[0], a[1], unix.AT_SYMLINK_NOFOLLOW} }},
	unix.SYS_UNLINK:   {unix.SYS_UNLINKAT, func(a arguments) arguments { return arguments{here, a[0]} }},
	unix.SYS_RMDIR:    {unix.SYS_UNLINKAT, func(a arguments) arguments { return arguments{here, a[0], unix.AT_REMOVEDIR} }},
	unix.SYS_RENAME:   {unix.SYS_RENAMEAT, func(a arguments) arguments { return arguments{here, a[0], here, a[1]} }},

	unix.SYS_PIPE:         {unix.SYS_PIPE2, withoutFlags},
	unix.SYS_EVENTFD:      {unix.SYS_EVENTFD2, withoutFlags},
	unix.SYS_EPOLL_CREATE: {unix.SYS_EPOLL_CREATE1, func(arguments) arguments { return arguments{} }},
	unix.SYS_EPOLL_WAIT:   {unix.SYS_EPOLL_PWAIT, func(a arguments) arguments { return a }},
}

func inFolder(a arguments) arguments { return arguments{here, a[0], a[1], a[2]} }

func withoutFlags(a arguments) arguments { return arguments{a[0]} }

func attachOldCalls(h bridge.Handlers) {
	for trap, newer := range oldCalls { // in any order
		h[trap] = func(c *bridge.Call) (int, error) {
			c.Args = newer.convert(c.Args)
			return h[newer.trap](c)
		}
	}
	h[unix.SYS_GETPGRP], h[unix.SYS_SELECT] = ownID, oldSelect
	h[unix.SYS_POLL] = func(c *bridge.Call) (int, error) { return pollcalls.Poll(c, pollcalls.Milliseconds(c.Int(2))) }
	h[unix.SYS_DUP2] = bridge.WithFile(func(c *bridge.Call, _ *bridge.Description) (int, error) {
		if c.Int(0) == c.Int(1) {
			return c.Int(0), nil
		}
		c.Args[2] = 0
		return h[unix.SYS_DUP3](c)
	})
}

func oldSelect(c *bridge.Call) (int, error) {
	if c.Args[4] == 0 {
		return pollcalls.Select(c, pollcalls.Forever)
	}
	t, err := bridge.Load[unix.Timeval](c.Process, c.Args[4])
	if err != nil {
		return 0, err
	}
	timeout, err := bridge.ToDuration(unix.Timespec{Sec: t.Sec + t.Usec/1e6, Nsec: t.Usec % 1e6 * 1000})
	if err != nil {
		return 0, err
	}
	return pollcalls.Select(c, timeout)
}
