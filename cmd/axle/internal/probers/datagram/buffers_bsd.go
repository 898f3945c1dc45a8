//go:build darwin || freebsd

package datagram

import "golang.org/x/sys/unix"

func enlargeBuffers(descriptor uintptr) {
	_ = unix.SetsockoptInt(int(descriptor), unix.SOL_SOCKET, unix.SO_RCVBUF, BufferSize)
	_ = unix.SetsockoptInt(int(descriptor), unix.SOL_SOCKET, unix.SO_SNDBUF, BufferSize)
}
