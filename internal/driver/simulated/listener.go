package simulated

import (
	"net/netip"
	"os"
	"syscall"

	"github.com/axle/axle/internal/driver"
)

// backlog is how many connections may wait to be accepted; more are refused.
const backlog = 4096

type listener struct {
	handle
	binding *binding
	waiting []*stream
	gone    bool
}

func (l *listener) hasInput() bool { return len(l.waiting) > 0 }

func (l *listener) isDue() bool { return l.wants() && l.hasInput() }

func (l *listener) complete(c *driver.Completion) {
	c.Op, c.Err = driver.Accepted, l.driver.admit("accept")
	l.tookInput(c)
	if c.Err != nil {
		return
	}
	s := l.waiting[0]
	l.waiting[0], l.waiting = nil, l.waiting[1:]
	c.Child, c.Peer = l.driver.adopt(s), s.far
	l.machine.world.note(accepted, s, 0)
}

func (l *listener) release(bool) {
	l.gone = true
	l.binding.unbind()
	l.machine.world.note(closed, l.binding, 0)
	for _, s := range l.waiting {
		s.release(true)
	}
	l.waiting = nil
}

// take queues a connection whose handshake is done.
func (l *listener) take(s *stream) {
	if l.gone {
		s.release(true)
		return
	}
	l.waiting = append(l.waiting, s)
	notify(l)
}

func (d *Driver) connectTCP(source netip.Addr, far netip.AddrPort, remote *Machine, o driver.Options) (driver.Socket, error) {
	m := d.machine
	port := m.freePort(driver.TCP)
	if port == 0 {
		return -1, os.NewSyscallError("connect", syscall.EADDRNOTAVAIL)
	}
	m.dialling[port] = true
	s := m.newStream(netip.AddrPortFrom(source, port), far, remote)
	s.dialled, s.keepAlive = true, o.KeepAlive
	d.world.note(dialled, s, 0)
	s.emit(syn, 0)
	return d.adopt(s), nil
}

// answer makes the other end of a stream whose first packet has arrived.
func (s *stream) answer() {
	w := s.machine.world
	peer := s.remote.newStream(s.far, s.local, s.machine)
	s.peer, peer.peer = peer, s
	l, _ := s.remote.lookUp(place{network: driver.TCP, port: s.far.Port()}, s.far.Addr(), s.local).(*listener)
	if l == nil || len(l.waiting) >= backlog || w.chance(s.outward().Refuse) {
		peer.die()
		peer.emit(rst, 0)
		return
	}
	peer.listener, peer.keepAlive = l, l.binding.options.KeepAlive
	peer.emit(synAck, 0)
}

// connectUnix needs no handshake, and knows its outcome at once.
func (d *Driver) connectUnix(path string) (driver.Socket, error) {
	m, none := d.machine, netip.AddrPort{}
	l, _ := m.lookUp(place{network: driver.Unix, path: path}, netip.Addr{}, none).(*listener)
	switch {
	case l == nil && len(path) > 0 && path[0] == '@':
		return -1, os.NewSyscallError("connect", syscall.ECONNREFUSED)
	case l == nil:
		return -1, os.NewSyscallError("connect", syscall.ENOENT)
	case len(l.waiting) >= backlog:
		return -1, os.NewSyscallError("connect", syscall.EAGAIN)
	}
	s, peer := m.newStream(none, none, m), m.newStream(none, none, m)
	s.peer, peer.peer = peer, s
	s.unix, s.established, s.announce = true, true, true
	peer.unix, peer.established = true, true
	d.world.note(connected, s, 0)
	number := d.adopt(s)
	notify(s)
	l.take(peer)
	return number, nil
}
