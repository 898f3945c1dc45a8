//go:build linux && (amd64 || arm64)

package socketcalls

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/sim/bridge"
)

type option struct{ level, name int }

// The options that change what a socket does.
var (
	reuseAddress   = option{unix.SOL_SOCKET, unix.SO_REUSEADDR}
	reusePort      = option{unix.SOL_SOCKET, unix.SO_REUSEPORT}
	broadcast      = option{unix.SOL_SOCKET, unix.SO_BROADCAST}
	keepAlive      = option{unix.SOL_SOCKET, unix.SO_KEEPALIVE}
	linger         = option{unix.SOL_SOCKET, unix.SO_LINGER}
	receiveTimeout = option{unix.SOL_SOCKET, unix.SO_RCVTIMEO}
	sendTimeout    = option{unix.SOL_SOCKET, unix.SO_SNDTIMEO}
	keepAliveIdle  = option{unix.IPPROTO_TCP, unix.TCP_KEEPIDLE}
	userTimeout    = option{unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT}
	ttl            = option{unix.IPPROTO_IP, unix.IP_TTL}
	multicastTTL   = option{unix.IPPROTO_IP, unix.IP_MULTICAST_TTL}
	receiveTTL     = option{unix.IPPROTO_IP, unix.IP_RECVTTL}
	receiveInfo4   = option{unix.IPPROTO_IP, unix.IP_PKTINFO}
	v6Only         = option{unix.IPPROTO_IPV6, unix.IPV6_V6ONLY}
	hops           = option{unix.IPPROTO_IPV6, unix.IPV6_UNICAST_HOPS}
	multicastHops  = option{unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_HOPS}
	receiveHops    = option{unix.IPPROTO_IPV6, unix.IPV6_RECVHOPLIMIT}
	receiveInfo6   = option{unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO}
)

// defaultBuffer is what SO_RCVBUF and SO_SNDBUF say. The real size is Faults.Buffer.
const defaultBuffer = 208 << 10

// form is the value that an option takes.
type form struct {
	size    int // of a value that is no int
	initial int
	// accept returns the number to keep, and whether it is allowed. Nil allows all.
	accept func(int32) (int32, bool)
}

var (
	flag   = form{accept: func(n int32) (int32, bool) { return int32(bridge.If(n != 0, 1)), true }}
	flagOn = form{initial: 1, accept: flag.accept}
	buffer = form{initial: defaultBuffer, accept: func(n int32) (int32, bool) { return 2 * min(max(n, 2304), defaultBuffer), true }}
)

func between(least, most int32, initial int) form {
	return form{initial: initial, accept: func(n int32) (int32, bool) { return n, least <= n && n <= most }}
}

