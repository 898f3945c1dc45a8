package sock

import (
	"errors"
	"math"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
)

// maxKeepAlive is the longest keep-alive time that Linux takes, in seconds.
const maxKeepAlive = math.MaxInt16

// Listen returns a bound socket, listening unless it is UDP, and whether its
// family is IPv6.
func Listen(at driver.Endpoint, o driver.Options) (fd int, v6 bool, err error) {
	if at.Network != driver.Unix && !at.Addr.Addr().IsValid() {
		at.Addr = netip.AddrPortFrom(netip.IPv6Unspecified(), at.Addr.Port())
		if fd, v6, err = Listen(at, o); !errors.Is(err, unix.EAFNOSUPPORT) {
			return fd, v6, err
		}
		at.Addr = netip.AddrPortFrom(netip.IPv4Unspecified(), at.Addr.Port())
	}
	var addr Addr
	if fd, err = open(at, o, &addr); err != nil {
		return -1, false, err
	}
	v6 = at.Addr.Addr().Is6()
	if err = listen(fd, at.Network, v6, o, &addr); err != nil {
		Close(fd, false)
		return -1, false, err
	}
	return fd, v6, nil
}

func listen(fd int, network driver.Network, v6 bool, o driver.Options, addr *Addr) error {
	var settings []setting
	if network == driver.TCP {
		settings = append(settings, setting{unix.SOL_SOCKET, unix.SO_REUSEADDR, 1})
	}
	if o.ReusePort && network != driver.Unix {
		settings = append(settings, setting{unix.SOL_SOCKET, unix.SO_REUSEPORT, 1})
	}
	if v6 {
		only := setting{unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0}
		if o.V6Only {
			only.value = 1
		}
		settings = append(settings, only)
	}
	if err := set(fd, settings...); err != nil {
		return err
	}
	if err := bind(fd, addr); err != nil || network == driver.UDP {
		return err
	}
	// The kernel cuts the backlog down to net.core.somaxconn.
	return os.NewSyscallError("listen", unix.Listen(fd, math.MaxUint16))
}

// prepare returns a socket that is ready to connect, and stores in addr where to.
func prepare(to driver.Endpoint, o driver.Options, addr *Addr) (int, error) {
	fd, err := open(to, o, addr)
	if err != nil || !o.Source.IsValid() || to.Network == driver.Unix {
		return fd, err
	}
	if err := bindSource(fd, o.Source, to.Addr.Addr().Is6()); err != nil {
		Close(fd, false)
		return -1, err
	}
	return fd, nil
}

func bindSource(fd int, source netip.Addr, v6 bool) error {
	var addr Addr
	if err := addr.SetIP(netip.AddrPortFrom(source, 0), v6); err != nil {
		return os.NewSyscallError("bind", err)
	}
	// Leaving the port to connect lets one port serve many destinations.
	// Without the option, binding still works.
	_ = set(fd, setting{unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1})
	return bind(fd, &addr)
}

func open(e driver.Endpoint, o driver.Options, addr *Addr) (int, error) {
	var err error
	if e.Network == driver.Unix {
		err = addr.setPath(e.Path)
	} else {
		err = addr.SetIP(e.Addr, e.Addr.Addr().Is6())
	}
	if err != nil {
		return -1, os.NewSyscallError("address", err)
	}
	kind := unix.SOCK_STREAM
	if e.Network == driver.UDP {
		kind = unix.SOCK_DGRAM
	}
	fd, err := unix.Socket(int(addr.Raw.Addr.Family), kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, os.NewSyscallError("socket", err)
	}
	if err := configure(fd, e.Network, o); err != nil {
		Close(fd, false)
		return -1, err
	}
	return fd, nil
}

// configure applies the settings that accepted sockets inherit from a listener.
func configure(fd int, network driver.Network, o driver.Options) error {
	switch network {
	case driver.Unix:
		return nil
	case driver.UDP:
		return set(fd, setting{unix.SOL_SOCKET, unix.SO_BROADCAST, 1})
	}
	if err := set(fd, setting{unix.IPPROTO_TCP, unix.TCP_NODELAY, 1}); err != nil || o.KeepAlive <= 0 {
		return err
	}
	seconds := int32(min(max(o.KeepAlive/time.Second, 1), maxKeepAlive))
	return set(fd,
		setting{unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1},
		setting{unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, seconds},
		setting{unix.IPPROTO_TCP, unix.TCP_KEEPINTVL, seconds})
}

// Unlink removes the file of a unix listener, if it has one.
func Unlink(path string) {
	if path != "" && path[0] != '@' {
		_ = unix.Unlink(path) // Someone else may have removed it already.
	}
}
