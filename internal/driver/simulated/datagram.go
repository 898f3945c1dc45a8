package simulated

import (
	"cmp"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/saturate"
)

const (
	maxDatagram4 = 65507
	maxDatagram6 = 65527
	// Linux counts its bookkeeping against the buffer, so that empty datagrams
	// fill it too.
	datagramOverhead = 64
	// No router lies between machines, so a TTL arrives as it was sent.
	defaultTTL, multicastTTL = 64, 1
)

// datagramSocket is a socket for UDP, ICMP or unixgram.
type datagramSocket struct {
	handle
	binding  *binding
	far      netip.AddrPort // if connected
	announce bool           // Connected is due
	pending  syscall.Errno  // reported once, by the next read or write

	inbox   []datagram
	filled  int
	dropped int

	// For unixgram.
	peer    *datagramSocket   // if connected
	blocked bool              // a send is pending, until the peer has room
	senders []*datagramSocket // that are blocked on this one
	gone    bool
}

type datagram struct {
	network  driver.Network
	from, to netip.AddrPort // for ICMP, the asking end's port is the echo's identifier
	ttl      uint8
	data     []byte
}

func (b *binding) newDatagramSocket() *datagramSocket {
	u := &datagramSocket{handle: b.machine.newHandle(b.address()), binding: b}
	b.socket = u
	return u
}

// connectDatagrams binds a socket whose peer is far.
func (d *Driver) connectDatagrams(at driver.Endpoint, far netip.AddrPort, o driver.Options) (*datagramSocket, error) {
	b, err := d.machine.bind(at, driver.Options{TTL: o.TTL})
	if err != nil {
		return nil, err
	}
	u := b.newDatagramSocket()
	u.far, u.announce = far, true
	d.world.note(connected, b, 0)
	d.adopt(u)
	notify(u)
	return u, nil
}

func (d *Driver) connectUDP(source netip.Addr, far netip.AddrPort, o driver.Options) (driver.Socket, error) {
	u, err := d.connectDatagrams(driver.Endpoint{Network: driver.UDP, Addr: netip.AddrPortFrom(source, 0)}, far, o)
	if err != nil {
		return -1, err
	}
	return u.number, nil
}

// Dropped implements driver.Driver.
func (d *Driver) Dropped(s driver.Socket) int { return d.socket(s).(*datagramSocket).dropped }

// SendBatch implements driver.Driver. It stops at the first that is refused.
func (d *Driver) SendBatch(s driver.Socket, batch []driver.Datagram) int {
	for i, g := range batch {
		if _, err := d.Send(s, g.Data, g.To); err != nil {
			return i
		}
	}
	return len(batch)
}

func (u *datagramSocket) hasInput() bool { return len(u.inbox) > 0 || u.pending != 0 }

func (u *datagramSocket) isDue() bool {
	return u.announce || u.canResume() || u.wants() && u.hasInput()
}

func (u *datagramSocket) complete(c *driver.Completion) {
	switch {
	case u.announce:
		u.announce, c.Op = false, driver.Connected
	case u.canResume():
		u.blocked, c.Op = false, driver.Writable
	default:
		u.completeReceive(c)
		u.tookInput(c)
	}
}

func (u *datagramSocket) completeReceive(c *driver.Completion) {
	c.Op, c.Err = driver.Received, u.failure("read")
	if c.Err != nil {
		return
	}
	w, first := u.machine.world, u.inbox[0]
	u.inbox[0], u.inbox = datagram{}, u.inbox[1:]
	u.filled -= len(first.data) + datagramOverhead
	c.Data, c.Peer, c.TTL = w.lend(first.data), first.from, first.ttl
	w.note(read, u.binding, len(c.Data))
	u.resumeSenders()
}

func (u *datagramSocket) failure(call string) error {
	errno := u.pending
	if u.pending = 0; errno == 0 {
		return nil
	}
	return os.NewSyscallError(call, errno)
}

func (u *datagramSocket) release(bool) {
	u.gone = true
	u.binding.unbind()
	u.machine.world.note(closed, u.binding, 0)
	u.resumeSenders()
}

