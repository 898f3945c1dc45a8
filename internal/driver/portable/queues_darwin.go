package portable

import (
	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
)

// The send buffer keeps bytes until the peer has acknowledged them.
func queuesAreEmpty(fd int, _ driver.Network) bool {
	for _, queue := range [...]int{unix.SO_NWRITE, unix.SO_NREAD} {
		if n, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, queue); err != nil || n > 0 {
			return false
		}
	}
	return true
}
