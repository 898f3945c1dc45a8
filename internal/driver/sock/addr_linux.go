package sock

import (
	"encoding/binary"
	"net"
	"net/netip"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
)

// Addr is a socket address as the kernel lays it out. Its views as one
// family's struct are sound because Raw has the size and alignment of the
// largest.
type Addr struct {
	Raw unix.RawSockaddrAny
	Len uint32
}

// Clear readies a to be filled by the kernel.
func (a *Addr) Clear() {
	a.Raw.Addr.Family = unix.AF_UNSPEC
	a.Len = unix.SizeofSockaddrAny
}

// SetIP stores ap for an IPv6 socket or an IPv4 one.
func (a *Addr) SetIP(ap netip.AddrPort, v6 bool) error {
	ip := ap.Addr()
	if !v6 {
		if !ip.Is4() {
			return unix.EAFNOSUPPORT
		}
		*(*unix.RawSockaddrInet4)(unsafe.Pointer(&a.Raw)) = unix.RawSockaddrInet4{
			Family: unix.AF_INET, Port: swapPort(ap.Port()), Addr: ip.As4(),
		}
		a.Len = unix.SizeofSockaddrInet4
		return nil
	}
	scope, err := scopeOf(ip.Zone())
	*(*unix.RawSockaddrInet6)(unsafe.Pointer(&a.Raw)) = unix.RawSockaddrInet6{
		Family: unix.AF_INET6, Port: swapPort(ap.Port()), Addr: ip.As16(), Scope_id: scope,
	}
	a.Len = unix.SizeofSockaddrInet6
	return err
}

func (a *Addr) setPath(path string) error {
	raw := (*unix.RawSockaddrUnix)(unsafe.Pointer(&a.Raw))
	// A file's name needs room for a zero after it, and an abstract name does not.
	if path == "" || len(path) > len(raw.Path) || len(path) == len(raw.Path) && path[0] != '@' {
		return unix.EINVAL
	}
	*raw = unix.RawSockaddrUnix{Family: unix.AF_UNIX}
	for i := range len(path) {
		raw.Path[i] = int8(path[i])
	}
	a.Len = uint32(unsafe.Offsetof(raw.Path)) + uint32(len(path))
	if path[0] == '@' {
		raw.Path[0] = 0
	}
	return nil
}

// setPeer stores where a socket of the given kind is to send a datagram.
func (a *Addr) setPeer(to netip.AddrPort, k Kind) error {
	if k.Traits().IP {
		return a.SetIP(to, k.Inet6)
	}
	return a.setPath(driver.PeerPath(to))
}

// peer returns the address as the sender of a datagram.
func (a *Addr) peer() netip.AddrPort {
	if a.Raw.Addr.Family != unix.AF_UNIX {
		return a.IP()
	}
	raw := (*unix.RawSockaddrUnix)(unsafe.Pointer(&a.Raw))
	size := min(max(int(a.Len)-int(unsafe.Offsetof(raw.Path)), 0), len(raw.Path))
	name := unsafe.Slice((*byte)(unsafe.Pointer(&raw.Path)), size)
	if size > 0 && name[0] == 0 {
		return driver.PathPeer("@" + string(name[1:]))
	}
	return driver.PathPeer(unix.ByteSliceToString(name))
}

// IP returns the address, or the zero one if it is of another family.
func (a *Addr) IP() netip.AddrPort {
	switch a.Raw.Addr.Family {
	case unix.AF_INET:
		raw := (*unix.RawSockaddrInet4)(unsafe.Pointer(&a.Raw))
		return netip.AddrPortFrom(netip.AddrFrom4(raw.Addr), swapPort(raw.Port))
	case unix.AF_INET6:
		raw := (*unix.RawSockaddrInet6)(unsafe.Pointer(&a.Raw))
		ip := netip.AddrFrom16(raw.Addr).Unmap()
		if raw.Scope_id != 0 {
			ip = ip.WithZone(strconv.FormatUint(uint64(raw.Scope_id), 10))
		}
		return netip.AddrPortFrom(ip, swapPort(raw.Port))
	}
	return netip.AddrPort{}
}

// swapPort converts between the machine's byte order and the network's.
func swapPort(port uint16) uint16 {
	var b [2]byte
	binary.BigEndian.PutUint16(b[:], port)
	return binary.NativeEndian.Uint16(b[:])
}

func scopeOf(zone string) (uint32, error) {
	if zone == "" {
		return 0, nil
	}
	if n, err := strconv.ParseUint(zone, 10, 32); err == nil {
		return uint32(n), nil
	}
	ifi, err := net.InterfaceByName(zone)
	if err != nil {
		return 0, unix.ENODEV
	}
	return uint32(ifi.Index), nil
}
