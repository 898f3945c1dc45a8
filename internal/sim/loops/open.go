package loops

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"syscall"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/sim/kernel"
)

// admit says why the driver can open no socket, if it cannot.
func (d *Driver) admit(call string) error {
	if d.guest.Crashed() {
		return os.NewSyscallError(call, syscall.ENETDOWN)
	}
	if limit := d.world.Faults().Sockets; limit > 0 && len(d.sockets)-len(d.vacant) >= limit {
		return os.NewSyscallError(call, syscall.EMFILE)
	}
	return nil
}

// adopt gives a socket a number, the last one freed if there is one.
func (d *Driver) adopt(k kernel.Socket) *socket {
	s := &socket{Socket: k, driver: d, eager: d.world.Faults().Split && d.world.Coin()}
	s.stream, _ = k.(*kernel.Stream)
	if last := len(d.vacant) - 1; last >= 0 {
		s.number, d.vacant = d.vacant[last], d.vacant[:last]
		d.sockets[s.number] = s
	} else {
		s.number = driver.Socket(len(d.sockets))
		d.sockets = append(d.sockets, s)
	}
	k.Watch(s)
	return s
}

// Listen implements driver.Driver.
func (d *Driver) Listen(at driver.Endpoint, o driver.Options) (driver.Socket, error) {
	if err := d.admit("socket"); err != nil {
		return -1, err
	}
	b, err := d.kernel.Bind(at, o)
	if err != nil {
		return -1, err
	}
	if at.Network.Traits().Datagram {
		return d.adopt(b.Datagrams()).number, nil
	}
	return d.adopt(b.Listen(kernel.MaxBacklog)).number, nil
}

// Connect implements driver.Driver.
func (d *Driver) Connect(to driver.Endpoint, o driver.Options) (driver.Socket, error) {
	if err := d.admit("socket"); err != nil {
		return -1, err
	}
	k, err := d.connect(to, o)
	if err != nil {
		return -1, err
	}
	s := d.adopt(k)
	s.connecting = true
	s.SocketChanged()
	return s.number, nil
}

func (d *Driver) connect(to driver.Endpoint, o driver.Options) (kernel.Socket, error) {
	k := d.kernel
	switch to.Network {
	case driver.Unix:
		return k.DialUnix(to.Path)
	case driver.Serial:
		return k.OpenSerial(to.Path, o.Line)
	case driver.Unixgram: // It has a name, so that it can be answered.
		at := driver.Endpoint{Network: to.Network, Path: k.AbstractName()}
		return d.connectDatagrams(at, o, func(u *kernel.DatagramSocket) error { return u.ConnectUnix(to.Path) })
	case driver.UDP:
		source, err := k.SourceFor(to.Network, o.Source, kernel.Specified(to.Addr).Addr())
		if err != nil {
			return nil, err
		}
		at := driver.Endpoint{Network: to.Network, Addr: netip.AddrPortFrom(source, 0)}
		return d.connectDatagrams(at, o, func(u *kernel.DatagramSocket) error { return u.Connect(to.Addr) })
	}
	s, err := k.Dial(netip.AddrPortFrom(o.Source, 0), to.Addr)
	if err != nil {
		return nil, err
	}
	s.SetKeepAlive(o.KeepAlive)
	return s, nil
}

func (d *Driver) connectDatagrams(at driver.Endpoint, o driver.Options, connect func(*kernel.DatagramSocket) error) (kernel.Socket, error) {
	b, err := d.kernel.Bind(at, driver.Options{TTL: o.TTL})
	if err != nil {
		return nil, err
	}
	u := b.Datagrams()
	if err := connect(u); err != nil {
		u.Close(false)
		return nil, err
	}
	return u, nil
}

// Adopt implements driver.Driver.
func (*Driver) Adopt(*os.File, driver.Description, driver.Options) (driver.Socket, error) {
	return -1, fmt.Errorf("a simulation has no real descriptors: %w", errors.ErrUnsupported)
}

// Release implements driver.Driver.
func (d *Driver) Release(number driver.Socket, reset bool) {
	s := d.socket(number)
	d.sockets[number] = nil
	d.vacant = append(d.vacant, number)
	s.released, s.kept = true, nil
	s.Close(reset)
}
