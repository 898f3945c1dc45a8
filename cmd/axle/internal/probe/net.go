package probe

import (
	"context"
	"net"
	"net/netip"
	"sync/atomic"
)

// Net is the network for work off the loop. Its calls block. A *sim.Net is one.
type Net interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
	ListenPacket(network, address string) (net.PacketConn, error)
}

// system is the machine's network.
type system struct {
	dialer net.Dialer

	// A resolver keeps only the text of its errors, so the shortages that it meets are noted as they arise.
	shortage atomic.Pointer[error]
}

// System returns the machine's network. Unless dialNameServer is nil, look-ups reach their servers through it.
func System(dialNameServer func(ctx context.Context, network, address string) (net.Conn, error)) Net {
	s := &system{dialer: net.Dialer{KeepAlive: -1, Resolver: &net.Resolver{PreferGo: dialNameServer != nil}}}
	if dialNameServer == nil {
		dialNameServer = new(net.Dialer).DialContext
	}
	s.dialer.Resolver.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialNameServer(ctx, network, address)
		if err != nil && ReasonOf(err) == Local {
			s.shortage.Store(&err)
		}
		return conn, err
	}
	return s
}

func (s *system) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	before := s.shortage.Load()
	conn, err := s.dialer.DialContext(ctx, network, address)
	return conn, s.explain(err, before)
}

func (s *system) LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error) {
	before := s.shortage.Load()
	ips, err := s.dialer.Resolver.LookupNetIP(ctx, network, host)
	return ips, s.explain(err, before)
}

// explain puts a look-up's failure down to a shortage that arose meanwhile.
func (s *system) explain(err error, before *error) error {
	if now := s.shortage.Load(); now != before && has[*net.DNSError](err) {
		return During("looking up a name", *now)
	}
	return err
}

func (*system) ListenPacket(network, address string) (net.PacketConn, error) {
	return net.ListenPacket(network, address)
}
