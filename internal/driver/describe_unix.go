//go:build unix

package driver

import (
	"errors"
	"net/netip"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

var (
	errRegularFile = errors.New("a regular file cannot be polled; read and write it in an offload")
	errFolder      = errors.New("a folder cannot be polled")
	errIdleSocket  = errors.New("the socket is neither connected nor listening")
)

func describe(fd int) (Description, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return Description{}, os.NewSyscallError("fstat", err)
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return Description{}, errRegularFile
	case unix.S_IFDIR:
		return Description{}, errFolder
	case unix.S_IFSOCK:
		return describeSocket(fd)
	}
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	access := flags & unix.O_ACCMODE
	return Description{Network: File, ReadOnly: access == unix.O_RDONLY, WriteOnly: access == unix.O_WRONLY},
		os.NewSyscallError("fcntl", err)
}

func describeSocket(fd int) (d Description, err error) {
	style, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE)
	if err != nil {
		return d, os.NewSyscallError("getsockopt", err)
	}
	local, _ := unix.Getsockname(fd) // It fails for a family that has no address to tell.
	peer, err := unix.Getpeername(fd)
	alone := errors.Is(err, unix.ENOTCONN)

	d.Local, d.Peer = ipOf(local), ipOf(peer)
	_, d.Inet6 = local.(*unix.SockaddrInet6)
	d.Network, d.Raw = networkOf(fd, style, local), style == unix.SOCK_RAW
	d.Listens = alone && d.Network.Traits().Listens
	if alone && (style == unix.SOCK_STREAM || style == unix.SOCK_SEQPACKET) {
		// Where the system will not say, as on macOS, accepting finds out.
		if listening, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN); err == nil && listening == 0 {
			return d, errIdleSocket
		}
		d.Listens, d.Accepts = true, true
	}
	if d.Listens {
		peer = local
	}
	if named, ok := peer.(*unix.SockaddrUnix); ok && named.Name != "@" {
		d.Path = named.Name
	}
	return d, nil
}

func networkOf(fd, style int, local unix.Sockaddr) Network {
	_, isUnix := local.(*unix.SockaddrUnix)
	isIP := ipOf(local).IsValid()
	switch protocol := protocolOf(fd); {
	case style == unix.SOCK_STREAM && isIP:
		return TCP
	case style == unix.SOCK_STREAM:
		return Unix // which is what any stream without an IP address behaves as
	case isIP && protocol == unix.IPPROTO_ICMP:
		return ICMP4
	case isIP && protocol == unix.IPPROTO_ICMPV6:
		return ICMP6
	case style == unix.SOCK_DGRAM && isIP:
		return UDP
	case style == unix.SOCK_DGRAM && isUnix:
		return Unixgram
	}
	return Packet
}

func ipOf(a unix.Sockaddr) netip.AddrPort {
	switch a := a.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
	case *unix.SockaddrInet6:
		ip := netip.AddrFrom16(a.Addr).Unmap()
		if a.ZoneId != 0 {
			ip = ip.WithZone(strconv.FormatUint(uint64(a.ZoneId), 10))
		}
		return netip.AddrPortFrom(ip, uint16(a.Port))
	}
	return netip.AddrPort{}
}
