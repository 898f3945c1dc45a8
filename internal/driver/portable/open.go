package portable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/sock"
)

// errNoPath stands in for Linux's habit of making a name up.
var errNoPath = os.NewSyscallError("address", syscall.EINVAL)

// netNames returns an endpoint's network and address as package net takes them.
func netNames(e driver.Endpoint, v6Only bool) (network, address string) {
	network = e.Network.Traits().Name
	ip := e.Addr.Addr()
	switch {
	case !e.Network.Traits().IP:
		return network, e.Path
	case ip.Is4():
		network += "4"
	case v6Only || ip.IsMulticast():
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

// checkEndpoint refuses what package net would not, or not clearly.
func checkEndpoint(e driver.Endpoint) error {
	switch {
	case e.Network == driver.Unixgram && !hasUnixgram:
		return fmt.Errorf("unixgram on %s: %w", runtime.GOOS, errors.ErrUnsupported)
	case !e.Network.Traits().IP && e.Path == "":
		return errNoPath
	}
	return nil
}

// settings returns the function through which package net applies o to a socket.
func settings(e driver.Endpoint, listens bool, o driver.Options) func(string, string, syscall.RawConn) error {
	return func(network, address string, c syscall.RawConn) error {
		var group netip.Addr
		if listens {
			group = sock.Group(e)
		}
		var refusal error
		err := c.Control(func(fd uintptr) { refusal = sock.Tune(fd, e.Network, strings.HasSuffix(network, "6"), group, o) })
		err = cmp.Or(err, refusal)
		if err == nil && listens && o.ReusePort && e.Network.Traits().Ports {
			err = reusePort(c)
		}
		if err == nil && o.Control != nil {
			err = o.Control(network, address, c)
		}
		if err == nil && !listens && e.Network == driver.Unixgram {
			err = c.Control(func(fd uintptr) { refusal = autobind(fd) })
		}
		return cmp.Or(err, refusal)
	}
}

// Listen implements driver.Driver.
func (d *Driver) Listen(at driver.Endpoint, o driver.Options) (driver.Socket, error) {
	if err := checkEndpoint(at); err != nil {
		return -1, err
	}
	config := net.ListenConfig{KeepAlive: -1, KeepAliveConfig: keepAlive(o), Control: settings(at, true, o)}
	config.SetMultipathTCP(false)
	if at.Network.Traits().Datagram {
		conn, err := listenForDatagrams(&config, at, o)
		if err != nil {
			return -1, bare(err)
		}
		s := d.addConn(at.Network, conn)
		if !strings.HasPrefix(at.Path, "@") {
			s.path = at.Path
		}
		return s.id, nil
	}
	network, address := netNames(at, o.V6Only)
	listener, err := config.Listen(context.Background(), network, address)
	if err != nil {
		return -1, bare(err)
	}
	s := d.add(at.Network)
	s.listener = listener
	return s.id, nil
}

func listenForDatagrams(config *net.ListenConfig, at driver.Endpoint, o driver.Options) (net.Conn, error) {
	if t := at.Network.Traits(); t.IP && !t.Ports {
		return listenICMP(at, o)
	}
	network, address := netNames(at, o.V6Only)
	conn, err := config.ListenPacket(context.Background(), network, address)
	if err != nil {
		return nil, err
	}
	return conn.(net.Conn), nil
}

// dialling is a connection in the making.
type dialling struct {
	cancel func()
	result chan net.Conn // nil if it failed
}

// Connect implements driver.Driver.
func (d *Driver) Connect(to driver.Endpoint, o driver.Options) (driver.Socket, error) {
	if err := checkEndpoint(to); err != nil {
		return -1, err
	}
	if to.Network == driver.Serial {
		return d.connectSerial(to.Path, o)
	}
	if to.Network.Traits().IP && o.Source.IsValid() && o.Source.Is4() != to.Addr.Addr().Is4() {
		return -1, os.NewSyscallError("bind", syscall.EAFNOSUPPORT)
	}
	dialer := net.Dialer{KeepAlive: -1, KeepAliveConfig: keepAlive(o), LocalAddr: source(to.Network, o.Source), Control: settings(to, false, o)}
	network, address := netNames(to, false)
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan net.Conn, 1)

	s := d.add(to.Network)
	s.dialling, d.gaveWork = &dialling{cancel, result}, true
	d.goroutines.Go(func() {
		conn, err := dialer.DialContext(ctx, network, address)
		result <- conn
		d.post(event{from: s, Completion: driver.Completion{Op: driver.Connected, Err: bare(err)}})
	})
	return s.id, nil
}

func (d *Driver) connectSerial(path string, o driver.Options) (driver.Socket, error) {
	conn, err := openSerial(path, o)
	if err != nil {
		return -1, err
	}
	s := d.add(driver.Serial)
	s.dialling = &dialling{cancel: func() {}, result: make(chan net.Conn, 1)}
	s.dialling.result <- conn
	d.post(event{from: s, Completion: driver.Completion{Op: driver.Connected}})
	return s.id, nil
}

func source(network driver.Network, ip netip.Addr) net.Addr {
	switch {
	case !ip.IsValid() || !network.Traits().IP:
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
	s.dialling = nil
	if conn != nil {
		s.attach(conn)
		if s.receivePace.isOn() {
			d.Receive(s.id, true)
		}
	}
}
