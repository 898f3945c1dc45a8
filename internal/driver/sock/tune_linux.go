package sock

import (
	"errors"
	"fmt"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
)

// ipOptions are the numbers of one IP version's socket options.
type ipOptions struct{ level, ttl, multicastTTL, receiveTTL, multicastAll uintptr }

var (
	options4 = ipOptions{unix.IPPROTO_IP, unix.IP_TTL, unix.IP_MULTICAST_TTL, unix.IP_RECVTTL, unix.IP_MULTICAST_ALL}
	options6 = ipOptions{unix.IPPROTO_IPV6, unix.IPV6_UNICAST_HOPS, unix.IPV6_MULTICAST_HOPS, unix.IPV6_RECVHOPLIMIT, unix.IPV6_MULTICAST_ALL}
)

// Tune gives an IP socket its TTL and its interface for multicast, has it told
// the TTL of each datagram, and joins the group if that is valid.
func Tune(descriptor uintptr, n driver.Network, v6 bool, group netip.Addr, o driver.Options) error {
	fd, t := int(descriptor), n.Traits()
	if !t.IP {
		return nil
	}
	v4 := !v6 || t.Ports // An IPv6 socket may carry IPv4 as well.
	if v4 {
		if err := options4.apply(fd, t.Datagram, o.TTL); err != nil {
			return err
		}
	}
	if v6 {
		if err := options6.apply(fd, t.Datagram, o.TTL); err != nil {
			return err
		}
	}
	ifi, err := multicastInterface(group, o)
	index := 0
	if ifi != nil && t.Datagram {
		index = ifi.Index
		err = sendThrough(fd, v4, v6, index)
	}
	if err != nil || !group.IsValid() {
		return err
	}
	return join(fd, group, index)
}

func (p *ipOptions) apply(fd int, datagram bool, ttl int) (err error) {
	if datagram {
		err = set(fd, setting{p.level, p.receiveTTL, 1})
	}
	if err == nil && ttl > 0 {
		err = set(fd, setting{p.level, p.ttl, int32(ttl)})
	}
	if err == nil && ttl > 0 && datagram {
		err = set(fd, setting{p.level, p.multicastTTL, int32(ttl)})
	}
	return err
}

// sendThrough chooses the interface for the multicast that a socket sends.
func sendThrough(fd int, v4, v6 bool, index int) (err error) {
	if v4 {
		err = unix.SetsockoptIPMreqn(fd, unix.IPPROTO_IP, unix.IP_MULTICAST_IF, &unix.IPMreqn{Ifindex: int32(index)})
	}
	if err == nil && v6 {
		err = unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_IF, index)
	}
	return os.NewSyscallError("setsockopt", err)
}

func join(fd int, group netip.Addr, index int) (err error) {
	p := &options4
	if group.Is4() {
		err = unix.SetsockoptIPMreqn(fd, unix.IPPROTO_IP, unix.IP_ADD_MEMBERSHIP, &unix.IPMreqn{Multiaddr: group.As4(), Ifindex: int32(index)})
	} else {
		p = &options6
		err = unix.SetsockoptIPv6Mreq(fd, unix.IPPROTO_IPV6, unix.IPV6_JOIN_GROUP, &unix.IPv6Mreq{Multiaddr: group.As16(), Interface: uint32(index)})
	}
	switch {
	case errors.Is(err, unix.ENODEV) && index == 0:
		return fmt.Errorf("join group: no route leads to it, so option Interface must say where: %w", err)
	case err != nil:
		return fmt.Errorf("join group: %w", err)
	}
	// Or it would hear the groups of every other socket too. IPv6 has the option since Linux 4.20.
	_ = set(fd, setting{p.level, p.multicastAll, 0})
	return nil
}
