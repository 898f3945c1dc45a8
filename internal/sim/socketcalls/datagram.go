//go:build linux && (amd64 || arm64)

package socketcalls

import (
	"errors"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/sim/kernel"
)

// datagrams is a socket of type SOCK_DGRAM: UDP, ping or unix.
type datagrams struct {
	base
	socket              *kernel.DatagramSocket // nil until it is bound
	groups              []netip.Addr           // that it has joined
	peerName            string
	readShut, writeShut bool
}

func (d *datagrams) bind(a address) error {
	if d.socket != nil {
		return unix.EINVAL
	}
	binding, err := d.claim(a)
	if err != nil {
		return err
	}
	d.socket = binding.Datagrams()
	d.socket.Watch(kernel.WatcherFunc(func() { d.queue.Notify(d.Poll()) }))
	for _, group := range d.groups {
		d.socket.Join(group)
	}
	return nil
}

// ensureBound binds a socket that is used before bind.
func (d *datagrams) ensureBound() error {
	switch {
	case d.socket != nil:
		return nil
	case !d.isUnix():
		return d.bind(d.anyAddress())
	}
	defer func() { d.name = "" }()
	return d.bind(address{family: unix.AF_UNIX, path: hiddenName + d.kernel.AbstractName()})
}

// prepare checks a destination, and binds the socket if need be.
func (d *datagrams) prepare(to *address) error {
	if d.family == unix.AF_INET6 && to.family == unix.AF_INET && d.network == driver.UDP {
		to.family = unix.AF_INET6 // UDP takes either form.
	}
	if err := d.checkDestination(*to); err != nil {
		return err
	}
	if kernel.IsBroadcast(to.ip.Addr()) && !d.isSet(broadcast) {
		return unix.EACCES
	}
	return d.ensureBound()
}

func (d *datagrams) connect(_ *bridge.Call, a address) error {
	if err := d.prepare(&a); err != nil {
		return err
	}
	if !d.isUnix() {
		return d.socket.Connect(a.ip)
	}
	err := d.reach(a.path, d.socket.ConnectUnix)
	if err == nil {
		d.peerName = a.path
	}
	return err
}

func (d *datagrams) isConnected() bool { return d.socket != nil && d.socket.Far().IsValid() }

func (d *datagrams) local() address {
	switch {
	case d.isUnix():
		return address{family: unix.AF_UNIX, path: d.name}
	case d.socket == nil:
		return d.ipAddress(netip.AddrPort{})
	}
	return d.ipAddress(d.socket.Local())
}

func (d *datagrams) peer() (address, error) {
	switch {
	case !d.isConnected():
		return address{}, unix.ENOTCONN
	case d.isUnix():
		return address{family: unix.AF_UNIX, path: d.peerName}, nil
	}
	return d.ipAddress(d.socket.Far()), nil
}

// shutdown takes effect even where it fails, as on Linux.
func (d *datagrams) shutdown(how int) error {
	d.readShut, d.writeShut = d.readShut || how != unix.SHUT_WR, d.writeShut || how != unix.SHUT_RD
	d.queue.Notify(d.Poll())
	if !d.isConnected() && !d.isUnix() {
		return unix.ENOTCONN
	}
	return nil
}

func (d *datagrams) takeError() error {
	if d.socket == nil {
		return nil
	}
	return d.socket.Failure("getsockopt")
}

func (*datagrams) applyOptions() {} // They are looked up for each datagram.

func (d *datagrams) Close() {
	if d.socket != nil {
		d.socket.Close(false)
	}
}

func (d *datagrams) peek() (kernel.Datagram, bool) {
	if d.socket == nil {
		return kernel.Datagram{}, false
	}
	return d.socket.Peek()
}

func (d *datagrams) Poll() uint32 {
	_, waiting := d.peek()
	return bridge.If(waiting, unix.POLLIN) |
		bridge.If(d.readShut, unix.POLLIN|unix.POLLRDHUP) |
		bridge.If(d.readShut && d.writeShut, unix.POLLHUP) |
		bridge.If(d.socket == nil || d.socket.CanSend(), unix.POLLOUT) |
		bridge.If(d.socket != nil && d.socket.Pending() != 0, unix.POLLERR)
}

func (d *datagrams) Queued() (in, out int) {
	first, _ := d.peek()
	return len(first.Data), 0
}

func (d *datagrams) Read(c *bridge.Call, most int) ([]byte, error) { return readMessage(c, d, most) }

// readMessage is read(2) on a socket that keeps the bounds of messages.
func readMessage(c *bridge.Call, s socket, most int) ([]byte, error) {
	if most == 0 {
		return nil, nil
	}
	m, err := s.receive(c, most, 0)
	return m.data[:min(most, len(m.data))], err
}

