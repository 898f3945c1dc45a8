//go:build (unix && !linux) || windows

package sock

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"

	"github.com/axle/axle/internal/driver"
)

// Tune gives an IP socket its TTL and its interface for multicast, and joins
// the group if that is valid.
func Tune(fd uintptr, n driver.Network, v6 bool, group netip.Addr, o driver.Options) error {
	t := n.Traits()
	ifi, err := multicastInterface(group, o)
	switch {
	case err != nil || !t.IP:
		return err
	case v6:
		return os.NewSyscallError("setsockopt", tune6(handle(fd), t.Datagram, group, ifi, o.TTL))
	}
	var through [4]byte
	if ifi != nil {
		through, err = addressOf(ifi)
		if err != nil {
			return err
		}
	}
	return os.NewSyscallError("setsockopt", tune4(handle(fd), t.Datagram, group, through, o.TTL))
}

func setTTL(fd handle, level, unicast, multicast int, datagram bool, ttl int) error {
	if ttl == 0 {
		return nil
	}
	if err := syscall.SetsockoptInt(fd, level, unicast, ttl); err != nil || !datagram {
		return err
	}
	return syscall.SetsockoptInt(fd, level, multicast, ttl)
}

func tune4(fd handle, datagram bool, group netip.Addr, through [4]byte, ttl int) error {
	err := setTTL(fd, syscall.IPPROTO_IP, syscall.IP_TTL, syscall.IP_MULTICAST_TTL, datagram, ttl)
	if err == nil && datagram && through != [4]byte{} {
		err = syscall.SetsockoptInet4Addr(fd, syscall.IPPROTO_IP, syscall.IP_MULTICAST_IF, through)
	}
	if err != nil || !group.IsValid() {
		return err
	}
	return syscall.SetsockoptIPMreq(fd, syscall.IPPROTO_IP, syscall.IP_ADD_MEMBERSHIP, &syscall.IPMreq{Multiaddr: group.As4(), Interface: through})
}

func tune6(fd handle, datagram bool, group netip.Addr, ifi *net.Interface, ttl int) error {
	err := setTTL(fd, syscall.IPPROTO_IPV6, syscall.IPV6_UNICAST_HOPS, syscall.IPV6_MULTICAST_HOPS, datagram, ttl)
	index := 0
	if err == nil && datagram && ifi != nil {
		index = ifi.Index
		err = syscall.SetsockoptInt(fd, syscall.IPPROTO_IPV6, syscall.IPV6_MULTICAST_IF, index)
	}
	if err != nil || !group.IsValid() {
		return err
	}
	return syscall.SetsockoptIPv6Mreq(fd, syscall.IPPROTO_IPV6, syscall.IPV6_JOIN_GROUP, &syscall.IPv6Mreq{Multiaddr: group.As16(), Interface: uint32(index)})
}

// addressOf returns the IPv4 address by which these systems know an interface.
func addressOf(ifi *net.Interface) ([4]byte, error) {
	addrs, err := ifi.Addrs()
	for _, a := range addrs {
		if n, ok := a.(*net.IPNet); ok && n.IP.To4() != nil {
			return [4]byte(n.IP.To4()), nil
		}
	}
	return [4]byte{}, errors.Join(fmt.Errorf("interface %q has no IPv4 address", ifi.Name), err)
}
