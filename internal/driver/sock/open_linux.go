package sock

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
)

// maxKeepAlive is the longest keep-alive time that Linux takes, in seconds.
const maxKeepAlive = math.MaxInt16

// Listen returns a bound socket, which listens unless it is for datagrams.
func Listen(at driver.Endpoint, o driver.Options) (int, Kind, error) {
	if at.Network.Traits().IP && !at.Addr.Addr().IsValid() {
		at.Addr = netip.AddrPortFrom(netip.IPv6Unspecified(), at.Addr.Port())
		if at.Network != driver.ICMP4 {
			if fd, k, err := Listen(at, o); !errors.Is(err, unix.EAFNOSUPPORT) {
				return fd, k, err
			}
		}
		at.Addr = netip.AddrPortFrom(netip.IPv4Unspecified(), at.Addr.Port())
	}
	group := Group(at)
	if group.IsValid() {
		at.Addr, o.V6Only = netip.AddrPortFrom(wildcard(group), at.Addr.Port()), true
	}
	var addr Addr
	fd, k, err := open(at, &addr)
	if err != nil {
		return -1, k, err
	}
	k.Listens, k.Accepts = true, !k.Traits().Datagram
	err = set(fd, listenSettings(k, group, o)...)
	if err == nil {
		err = configure(fd, k, at, group, o)
	}
	if err == nil {
		err = bind(fd, &addr)
	}
	if err == nil && k.Accepts {
		// The kernel cuts the backlog down to net.core.somaxconn.
		err = os.NewSyscallError("listen", unix.Listen(fd, math.MaxUint16))
	}
	if err != nil {
		Close(fd, false)
		return -1, k, err
	}
	return fd, k, nil
}

func wildcard(like netip.Addr) netip.Addr {
	if like.Is4() {
		return netip.IPv4Unspecified()
	}
	return netip.IPv6Unspecified()
}

func listenSettings(k Kind, group netip.Addr, o driver.Options) (settings []setting) {
	if !k.Traits().Ports {
		return nil
	}
	if k.Accepts || group.IsValid() {
		settings = append(settings, setting{unix.SOL_SOCKET, unix.SO_REUSEADDR, 1})
	}
	if o.ReusePort {
		settings = append(settings, setting{unix.SOL_SOCKET, unix.SO_REUSEPORT, 1})
	}
	if k.Inet6 {
		only := setting{unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0}
		if o.V6Only {
			only.value = 1
		}
		settings = append(settings, only)
	}
	return settings
}

// prepare makes a socket ready to connect.
func prepare(fd int, k Kind, to driver.Endpoint, o driver.Options) error {
	switch err := configure(fd, k, to, netip.Addr{}, o); {
	case err != nil:
		return err
	case k.Network == driver.Unixgram:
		return Autobind(uintptr(fd))
	case !o.Source.IsValid() || !k.Traits().IP:
		return nil
	}
	var addr Addr
	if err := addr.SetIP(netip.AddrPortFrom(o.Source, 0), k.Inet6); err != nil {
		return os.NewSyscallError("bind", err)
	}
	// Leaving the port to connect lets one port serve many destinations.
	// Without the option, binding still works.
	_ = set(fd, setting{unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1})
	return bind(fd, &addr)
}

// Autobind gives a unix socket an abstract name, so that it can be answered.
func Autobind(fd uintptr) error {
	a := Addr{Len: 2} // The family alone asks the kernel to choose.
	a.Raw.Addr.Family = unix.AF_UNIX
	return bind(int(fd), &a)
}

// open makes a socket for an endpoint, and stores that in addr.
func open(e driver.Endpoint, addr *Addr) (fd int, k Kind, err error) {
	k = Kind{Network: e.Network, Inet6: e.Addr.Addr().Is6()}
	if k.Traits().IP {
		err = addr.SetIP(e.Addr, k.Inet6)
	} else {
		err = addr.setPath(e.Path)
	}
	if err != nil {
		return -1, k, os.NewSyscallError("address", err)
	}
	switch family := int(addr.Raw.Addr.Family); {
	case e.Network == driver.ICMP4:
		fd, k.Raw, err = openICMP(family, unix.IPPROTO_ICMP)
	case e.Network == driver.ICMP6:
		fd, k.Raw, err = openICMP(family, unix.IPPROTO_ICMPV6)
	case k.Traits().Datagram:
		fd, err = socket(family, unix.SOCK_DGRAM, 0)
	default:
		fd, err = socket(family, unix.SOCK_STREAM, 0)
	}
	return fd, k, err
}

func socket(family, style, protocol int) (int, error) {
	fd, err := unix.Socket(family, style|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, protocol)
	return fd, os.NewSyscallError("socket", err)
}

// openICMP makes a ping socket if that is allowed, or else a raw one.
func openICMP(family, protocol int) (fd int, raw bool, err error) {
	fd, err = socket(family, unix.SOCK_DGRAM, protocol)
	if !errors.Is(err, os.ErrPermission) && !errors.Is(err, unix.EPROTONOSUPPORT) {
		return fd, false, err
	}
	fd, err = socket(family, unix.SOCK_RAW, protocol)
	if errors.Is(err, os.ErrPermission) {
		err = fmt.Errorf("no permission to ping: add group %d to the sysctl net.ipv4.ping_group_range, "+
			"or grant the capability CAP_NET_RAW: %w", os.Getegid(), err)
	}
	return fd, true, err
}

// configure applies the settings that accepted sockets inherit from a listener,
// and then the user's own.
func configure(fd int, k Kind, e driver.Endpoint, group netip.Addr, o driver.Options) (err error) {
	switch k.Network {
	case driver.TCP:
		err = configureTCP(fd, o)
	case driver.UDP, driver.ICMP4:
		err = set(fd, setting{unix.SOL_SOCKET, unix.SO_BROADCAST, 1})
	}
	if err == nil {
		err = Tune(uintptr(fd), k.Network, k.Inet6, group, o)
	}
	if err != nil || o.Control == nil {
		return err
	}
	name, address := k.Traits().Name, e.Path
	switch {
	case k.Traits().Ports && k.Inet6:
		name, address = name+"6", e.Addr.String()
	case k.Traits().Ports:
		name, address = name+"4", e.Addr.String()
	case k.Traits().IP:
		address = e.Addr.Addr().String()
	}
	return control(fd, name, address, o)
}

func configureTCP(fd int, o driver.Options) error {
	if err := set(fd, setting{unix.IPPROTO_TCP, unix.TCP_NODELAY, 1}); err != nil || o.KeepAlive <= 0 {
		return err
	}
	seconds := int32(min(max(o.KeepAlive/time.Second, 1), maxKeepAlive))
	return set(fd,
		setting{unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1},
		setting{unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, seconds},
		setting{unix.IPPROTO_TCP, unix.TCP_KEEPINTVL, seconds})
}

// configureAdopted gives a descriptor the settings that opening it would have.
func configureAdopted(fd int, d driver.Description, o driver.Options) error {
	e := driver.Endpoint{Network: d.Network, Addr: d.Peer, Path: d.Path}
	if d.Listens {
		e.Addr = d.Local
	}
	return configure(fd, Adopted(d), e, netip.Addr{}, o)
}