func (d *datagrams) receive(c *bridge.Call, _, flags int) (message, error) {
	if err := d.takeError(); err != nil {
		return message{}, err
	}
	first, waiting := d.peek()
	switch {
	case !waiting && d.readShut && d.description.Blocks():
		return message{}, nil
	case !waiting:
		return message{}, d.wait(c, flags, receiveTimeout)
	case flags&unix.MSG_PEEK == 0:
		_, _ = d.socket.Receive() // It is the one that peek has shown.
	}
	if !d.isUnix() {
		return message{first.Data, d.ipAddress(first.From), d.control(first)}, nil
	}
	from := unixPeer(first.From)
	if from.path == "" {
		from = address{}
	}
	return message{data: first.Data, from: from}, nil
}

// control returns the control messages that the socket has asked for.
func (d *datagrams) control(g kernel.Datagram) (messages []byte) {
	add := func(asked option, kind int32, data []byte) {
		if d.isSet(asked) {
			header := unix.Cmsghdr{Len: uint64(unix.CmsgLen(len(data))), Level: int32(asked.level), Type: kind}
			messages = append(append(messages, bytesOf(header)...), data...)
			messages = append(messages, make([]byte, unix.CmsgSpace(len(data))-unix.CmsgLen(len(data)))...)
		}
	}
	to, device := g.To.Addr(), interfaceOf(g.To.Addr())
	add(receiveInfo6, unix.IPV6_PKTINFO, bytesOf(unix.Inet6Pktinfo{Addr: to.As16(), Ifindex: device}))
	if to.Is4() {
		add(receiveInfo4, unix.IP_PKTINFO, bytesOf(unix.Inet4Pktinfo{Ifindex: int32(device), Spec_dst: d.kernel.Source(to).As4(), Addr: to.As4()}))
		add(receiveTTL, unix.IP_TTL, bytesOf(int32(g.TTL)))
	} else {
		add(receiveHops, unix.IPV6_HOPLIMIT, bytesOf(int32(g.TTL)))
	}
	return messages
}

func (d *datagrams) Write(c *bridge.Call, b []byte) (int, error) {
	return d.sendBytes(c, b, address{}, 0)
}

func (d *datagrams) send(c *bridge.Call, buffers []bridge.Buffer, to address, flags int) (int, error) {
	b, err := gatherMessage(c, buffers)
	if err != nil {
		return 0, err
	}
	return d.sendBytes(c, b, to, flags)
}

// largestMessage is what Linux's default send buffer allows a unix socket.
const largestMessage = defaultBuffer - 32

func gatherMessage(c *bridge.Call, buffers []bridge.Buffer) ([]byte, error) {
	if bridge.Size(buffers) > largestMessage {
		return nil, unix.EMSGSIZE
	}
	return c.Gather(buffers, bridge.Size(buffers))
}

func (d *datagrams) sendBytes(c *bridge.Call, b []byte, to address, flags int) (int, error) {
	var err error
	switch {
	case to.family != unix.AF_UNSPEC:
		err = d.prepare(&to)
	case d.isConnected():
	case d.isUnix():
		err = unix.ENOTCONN
	default:
		err = unix.EDESTADDRREQ
	}
	switch {
	case err != nil:
	case d.writeShut:
		err = unix.EPIPE
	case len(b) > largestMessage:
		err = unix.EMSGSIZE
	case !d.isUnix():
		err = d.sendIP(b, to.ip)
	case to.path != "":
		err = d.reach(to.path, func(path string) error { return d.transmit(b, driver.PathPeer(path)) })
	default:
		err = d.transmit(b, netip.AddrPort{})
	}
	if errors.Is(err, driver.ErrPending) {
		err = d.wait(c, flags, sendTimeout)
	}
	if err != nil {
		return 0, err
	}
	return len(b), nil
}

func (d *datagrams) sendIP(b []byte, to netip.AddrPort) error {
	destination := to
	if !to.IsValid() {
		destination = d.socket.Far()
	}
	if destination == nameServer && d.network == driver.UDP {
		if reply := answerQuery(d.kernel.World, b); reply != nil {
			d.socket.Inject(nameServer, reply)
		}
		return nil
	}
	d.socket.SetTTL(d.number(ttlOption(destination.Addr())))
	return d.transmit(b, to)
}

func (d *datagrams) transmit(b []byte, to netip.AddrPort) error {
	_, err := d.socket.Send(b, to)
	return err
}

func bytesOf[T any](value T) []byte { return bridge.BytesOf([]T{value}) }
