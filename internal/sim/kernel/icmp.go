package kernel

import (
	"encoding/binary"
	"net/netip"

	"github.com/axle/axle/internal/driver"
)

// An ICMP socket is a ping socket: it sends only echo requests, and its port
// becomes their identifier.

// The types of ICMP message.
const (
	echoRequest4, echoReply4 = 8, 0
	echoRequest6, echoReply6 = 128, 129
)

func (g packet) isEchoRequest() bool {
	return len(g.data) >= driver.ICMPHeader && g.data[1] == 0 &&
		(g.network == driver.ICMP4 && g.data[0] == echoRequest4 || g.network == driver.ICMP6 && g.data[0] == echoRequest6)
}

// echoReply turns a request into the answer of the host that it has reached.
func (g packet) echoReply() packet {
	binary.BigEndian.PutUint16(g.data[4:], g.from.Port())
	g.from, g.to, g.ttl = netip.AddrPortFrom(g.to.Addr(), 0), g.from, defaultTTL
	if g.network == driver.ICMP4 {
		g.data[0] = echoReply4
		driver.SetChecksum(g.data)
		return g
	}
	// For IPv6 the sum also covers the addresses, the length and the protocol.
	const protocol = 58
	g.data[0] = echoReply6
	covered := append(append([]byte(nil), g.data...), make([]byte, len(g.data)%2)...)
	covered = append(append(covered, g.from.Addr().AsSlice()...), g.to.Addr().AsSlice()...)
	covered = append(binary.BigEndian.AppendUint32(covered, uint32(len(g.data))), 0, protocol)
	driver.SetChecksum(covered)
	copy(g.data, covered)
	return g
}
