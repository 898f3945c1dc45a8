package datagram

import "golang.org/x/sys/unix"

func enlargeBuffers(descriptor uintptr) {
	enlarge(int(descriptor), unix.SO_RCVBUFFORCE, unix.SO_RCVBUF)
	enlarge(int(descriptor), unix.SO_SNDBUFFORCE, unix.SO_SNDBUF)
}

// enlarge goes beyond the system's limit if the process may.
func enlarge(fd, forced, limited int) {
	if unix.SetsockoptInt(fd, unix.SOL_SOCKET, forced, BufferSize) != nil {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, limited, BufferSize)
	}
}