func (u *datagramSocket) send(b []byte, to netip.AddrPort) (int, error) {
	m, w, network := u.machine, u.machine.world, u.binding.place.network
	if network == driver.Unixgram {
		return u.sendUnix(b, to)
	}
	if err := u.failure("write"); err != nil {
		return 0, err
	}
	g := datagram{network: network, from: u.local, to: u.far, data: slices.Clone(b)}
	if to.IsValid() {
		g.to = specified(to)
	}
	if u.local.Addr().IsUnspecified() && u.binding.covers(g.to.Addr()) {
		g.from = netip.AddrPortFrom(m.source(g.to.Addr()), u.local.Port())
	}
	if errno := u.refusal(g); errno != 0 {
		return 0, os.NewSyscallError("write", errno)
	}
	w.note(wrote, u.binding, len(b))
	w.history.mixBytes(b)
	g.ttl = uint8(cmp.Or(u.binding.options.TTL, ttlFor(g.to.Addr())))
	if !isGroup(g.to.Addr()) {
		u.launch(g, m, m.route(g.to.Addr()))
		return len(b), nil
	}
	for _, remote := range w.machines {
		if len(remote.members(g)) > 0 {
			u.launch(g, m, remote)
		}
	}
	return len(b), nil
}

// refusal says why the kernel would not send a datagram, if it would not.
func (u *datagramSocket) refusal(g datagram) syscall.Errno {
	switch to := g.to.Addr(); {
	case u.driver.crashed:
		return syscall.ENETDOWN
	case !g.to.IsValid():
		return syscall.EDESTADDRREQ
	case g.from.Addr().Is4() != to.Is4():
		return syscall.EAFNOSUPPORT
	case g.network == driver.UDP && g.to.Port() == 0, g.network != driver.UDP && !g.isEchoRequest():
		return syscall.EINVAL
	case g.from.Addr().IsLoopback() && !u.machine.owns(to):
		return syscall.EINVAL
	case len(g.data) > maxDatagram6 || to.Is4() && len(g.data) > maxDatagram4:
		return syscall.EMSGSIZE
	}
	return 0
}

// launch puts a datagram that u sent, or the reply to it, on its way from one
// machine to another, which is nil if nobody has the address.
func (u *datagramSocket) launch(g datagram, from, to *Machine) {
	w, f := from.world, from.toward(to)
	delay := w.delay(f)
	if w.chance(f.Reorder) {
		delay = saturate.Add(delay, w.upTo(saturate.Add(delay, 10*time.Millisecond)))
	}
	w.alarms.set(&alarm{ring: func() { u.deliver(g, from, to) }}, saturate.Add(w.now(), delay))
}

// deliver ends a datagram's journey.
func (u *datagramSocket) deliver(g datagram, from, to *Machine) {
	w, f := from.world, from.toward(to)
	switch {
	case to == nil || !from.reaches(to) || w.chance(f.Loss):
		w.note(lost, u.binding, len(g.data))
	case g.isEchoRequest():
		u.launch(g.echoReply(), to, from)
	case isGroup(g.to.Addr()):
		for _, r := range to.members(g) {
			r.take(g, f)
		}
	default:
		r, _ := to.lookUp(place{network: g.network, port: g.to.Port()}, g.to.Addr(), g.from).(*datagramSocket)
		if r != nil && (!r.far.IsValid() || r.far == g.from) {
			r.take(g, f)
			return
		}
		w.note(refused, u.binding, 0)
		if u.far == g.to {
			w.alarms.set(&alarm{ring: u.hearRefusal}, saturate.Add(w.now(), w.delay(to.toward(from))))
		}
	}
}

// take queues a datagram that has arrived, if there is room.
func (u *datagramSocket) take(g datagram, f *Faults) {
	w, size := u.machine.world, len(g.data)+datagramOverhead
	if u.filled > 0 && u.filled+size > f.bufferSize() {
		u.dropped++
		w.note(lost, u.binding, len(g.data))
		return
	}
	u.enqueue(g)
}

func (u *datagramSocket) enqueue(g datagram) {
	u.inbox, u.filled = append(u.inbox, g), u.filled+len(g.data)+datagramOverhead
	u.machine.world.note(delivered, u.binding, len(g.data))
	notify(u)
}

func (u *datagramSocket) hearRefusal() {
	u.pending = syscall.ECONNREFUSED
	notify(u)
}
