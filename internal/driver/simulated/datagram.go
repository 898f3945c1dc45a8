package simulated

import (
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/axle/axle/internal/driver"
)

const (
	maxDatagram4 = 65507
	maxDatagram6 = 65527
	// Linux counts its bookkeeping against the buffer, so that empty datagrams
	// fill it too.
	datagramOverhead = 64
)

type udp struct {
	handle
	binding  *binding
	far      netip.AddrPort // if connected
	announce bool           // Connected is due
	pending  syscall.Errno  // reported once, by the next read or write

	inbox  []datagram
	filled int
}

type datagram struct {
	from, to netip.AddrPort
	data     []byte
}

func (d *Driver) connectUDP(source netip.Addr, far netip.AddrPort) (driver.Socket, error) {
	b, err := d.machine.bind(driver.Endpoint{Network: driver.UDP, Addr: netip.AddrPortFrom(source, 0)}, driver.Options{})
	if err != nil {
		return -1, err
	}
	u := &udp{handle: d.machine.newHandle(b.address()), binding: b, far: far, announce: true}
	b.socket = u
	d.world.note(connected, b, 0)
	number := d.adopt(u)
	notify(u)
	return number, nil
}

func (u *udp) hasInput() bool { return len(u.inbox) > 0 || u.pending != 0 }

func (u *udp) isDue() bool { return u.announce || u.wants() && u.hasInput() }

func (u *udp) complete(c *driver.Completion) {
	if u.announce {
		u.announce, c.Op = false, driver.Connected
		return
	}
	if c.Op, c.Err = driver.Received, u.failure("read"); c.Err == nil {
		w, first := u.machine.world, u.inbox[0]
		u.inbox[0], u.inbox = datagram{}, u.inbox[1:]
		u.filled -= len(first.data) + datagramOverhead
		c.Data, c.Peer = w.lend(first.data), first.from
		w.note(read, u.binding, len(c.Data))
	}
	u.tookInput(c)
}

func (u *udp) failure(call string) error {
	errno := u.pending
	if u.pending = 0; errno == 0 {
		return nil
	}
	return os.NewSyscallError(call, errno)
}

func (u *udp) release(bool) {
	u.binding.unbind()
	u.machine.world.note(closed, u.binding, 0)
}

func (u *udp) send(b []byte, to netip.AddrPort) (int, error) {
	m, w := u.machine, u.machine.world
	if err := u.failure("write"); err != nil {
		return 0, err
	}
	g := datagram{from: u.local, to: u.far}
	if to.IsValid() {
		g.to = specified(to)
	}
	if u.local.Addr().IsUnspecified() && u.binding.covers(g.to.Addr()) {
		g.from = netip.AddrPortFrom(m.source(g.to.Addr()), u.local.Port())
	}
	if errno := u.refusal(g, len(b)); errno != 0 {
		return 0, os.NewSyscallError("write", errno)
	}
	w.note(wrote, u.binding, len(b))
	w.history.mixBytes(b)
	g.data = slices.Clone(b)
	f := m.toward(m.route(g.to.Addr()))
	delay := w.delay(f)
	if w.chance(f.Reorder) {
		delay = later(delay, w.upTo(later(delay, 10*time.Millisecond)))
	}
	w.alarms.set(&alarm{ring: func() { u.deliver(g) }}, later(w.now(), delay))
	return len(b), nil
}

// refusal says why the kernel would not send a datagram, if it would not.
func (u *udp) refusal(g datagram, size int) syscall.Errno {
	switch to := g.to.Addr(); {
	case u.driver.crashed:
		return syscall.ENETDOWN
	case !g.to.IsValid():
		return syscall.EDESTADDRREQ
	case g.from.Addr().Is4() != to.Is4():
		return syscall.EAFNOSUPPORT
	case g.to.Port() == 0 || g.from.Addr().IsLoopback() && !u.machine.owns(to):
		return syscall.EINVAL
	case size > maxDatagram6 || to.Is4() && size > maxDatagram4:
		return syscall.EMSGSIZE
	}
	return 0
}

// deliver ends the journey of a datagram that u sent.
func (u *udp) deliver(g datagram) {
	w, remote := u.machine.world, u.machine.route(g.to.Addr())
	if remote == nil || !u.machine.reaches(remote) || w.chance(u.machine.toward(remote).Loss) {
		w.note(lost, u.binding, len(g.data))
		return
	}
	r, _ := remote.lookUp(place{network: driver.UDP, port: g.to.Port()}, g.to.Addr(), g.from).(*udp)
	size := len(g.data) + datagramOverhead
	switch {
	case r == nil || r.far.IsValid() && r.far != g.from:
		w.note(refused, u.binding, 0)
		if u.far == g.to {
			w.alarms.set(&alarm{ring: u.hearRefusal}, later(w.now(), w.delay(remote.toward(u.machine))))
		}
	case r.filled > 0 && r.filled+size > u.machine.toward(remote).bufferSize():
		w.note(lost, r.binding, len(g.data))
	default:
		r.inbox, r.filled = append(r.inbox, g), r.filled+size
		w.note(delivered, r.binding, len(g.data))
		notify(r)
	}
}

func (u *udp) hearRefusal() {
	u.pending = syscall.ECONNREFUSED
	notify(u)
}
