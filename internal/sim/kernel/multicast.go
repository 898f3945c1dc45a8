package kernel

import (
	"net/netip"
	"slices"

	"github.com/axle/axle/internal/driver"
)

// All hosts are on one segment, which has these broadcast addresses.
var (
	limitedBroadcast = netip.AddrFrom4([4]byte{255, 255, 255, 255})
	SubnetBroadcast  = netip.AddrFrom4([4]byte{10, 255, 255, 255})
)

// isGroup reports whether an address is for multicast or broadcast.
func isGroup(a netip.Addr) bool { return a.IsMulticast() || IsBroadcast(a) }

// IsBroadcast reports whether an address is one of the segment's for broadcast.
func IsBroadcast(a netip.Addr) bool { return a == limitedBroadcast || a == SubnetBroadcast }

func ttlFor(to netip.Addr) int {
	if to.IsMulticast() {
		return multicastTTL
	}
	return defaultTTL
}

// join turns a binding to a group's address into one to every address, which
// it shares with other members.
func (b *Binding) join() {
	b.groups, b.addr = []netip.Addr{b.addr.WithZone("")}, unspecifiedLike(b.addr)
	b.options.ReusePort, b.options.V6Only = true, true
}

// Join has the socket hear what is sent to a multicast group.
func (u *DatagramSocket) Join(group netip.Addr) { u.binding.groups = append(u.binding.groups, group) }

// Leave undoes Join.
func (u *DatagramSocket) Leave(group netip.Addr) {
	u.binding.groups = slices.DeleteFunc(u.binding.groups, func(a netip.Addr) bool { return a == group })
}

func unspecifiedLike(a netip.Addr) netip.Addr {
	if a.Is4() {
		return netip.IPv4Unspecified()
	}
	return netip.IPv6Unspecified()
}

// members returns the host's sockets that hear a datagram to a group. A ping
// to one has none, as Linux ignores that by default.
func (k *Kernel) members(g packet) (found []*DatagramSocket) {
	to := g.to.Addr().WithZone("")
	for _, b := range k.bindings[place{network: driver.UDP, port: g.to.Port()}] {
		if slices.Contains(b.groups, to) || !to.IsMulticast() && b.covers(to) {
			found = append(found, b.socket.(*DatagramSocket))
		}
	}
	return found
}
