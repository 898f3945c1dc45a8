package driver

import "golang.org/x/sys/unix"

// protocolOf returns a socket's protocol number, or 0.
func protocolOf(fd int) int {
	protocol, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PROTOCOL)
	return protocol
}
