package simulated

import (
	"net/netip"

	"github.com/axle/axle/internal/driver"
)

// All machines are on one segment, which has these broadcast addresses.
var (
	limitedBroadcast = netip.AddrFrom4([4]byte{255, 255, 255, 255})
	subnetBroadcast  = netip.AddrFrom4([4]byte{10, 255, 255, 255})
)

// isGroup reports whether an address is for multicast or broadcast.
func isGroup(a netip.Addr) bool {
	return a.IsMulticast() || a == limitedBroadcast || a == subnetBroadcast
}

func ttlFor(to netip.Addr) int {
	if to.IsMulticast() {
		return multicastTTL
	}
	return defaultTTL
}

// join turns a binding to a group's address into one to every address, which
// it shares with other members.
func (b *binding) join() {
	b.group, b.addr = b.addr.WithZone(""), unspecifiedLike(b.addr)
	b.options.ReusePort, b.options.V6Only = true, true
}

func unspecifiedLike(a netip.Addr) netip.Addr {
	if a.Is4() {
		return netip.IPv4Unspecified()
	}
	return netip.IPv6Unspecified()
}

// members returns the machine's sockets that hear a datagram to a group. A ping
// to one has none, as Linux ignores that by default.
func (m *Machine) members(g datagram) (found []*datagramSocket) {
	to := g.to.Addr().WithZone("")
	for _, b := range m.bindings[place{network: driver.UDP, port: g.to.Port()}] {
		if b.group == to || !to.IsMulticast() && b.covers(to) {
			found = append(found, b.socket.(*datagramSocket))
		}
	}
	return found
}