// forms has every option that can be set. Those without a name above are only remembered.
var forms = map[option]form{
	reuseAddress: flag, reusePort: flag, broadcast: flag, keepAlive: flag,
	linger: {size: unix.SizeofLinger}, receiveTimeout: {size: 16}, sendTimeout: {size: 16},
	{unix.SOL_SOCKET, unix.SO_RCVBUF}: buffer, {unix.SOL_SOCKET, unix.SO_RCVBUFFORCE}: buffer,
	{unix.SOL_SOCKET, unix.SO_SNDBUF}: buffer, {unix.SOL_SOCKET, unix.SO_SNDBUFFORCE}: buffer,
	{unix.SOL_SOCKET, unix.SO_PRIORITY}: {}, {unix.SOL_SOCKET, unix.SO_MARK}: {},

	keepAliveIdle: between(1, 32767, 7200), userTimeout: between(0, 1<<31-1, 0),
	{unix.IPPROTO_TCP, unix.TCP_KEEPINTVL}: between(1, 32767, 75), {unix.IPPROTO_TCP, unix.TCP_KEEPCNT}: between(1, 127, 9),
	{unix.IPPROTO_TCP, unix.TCP_NODELAY}: flag, {unix.IPPROTO_TCP, unix.TCP_CORK}: flag,
	{unix.IPPROTO_TCP, unix.TCP_QUICKACK}: flagOn, {unix.IPPROTO_TCP, unix.TCP_DEFER_ACCEPT}: {},
	{unix.IPPROTO_TCP, unix.TCP_FASTOPEN}: {}, {unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT}: {},
	{unix.IPPROTO_TCP, unix.TCP_MAXSEG}: {initial: 1448},

	ttl: between(-1, 255, 64), multicastTTL: between(-1, 255, 1), receiveTTL: flag, receiveInfo4: flag,
	{unix.IPPROTO_IP, unix.IP_TOS}: {}, {unix.IPPROTO_IP, unix.IP_RECVTOS}: flag,
	{unix.IPPROTO_IP, unix.IP_MTU_DISCOVER}: {initial: 1}, {unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT}: flag,
	{unix.IPPROTO_IP, unix.IP_MULTICAST_IF}: {}, {unix.IPPROTO_IP, unix.IP_MULTICAST_LOOP}: flagOn,
	{unix.IPPROTO_IP, unix.IP_MULTICAST_ALL}: flagOn,

	v6Only: flag, hops: between(-1, 255, 64), multicastHops: between(-1, 255, 1), receiveHops: flag, receiveInfo6: flag,
	{unix.IPPROTO_IPV6, unix.IPV6_TCLASS}: {}, {unix.IPPROTO_IPV6, unix.IPV6_RECVTCLASS}: flag,
	{unix.IPPROTO_IPV6, unix.IPV6_MTU_DISCOVER}: {initial: 1}, {unix.IPPROTO_IPV6, unix.IPV6_DONTFRAG}: flag,
	{unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_IF}: {}, {unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_LOOP}: flagOn,
	{unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_ALL}: flagOn,
}

func (b *base) number(o option) int {
	if value, ok := b.options[o]; ok {
		return int(int32(binary.NativeEndian.Uint32(value)))
	}
	return forms[o].initial
}

func (b *base) isSet(o option) bool { return b.number(o) != 0 }

// timeout reads a struct timeval; 0 means none.
func (b *base) timeout(o option) time.Duration {
	var t [1]unix.Timeval
	copy(bridge.BytesOf(t[:]), b.options[o])
	d, _ := bridge.ToDuration(unix.Timespec{Sec: t[0].Sec, Nsec: 1000 * t[0].Usec}) // A bad one is none.
	return d
}

func (b *base) resetsOnClose() bool {
	return b.isSet(linger) && binary.NativeEndian.Uint32(b.options[linger][4:]) == 0
}

func ttlOption(to netip.Addr) option {
	switch {
	case to.Is4() && to.IsMulticast():
		return multicastTTL
	case to.Is4():
		return ttl
	case to.IsMulticast():
		return multicastHops
	}
	return hops
}

// checkLevel says why the socket has no options at a level, if it has none.
func (b *base) checkLevel(level int) error {
	switch {
	case level == unix.SOL_SOCKET:
	case b.isUnix():
		return unix.EOPNOTSUPP
	case level == unix.IPPROTO_TCP && b.network != driver.TCP, level == unix.IPPROTO_IPV6 && b.family != unix.AF_INET6:
		return unix.ENOPROTOOPT
	}
	return nil
}

func lacks(c *bridge.Call, o option) error {
	c.Lacks(fmt.Sprintf("socket option %d at level %d", o.name, o.level))
	return unix.ENOPROTOOPT
}

