//go:build linux && (amd64 || arm64)

package bridge

import (
	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/world"
)

// reachMoment is called before a call's first attempt, and after its last one if
// that succeeded. A fault that is aimed there may end the process or crash its host.
func (c *Call) reachMoment(after bool) {
	if !c.Host.IsAimedAt() {
		return
	}
	if action := c.action(); action != "" {
		c.Host.Reach(world.Moment{Action: action, After: after})
	}
}

func (c *Call) action() world.Action {
	switch c.Trap {
	case unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_MSYNC, unix.SYS_SYNCFS, unix.SYS_SYNC:
		return world.Sync
	case unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2:
		return world.Rename
	case unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_PWRITE64, unix.SYS_SENDTO, unix.SYS_SENDMSG:
		switch d, err := c.Files.Get(c.Int(0)); {
		case err != nil:
		case d.Type == unix.S_IFSOCK:
			return world.Reply
		case d.Flags&unix.O_DSYNC != 0:
			return world.Sync
		}
	}
	return ""
}
