//go:build unix && !solaris

package portable

import (
	"cmp"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func reusePort(c syscall.RawConn) error {
	var refusal error
	err := c.Control(func(fd uintptr) { refusal = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) })
	return cmp.Or(err, os.NewSyscallError("setsockopt", refusal))
}
