package portable

import (
	"context"
	"math"
	"net"
	"net/netip"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/axle/axle/internal/driver"
)

var (
	networkNames = [...]string{driver.TCP: "tcp", driver.UDP: "udp", driver.Unix: "unix"}

	// errNoPath stands in for Linux's habit of making a name up.
	errNoPath = os.NewSyscallError("address", syscall.EINVAL)
)

// spell returns an endpoint's network and address as package net takes them.
func spell(e driver.Endpoint, v6Only bool) (network, address string) {
	network = networkNames[e.Network]
	ip := e.Addr.Addr()
	switch {
	case e.Network == driver.Unix:
		return network, e.Path
	case ip.Is4():
		network += "4"
	case v6Only:
		network += "6"
	}
	if !ip.IsValid() {
		return network, ":" + strconv.Itoa(int(e.Addr.Port()))
	}
	return network, e.Addr.String()
}

func keepAlive(o driver.Options) net.KeepAliveConfig {
	idle := min(o.KeepAlive, math.MaxInt16*time.Second) // the longest that Linux takes
	return net.KeepAliveConfig{Enable: idle > 0, Idle: idle, Interval: idle, Count: -1}
}

// Listen implements driver.Driver.
func (d *Driver) Listen(at driver.Endpoint, o driver.Options) (driver.Socket, error) {
	if at.Network == driver.Unix && at.Path == "" {
		return -1, errNoPath
	}
	config := net.ListenConfig{KeepAlive: -1, KeepAliveConfig: keepAlive(o)}
	config.SetMultipathTCP(false)
	if o.ReusePort && at.Network != driver.Unix {
		config.Control = reusePort
	}
	network, address := spell(at, o.V6Only)
	if at.Network == driver.UDP {
		conn, err := config.ListenPacket(context.Background(), network, address)
		if err != nil {
			return -1, bare(err)
		}
		s := d.add(at.Network)
		s.attach(conn.(*net.UDPConn))
		return s.id, nil
	}
	listener, err := config.Listen(context.Background(), network, address)
	if err != nil {
		return -1, bare(err)
	}
	s := d.add(at.Network)
	s.listener = listener
	return s.id, nil
}

// dialling is a connection in the making.
type dialling struct {
	cancel func()
	result chan net.Conn // nil if it failed
}

// Connect implements driver.Driver.
func (d *Driver) Connect(to driver.Endpoint, o driver.Options) (driver.Socket, error) {
	if to.Network == driver.Unix && to.Path == "" {
		return -1, errNoPath
	}
	if to.Network != driver.Unix && o.Source.IsValid() && o.Source.Is4() != to.Addr.Addr().Is4() {
		return -1, os.NewSyscallError("bind", syscall.EAFNOSUPPORT)
	}
	dialer := net.Dialer{KeepAlive: -1, KeepAliveConfig: keepAlive(o), LocalAddr: source(to.Network, o.Source)}
	network, address := spell(to, false)
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan net.Conn, 1)

	s := d.add(to.Network)
	s.dialling, d.roused = &dialling{cancel, result}, true
	d.goroutines.Go(func() {
		conn, err := dialer.DialContext(ctx, network, address)
		result <- conn
		d.post(event{from: s, Completion: driver.Completion{Op: driver.Connected, Err: bare(err)}})
	})
	return s.id, nil
}

func source(network driver.Network, ip netip.Addr) net.Addr {
	switch {
	case !ip.IsValid() || network == driver.Unix:
		return nil
	case network == driver.UDP:
		return net.UDPAddrFromAddrPort(netip.AddrPortFrom(ip, 0))
	}
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(ip, 0))
}

// abandon ends the attempt, and returns the connection if one was made.
func (a *dialling) abandon() net.Conn {
	a.cancel()
	return <-a.result
}

// connected takes over from an attempt that has ended.
func (d *Driver) connected(s *socket) {
	conn := s.dialling.abandon()
	if s.dialling = nil; conn != nil {
		s.attach(conn)
		if s.intake.isOn() {
			d.Receive(s.id, true)
		}
	}
}
