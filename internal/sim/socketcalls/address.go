//go:build linux && (amd64 || arm64)

package socketcalls

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
)

// address is a struct sockaddr. The zero value is no address at all.
type address struct {
	family int
	ip     netip.AddrPort // never an IPv4 address in the form of an IPv6 one
	path   string         // an abstract name begins with @
	port   uint32         // for netlink
}

func loadAddress(c *bridge.Call, at uintptr, length int) (address, error) {
	const largest = 128 // struct sockaddr_storage
	if length < 2 || length > largest {
		return address{}, unix.EINVAL
	}
	b := make([]byte, length)
	if err := c.Get(at, b); err != nil {
		return address{}, err
	}
	return parseAddress(b)
}

// parseAddress takes two bytes at least.
func parseAddress(b []byte) (address, error) {
	a := address{family: int(binary.NativeEndian.Uint16(b))}
	switch a.family {
	case unix.AF_INET:
		if len(b) < unix.SizeofSockaddrInet4 {
			return a, unix.EINVAL
		}
		a.ip = netip.AddrPortFrom(netip.AddrFrom4([4]byte(b[4:])), binary.BigEndian.Uint16(b[2:]))
	case unix.AF_INET6:
		const withoutScope = unix.SizeofSockaddrInet6 - 4
		if len(b) < withoutScope {
			return a, unix.EINVAL
		}
		a.ip = netip.AddrPortFrom(netip.AddrFrom16([16]byte(b[8:])).Unmap(), binary.BigEndian.Uint16(b[2:]))
	case unix.AF_UNIX:
		if len(b) > unix.SizeofSockaddrUnix {
			return a, unix.EINVAL
		}
		a.path = parsePath(b[2:])
	}
	return a, nil
}

func parsePath(b []byte) string {
	if len(b) > 0 && b[0] == 0 {
		return "@" + string(b[1:])
	}
	path, _, _ := bytes.Cut(b, []byte{0})
	if bytes.HasPrefix(path, []byte("@")) {
		return "./" + string(path)
	}
	return string(path)
}

func isAbstract(path string) bool { return strings.HasPrefix(path, "@") }

func (a address) bytes() []byte {
	b := binary.NativeEndian.AppendUint16(nil, uint16(a.family))
	switch a.family {
	case unix.AF_UNSPEC:
		return nil
	case unix.AF_INET:
		var ip [12]byte // with its padding
		copy(ip[:], a.ip.Addr().AsSlice())
		return append(binary.BigEndian.AppendUint16(b, a.ip.Port()), ip[:]...)
	case unix.AF_INET6:
		var rest [24]byte // the flow, the address and the scope
		ip := a.ip.Addr().As16()
		copy(rest[4:], ip[:])
		return append(binary.BigEndian.AppendUint16(b, a.ip.Port()), rest[:]...)
	case unix.AF_NETLINK:
		return append(binary.NativeEndian.AppendUint32(append(b, 0, 0), a.port), 0, 0, 0, 0)
	}
	switch {
	case a.path == "":
		return b
	case isAbstract(a.path):
		return append(append(b, 0), a.path[1:]...)
	}
	return append(append(b, a.path...), 0)
}

// storeAddress writes as much of the address as there is room for, and then its whole length.
func storeAddress(c *bridge.Call, a address, at, lengthAt uintptr) error {
	if at == 0 {
		return nil
	}
	b := a.bytes()
	return storeSized(c, b, len(b), at, lengthAt)
}

// storeSized writes a result whose room is in a socklen_t. That then says how much
// was written, but whole at least.
func storeSized(c *bridge.Call, b []byte, whole int, at, lengthAt uintptr) error {
	room, err := bridge.Load[int32](c.Process, lengthAt)
	if err != nil {
		return err
	}
	if room < 0 {
		return unix.EINVAL
	}
	b = b[:min(len(b), int(room))]
	if err := c.Put(at, b); err != nil {
		return err
	}
	return bridge.Store(c.Process, lengthAt, int32(max(len(b), whole)))
}
