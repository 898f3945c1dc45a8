//go:build linux && (amd64 || arm64)

package socketcalls

import (
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/sim/world"
)

// Every host has two interfaces.
const loopbackIndex, ethernetIndex = 1, 2

func interfaceOf(a netip.Addr) uint32 {
	if a.IsLoopback() {
		return loopbackIndex
	}
	return ethernetIndex
}

// netlink is a routing socket that lists the host's interfaces and addresses.
type netlink struct {
	base
	replies [][]byte
}

func (*netlink) bind(address) error                  { return nil }
func (*netlink) connect(*bridge.Call, address) error { return nil }
func (*netlink) shutdown(int) error                  { return unix.EOPNOTSUPP }
func (*netlink) peer() (address, error)              { return address{family: unix.AF_NETLINK}, nil }
func (*netlink) takeError() error                    { return nil }
func (*netlink) applyOptions()                       {}
func (*netlink) Close()                              {}

func (n *netlink) local() address {
	return address{family: unix.AF_NETLINK, port: uint32(n.process.PID)}
}

func (n *netlink) Poll() uint32 { return unix.POLLOUT | bridge.If(len(n.replies) > 0, unix.POLLIN) }

func (n *netlink) Read(c *bridge.Call, most int) ([]byte, error) { return readMessage(c, n, most) }

func (n *netlink) receive(c *bridge.Call, _, flags int) (message, error) {
	if len(n.replies) == 0 {
		return message{}, n.wait(c, flags, receiveTimeout)
	}
	m := message{data: n.replies[0], from: address{family: unix.AF_NETLINK}}
	if flags&unix.MSG_PEEK == 0 {
		n.replies = n.replies[1:]
	}
	return m, nil
}

func (n *netlink) send(c *bridge.Call, buffers []bridge.Buffer, _ address, _ int) (int, error) {
	b, err := gatherMessage(c, buffers)
	if err != nil {
		return 0, err
	}
	return n.Write(c, b)
}

func (n *netlink) Write(c *bridge.Call, b []byte) (int, error) {
	const mostUnread = 64
	var request [1]unix.NlMsghdr
	if len(b) <= unix.SizeofNlMsghdr {
		return 0, unix.EINVAL
	}
	if len(n.replies) == mostUnread {
		return 0, unix.ENOBUFS
	}
	copy(bridge.BytesOf(request[:]), b)
	var reply []byte
	add := func(kind uint16, parts ...[]byte) {
		body := slices.Concat(parts...)
		header := unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + len(body)), Type: kind, Flags: unix.NLM_F_MULTI, Seq: request[0].Seq, Pid: n.local().port}
		reply = slices.Concat(reply, bytesOf(header), body)
	}
	switch request[0].Type {
	case unix.RTM_GETLINK:
		listLinks(n.kernel.Host, add)
	case unix.RTM_GETADDR:
		listAddresses(n.kernel.Host, b[unix.SizeofNlMsghdr], add)
	default:
		c.Lacks(fmt.Sprint("netlink request ", request[0].Type))
		return 0, unix.EOPNOTSUPP
	}
	add(unix.NLMSG_DONE, bytesOf(int32(0)))
	n.replies = append(n.replies, reply)
	n.queue.Notify(unix.POLLIN)
	return len(b), nil
}

func attribute(kind uint16, value []byte) []byte {
	header := unix.RtAttr{Len: uint16(unix.SizeofRtAttr + len(value)), Type: kind}
	return slices.Concat(bytesOf(header), value, make([]byte, -len(value)&3))
}

func listLinks(h *world.Host, add func(uint16, ...[]byte)) {
	const up = unix.IFF_UP | unix.IFF_RUNNING | unix.IFF_LOWER_UP
	link := func(info unix.IfInfomsg, name string, mtu uint32, hardware []byte) {
		add(unix.RTM_NEWLINK, bytesOf(info), attribute(unix.IFLA_IFNAME, []byte(name+"\x00")),
			attribute(unix.IFLA_MTU, bytesOf(mtu)), attribute(unix.IFLA_ADDRESS, hardware))
	}
	link(unix.IfInfomsg{Type: unix.ARPHRD_LOOPBACK, Index: loopbackIndex, Flags: up | unix.IFF_LOOPBACK}, "lo", 65536, make([]byte, 6))
	link(unix.IfInfomsg{Type: unix.ARPHRD_ETHER, Index: ethernetIndex, Flags: up | unix.IFF_BROADCAST | unix.IFF_MULTICAST},
		"eth0", 1500, append([]byte{2, 0}, h.V4.AsSlice()...))
}

func listAddresses(h *world.Host, wanted uint8, add func(uint16, ...[]byte)) {
	for _, p := range []netip.Prefix{
		netip.PrefixFrom(world.Loopback4, 8), netip.PrefixFrom(h.V4, 8), netip.PrefixFrom(world.Loopback6, 128), netip.PrefixFrom(h.V6, 64),
	} {
		a := p.Addr()
		info := unix.IfAddrmsg{Family: unix.AF_INET6, Prefixlen: uint8(p.Bits()), Flags: unix.IFA_F_PERMANENT, Index: interfaceOf(a)}
		attributes := attribute(unix.IFA_ADDRESS, a.AsSlice())
		if a.Is4() {
			info.Family, attributes = unix.AF_INET, append(attributes, attribute(unix.IFA_LOCAL, a.AsSlice())...)
		}
		if wanted == unix.AF_UNSPEC || wanted == info.Family {
			add(unix.RTM_NEWADDR, bytesOf(info), attributes)
		}
	}
}
