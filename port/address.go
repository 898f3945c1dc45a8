package port

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/axle/axle/internal/driver"
)

// target is a parsed "host:port".
type target struct {
	host    string     // a name to look up, or empty
	ip      netip.Addr // or a literal address; neither if the host was left out
	service string     // a port's name to look up, or empty
	port    uint16
}

func (s *setup) parse() (t target, err error) {
	host, service, err := s.split()
	if err != nil {
		return t, err
	}
	if strings.Trim(service, "+-0123456789") != "" {
		t.service = service
	} else if n, err := strconv.ParseUint(service, 10, 16); err == nil || service == "" {
		t.port = uint16(n)
	} else {
		return t, &net.AddrError{Err: "invalid port", Addr: service}
	}
	ip, err := netip.ParseAddr(host)
	if err != nil {
		t.host = host
		return t, nil
	}
	t.ip = ip.Unmap()
	if !s.family.Admits(t.ip) {
		return t, noSuitableAddress(host)
	}
	return t, nil
}

// split takes the address apart. For ICMP it is a host alone, or has the port 0.
func (s *setup) split() (host, service string, err error) {
	host, service, err = net.SplitHostPort(s.address)
	switch {
	case s.traits().Ports:
		return host, service, err
	case err != nil:
		return s.address, "", nil
	case service != "" && service != "0":
		return "", "", &net.AddrError{Err: "ICMP has no ports", Addr: s.address}
	}
	return host, "", nil
}

func noSuitableAddress(host string) error {
	return &net.AddrError{Err: "no suitable address found", Addr: host}
}

func (t target) needsLookup() bool { return t.host != "" || t.service != "" }

// resolve gives the target's addresses, at least one. It blocks if the target
// needs a look-up. Any goroutine may call it.
func (s *setup) resolve(ctx context.Context, d driver.Driver, t target) (addrs []netip.AddrPort, err error) {
	if t.service != "" {
		n, err := d.LookUpPort(ctx, s.network, t.service)
		if err != nil {
			return nil, err
		}
		t.port = uint16(n)
	}
	if t.host == "" {
		return []netip.AddrPort{netip.AddrPortFrom(t.ip, t.port)}, nil
	}
	ips, err := d.Resolve(ctx, s.family.String(), t.host)
	if err != nil {
		return nil, err
	}
	for _, ip := range ips {
		if s.family.Admits(ip) && (!s.Source.IsValid() || s.Source.Is4() == ip.Is4()) {
			addrs = append(addrs, netip.AddrPortFrom(ip, t.port))
		}
	}
	if len(addrs) == 0 {
		return nil, noSuitableAddress(t.host)
	}
	return addrs, nil
}

// listenAddress picks where to listen: like net.Listen, a name's first IPv4
// address if it has one.
func (s *setup) listenAddress(d driver.Driver) (netip.AddrPort, error) {
	t, err := s.parse()
	if err != nil {
		return netip.AddrPort{}, err
	}
	if !t.ip.IsValid() && s.family != driver.AnyIP {
		t.ip = [...]netip.Addr{driver.IPv4: netip.IPv4Unspecified(), driver.IPv6: netip.IPv6Unspecified()}[s.family]
	}
	addrs, err := s.resolve(context.Background(), d, t)
	if err != nil {
		return netip.AddrPort{}, err
	}
	return addrs[max(slices.IndexFunc(addrs, func(a netip.AddrPort) bool { return a.Addr().Is4() }), 0)], nil
}

func (s *setup) endpoint(addr netip.AddrPort) driver.Endpoint {
	if !s.traits().IP {
		return driver.Endpoint{Network: s.kind, Path: s.address}
	}
	return driver.Endpoint{Network: s.kind, Addr: addr}
}

// LocalAddr returns the port's own address, also after it has ended, as a
// *net.TCPAddr, *net.UDPAddr, *net.UnixAddr or, for ICMP, *net.IPAddr. It is nil
// until an IP port has connected. Both ends of a serial line or an adopted file
// have its path. Call it on the loop.
func (p *Port) LocalAddr() net.Addr { return p.netAddr(*p.local, !p.dialled) }

// RemoteAddr returns the peer's address, likewise. From Lookup until Connect it
// is the first address to be tried, and for a listener it is nil. Call it on the
// loop.
func (p *Port) RemoteAddr() net.Addr {
	if p.listens() {
		return nil
	}
	return p.netAddr(p.remote, p.dialled)
}

// netAddr converts the address of one end, which for a unix socket is the end
// with the path or the one without.
func (p *Port) netAddr(a netip.AddrPort, named bool) net.Addr {
	switch t := p.setup.traits(); {
	case !t.Socket:
		return givenAddr{p.setup}
	case !t.IP && named:
		return &net.UnixAddr{Net: t.Name, Name: p.setup.address}
	case !t.IP:
		return &net.UnixAddr{Net: t.Name}
	case !a.IsValid():
		return nil
	case !t.Ports:
		return &net.IPAddr{IP: a.Addr().AsSlice(), Zone: a.Addr().Zone()}
	case p.datagram():
		return net.UDPAddrFromAddrPort(a)
	}
	return net.TCPAddrFromAddrPort(a)
}

// givenAddr is an address as the user wrote it, for errors that come before it
// is resolved.
type givenAddr struct{ *setup }

func (a givenAddr) Network() string { return a.network }
func (a givenAddr) String() string  { return a.address }

// opError says which operation failed, and on what address.
func (p *Port) opError(op string, err error) error {
	e := &net.OpError{Op: op, Net: p.setup.network, Err: err}
	switch {
	case !p.setup.traits().IP || !p.remote.IsValid() && !p.local.IsValid():
		e.Addr = givenAddr{p.setup}
	case p.listens():
		e.Addr = p.LocalAddr()
	default:
		e.Source, e.Addr = p.LocalAddr(), p.RemoteAddr()
	}
	return e
}
