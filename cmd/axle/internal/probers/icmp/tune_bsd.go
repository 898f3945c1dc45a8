//go:build darwin || freebsd

package icmp

import "golang.org/x/sys/unix"

const canForbidFragments = true

// tune sets a new socket's options. Only the one that a module asks for must succeed.
func tune(fd uintptr, o socketOptions) error {
	if o.dontFragment {
		return unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_DONTFRAG, 1)
	}
	return nil
}