func setOption(c *bridge.Call, s socket) (int, error) {
	const longest = 256
	b, o := s.common(), option{c.Int(1), c.Int(2)}
	if err := b.checkLevel(o.level); err != nil {
		return 0, err
	}
	value := make([]byte, min(max(c.Int(4), 0), longest))
	if err := c.Get(c.Args[3], value); err != nil {
		return 0, err
	}
	if m, ok := memberships[o]; ok {
		return 0, m.change(s, value)
	}
	f, known := forms[o]
	if len(value) == 1 && o.level == unix.IPPROTO_IP {
		value = bytesOf(int32(value[0]))
	}
	size := max(f.size, 4)
	switch {
	case !known:
		return 0, lacks(c, o)
	case len(value) < size:
		return 0, unix.EINVAL
	case f.accept != nil:
		n, ok := f.accept(int32(binary.NativeEndian.Uint32(value)))
		if !ok {
			return 0, unix.EINVAL
		}
		if n < 0 {
			n = int32(f.initial)
		}
		value = bytesOf(n)
	}
	b.options[o] = value[:size]
	s.applyOptions()
	return 0, nil
}

// membership is an option that joins or leaves a multicast group.
type membership struct {
	join bool
	size int // of the group's address, with which the value begins
}

var memberships = map[option]membership{
	{unix.IPPROTO_IP, unix.IP_ADD_MEMBERSHIP}: {true, 4}, {unix.IPPROTO_IP, unix.IP_DROP_MEMBERSHIP}: {false, 4},
	{unix.IPPROTO_IPV6, unix.IPV6_JOIN_GROUP}: {true, 16}, {unix.IPPROTO_IPV6, unix.IPV6_LEAVE_GROUP}: {false, 16},
}

func (m membership) change(s socket, value []byte) error {
	d, ok := s.(*datagrams)
	if !ok {
		return unix.EPROTO
	}
	group, _ := netip.AddrFromSlice(value[:min(m.size, len(value))])
	switch member := slices.Contains(d.groups, group); {
	case !group.IsMulticast():
		return unix.EINVAL
	case m.join && member:
		return unix.EADDRINUSE
	case !m.join && !member:
		return unix.EADDRNOTAVAIL
	case m.join:
		d.groups = append(d.groups, group)
		if d.socket != nil {
			d.socket.Join(group)
		}
	default:
		d.groups = slices.DeleteFunc(d.groups, func(a netip.Addr) bool { return a == group })
		if d.socket != nil {
			d.socket.Leave(group)
		}
	}
	return nil
}

func getOption(c *bridge.Call, s socket) (int, error) {
	b, o := s.common(), option{c.Int(1), c.Int(2)}
	if err := b.checkLevel(o.level); err != nil {
		if b.family == unix.AF_INET {
			err = unix.EOPNOTSUPP
		}
		return 0, err
	}
	value := b.options[o]
	if f, known := forms[o]; value == nil && known {
		value = append(bytesOf(int32(f.initial)), make([]byte, max(f.size-4, 0))...)
	} else if !known && o.level == unix.SOL_SOCKET {
		value = fact(s, o.name)
	}
	if value == nil {
		return 0, lacks(c, o)
	}
	return 0, storeSized(c, value, 0, c.Args[3], c.Args[4])
}

// fact returns an option that can only be read, or nil.
func fact(s socket, name int) []byte {
	switch b := s.common(); name {
	case unix.SO_ERROR:
		errno, _ := errors.AsType[unix.Errno](s.takeError())
		return bytesOf(int32(errno))
	case unix.SO_TYPE:
		return bytesOf(int32(b.kind))
	case unix.SO_DOMAIN:
		return bytesOf(int32(b.family))
	case unix.SO_PROTOCOL:
		return bytesOf(int32(b.protocol))
	case unix.SO_ACCEPTCONN:
		st, ok := s.(*stream)
		return bytesOf(bridge.If(ok && st.listener != nil, 1))
	case unix.SO_PEERCRED:
		return bytesOf(unix.Ucred{}) // root, with an id that cannot be seen from here
	case unix.SO_MEMINFO:
		var counts [unix.SK_MEMINFO_VARS]uint32
		if d, ok := s.(*datagrams); ok && d.socket != nil {
			counts[unix.SK_MEMINFO_DROPS] = uint32(d.socket.Dropped())
		}
		return bytesOf(counts)
	}
	return nil
}
