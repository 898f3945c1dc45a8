package port

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/axle/axle/internal/core"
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
	// Serial sets up a line that is dialled on the network "serial".
	Serial Serial
	// Interface names the network interface on which datagrams are sent to
	// multicast groups, and a listener on a group's address joins it; default
	// the address's zone, or else the one that the routes choose.
	Interface string
	// TTL is the time to live, or hop limit, of the packets that are sent, from
	// 1 to 255; default the system's, which for multicast is 1.
	TTL int
	// Control is called, as net.Dialer's is, with each new descriptor, after the
	// other options are applied and before it is bound or connected. An error
	// from it ends the attempt. It may run on another goroutine, and must not
	// keep c. A simulation does not call it.
	Control func(network, address string, c syscall.RawConn) error
	// OnUnsent is called on the loop with each datagram that a listener could not
	// send, and why; default a line in the log, at level Debug. It must not keep
	// the bytes.
	OnUnsent func(datagram []byte, to netip.AddrPort, err error)
}

// setup is what a port was made with. A listener shares its own with the ports
// that it accepts.
type setup struct {
	Options
	network, address   string
	kind               driver.Network
	family             driver.Family
	adopted, writeOnly bool
	listener           *listener // nil for a port that was dialled

	// The port that was made with the setup points to these.
	first rare
	local netip.AddrPort
}

func (s *setup) traits() *driver.Traits { return s.kind.Traits() }

func withDefaults(network, address string, o Options) *setup {
	const limit = 16 << 20
	o.ConnectTimeout = cmp.Or(o.ConnectTimeout, 30*time.Second)
	o.WriteTimeout = cmp.Or(o.WriteTimeout, 60*time.Second)
	o.ReadLimit, o.WriteLimit = cmp.Or(o.ReadLimit, limit), cmp.Or(o.WriteLimit, limit)
	o.Source = o.Source.Unmap()
	return &setup{Options: o, network: network, address: address}
}

// newSetup returns a usable setup even with an error, so that the error can
// name the network and the address.
func newSetup(network, address string, o Options) (*setup, error) {
	s := withDefaults(network, address, o)
	var known bool
	s.kind, s.family, known = driver.ParseNetwork(network)
	if !known {
		return s, net.UnknownNetworkError(network)
	}
	if err := s.check(); err != nil {
		return s, err
	}
	if !s.traits().IP {
		return s, driver.CheckAddress(s.kind, address)
	}
	return s, nil
}

// check says which option is wrong, if one is.
func (s *setup) check() error {
	switch t := s.traits(); {
	case s.ReadLimit < 0:
		return fmt.Errorf("option ReadLimit is %d; it must not be negative", s.ReadLimit)
	case s.WriteLimit < 0:
		return fmt.Errorf("option WriteLimit is %d; it must not be negative", s.WriteLimit)
	case s.TTL < 0 || s.TTL > 255:
		return fmt.Errorf("option TTL is %d; it must be from 1 to 255, or 0 for the default", s.TTL)
	case s.TLS != nil && t.Datagram:
		return errors.New("option TLS needs a stream, not datagrams")
	case s.Interface != "" && (!t.Datagram || !t.IP):
		return errors.New("option Interface is for multicast, which needs UDP or ICMP")
	case s.kind == driver.Serial:
		return s.Serial.line().Check()
	}
	return nil
}

func (s *setup) socketOptions() driver.Options {
	o := driver.Options{
		ReusePort: s.ReusePort, V6Only: s.family == driver.IPv6, Source: s.Source, KeepAlive: s.KeepAlive,
		TTL: s.TTL, Interface: s.Interface, Line: s.Serial.line(),
	}
	if s.Control != nil {
		o.Control = s.control
	}
	return o
}

// control turns a panic in Control into its error, so that the descriptor is closed.
func (s *setup) control(network, address string, c syscall.RawConn) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = core.Recovered(v)
		}
	}()
	return s.Control(network, address, c)
}
