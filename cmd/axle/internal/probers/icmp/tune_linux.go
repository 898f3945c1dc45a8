package icmp

import (
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
	"golang.org/x/sys/unix"
)

const canForbidFragments = true

// tune sets a new socket's options. Only the one that a module asks for must succeed.
func tune(descriptor uintptr, o socketOptions) error {
	fd := int(descriptor)
	hearOnlyReplies(fd, o.v6)
	if o.dontFragment {
		return unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_MTU_DISCOVER, unix.IP_PMTUDISC_DO)
	}
	return nil
}

// hearOnlyReplies spares a raw socket the host's other ICMP. A ping socket
// needs no filter, and refuses it. A bit that is set blocks its type.
func hearOnlyReplies(fd int, v6 bool) {
	if !v6 {
		_ = unix.SetsockoptInt(fd, unix.SOL_RAW, unix.ICMP_FILTER, ^(1 << ipv4.ICMPTypeEchoReply))
		return
	}
	var filter unix.ICMPv6Filter
	for i := range filter.Data {
		filter.Data[i] = ^uint32(0)
	}
	filter.Data[ipv6.ICMPTypeEchoReply/32] &^= 1 << (ipv6.ICMPTypeEchoReply % 32)
	_ = unix.SetsockoptICMPv6Filter(fd, unix.SOL_ICMPV6, unix.ICMPV6_FILTER, &filter)
}
