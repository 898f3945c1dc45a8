package port

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/axle/axle/internal/driver"
)

// Options configure a port, and the ports that a listener accepts. The zero
// value gives the defaults, and a negative timeout means none. A timeout fails
// the port with an error that matches os.ErrDeadlineExceeded. Any goroutine may
// make Options.
type Options struct {
	_ [0]func()

	// ConnectTimeout covers look-up, connecting and handshake together, and
	// also a handshake after Accept or StartTLS; default 30s.
	ConnectTimeout time.Duration
	// ReadTimeout limits silence while a read is requested; default none. It
	// fails the port, so a server that tells an idle client why needs a timer.
	ReadTimeout time.Duration
	// WriteTimeout limits how long the kernel may take none of the queued
	// bytes, and how long a closing port waits for its peer; default 60s.
	WriteTimeout time.Duration
	// KeepAlive turns on TCP's probes for a vanished peer, after that much
	// silence and at that interval, in whole seconds; default none.
	KeepAlive time.Duration
	// ReadLimit bounds a stream's Data. A port that is asked for more input
	// than fits fails with ErrReadLimit; default 16 MiB.
	ReadLimit int
	// WriteLimit bounds what is queued and not sent; default 16 MiB. A
	// datagram counts as 64 bytes at least.
	WriteLimit int
	// HalfOpen makes the end of the peer's stream an EOF event, after which
	// the port can go on writing. Without it the port closes.
	HalfOpen bool
	// ReusePort lets several listeners share an address. Linux spreads
	// connections over them.
	ReusePort bool
	// Source is the local address that Dial connects from, if valid.
	Source netip.Addr
	// TLS secures the port from the start. A client's ServerName defaults to
	// the host that was dialled. Renegotiation is always refused.
	TLS *tls.Config
}

// setup is what a port was made with. A listener shares its own with the ports
// that it accepts.
type setup struct {
	Options
	network, address string
	kind             driver.Network
	family           family
}

type family uint8

const (
	eitherFamily family = iota
	ip4
	ip6
)

func (f family) String() string { return [...]string{"ip", "ip4", "ip6"}[f] }

func (f family) admits(ip netip.Addr) bool { return f == eitherFamily || (f == ip4) == ip.Is4() }

// newSetup returns a usable setup even with an error, so that the error can
// name the network and the address.
func newSetup(network, address string, o Options) (*setup, error) {
	const limit = 16 << 20
	o.ConnectTimeout = cmp.Or(o.ConnectTimeout, 30*time.Second)
	o.WriteTimeout = cmp.Or(o.WriteTimeout, 60*time.Second)
	o.ReadLimit, o.WriteLimit = cmp.Or(o.ReadLimit, limit), cmp.Or(o.WriteLimit, limit)
	o.Source = o.Source.Unmap()
	s := &setup{Options: o, network: network, address: address}
	switch network {
	case "tcp", "tcp4", "tcp6":
		s.kind = driver.TCP
	case "udp", "udp4", "udp6":
		s.kind = driver.UDP
	case "unix":
		s.kind = driver.Unix
	default:
		return s, net.UnknownNetworkError(network)
	}
	switch network[len(network)-1] {
	case '4':
		s.family = ip4
	case '6':
		s.family = ip6
	}
	switch {
	case o.ReadLimit < 0:
		return s, fmt.Errorf("option ReadLimit is %d; it must not be negative", o.ReadLimit)
	case o.WriteLimit < 0:
		return s, fmt.Errorf("option WriteLimit is %d; it must not be negative", o.WriteLimit)
	case o.TLS != nil && s.kind == driver.UDP:
		return s, errors.New("option TLS needs a stream, not datagrams")
	case s.kind == driver.Unix && address == "":
		return s, &net.AddrError{Err: "missing socket path"}
	}
	return s, nil
}

func (s *setup) socketOptions() driver.Options {
	return driver.Options{ReusePort: s.ReusePort, V6Only: s.family == ip6, Source: s.Source, KeepAlive: s.KeepAlive}
}
