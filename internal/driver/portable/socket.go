package portable

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"

	"github.com/axle/axle/internal/driver"
)

type socket struct {
	id       driver.Socket
	network  driver.Network
	released bool // written by the loop, under the driver's lock

	// One of these three is set.
	listener net.Listener
	dialling *dialling
	conn     net.Conn

	path string // of a file that Release removes

	direct      direct
	receivePace receivePace
	outbox      chan pendingSend // to the goroutine that sends, once there is one
}

func (d *Driver) add(network driver.Network) *socket {
	s := &socket{id: driver.Socket(len(d.sockets)), network: network}
	s.receivePace.changed.L = &s.receivePace.mu
	if last := len(d.freeNumbers) - 1; last >= 0 {
		s.id, d.freeNumbers = d.freeNumbers[last], d.freeNumbers[:last]
		d.sockets[s.id] = s
	} else {
		d.sockets = append(d.sockets, s)
	}
	return s
}

func (d *Driver) addConn(network driver.Network, conn net.Conn) *socket {
	s := d.add(network)
	s.attach(conn)
	return s
}

// file is a descriptor that package net does not know, as a connection.
type file struct{ *os.File }

func (file) LocalAddr() net.Addr  { return nil }
func (file) RemoteAddr() net.Addr { return nil }

// withDescriptor calls fn if the socket is connected, or is for datagrams.
func (s *socket) withDescriptor(fn func(fd uintptr)) {
	if conn, ok := s.conn.(syscall.Conn); ok {
		if raw, err := conn.SyscallConn(); err == nil {
			_ = raw.Control(fn) // It fails only after Release.
		}
	}
}

func (s *socket) attach(conn net.Conn) {
	s.conn = conn
	s.direct.init(s)
}

// Local implements driver.Driver.
func (d *Driver) Local(id driver.Socket) netip.AddrPort {
	switch s := d.sockets[id]; {
	case s.listener != nil:
		return addrPort(s.listener.Addr())
	case s.conn != nil:
		return addrPort(s.conn.LocalAddr())
	}
	return netip.AddrPort{}
}

func addrPort(a net.Addr) netip.AddrPort {
	if ip, ok := a.(interface{ AddrPort() netip.AddrPort }); ok {
		return unmap(ip.AddrPort())
	}
	if raw, ok := a.(*net.IPAddr); ok {
		return addrPort(&net.UDPAddr{IP: raw.IP, Zone: raw.Zone})
	}
	return netip.AddrPort{}
}

func unmap(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }

// bare strips the addresses that packages net and os put in their errors.
func bare(err error) error {
	if e, ok := errors.AsType[*os.PathError](err); ok {
		return os.NewSyscallError(e.Op, e.Err)
	}
	for {
		op, ok := errors.AsType[*net.OpError](err)
		if !ok {
			return err
		}
		err = op.Err
	}
}

// Shutdown implements driver.Driver. It fails only on a connection that is gone
// already, which the next read reports.
func (d *Driver) Shutdown(id driver.Socket) {
	if stream, ok := d.sockets[id].conn.(interface{ CloseWrite() error }); ok {
		_ = stream.CloseWrite()
	}
}

// Settled implements driver.Driver. Linux and macOS can tell.
func (d *Driver) Settled(id driver.Socket) bool {
	s := d.sockets[id]
	return s.conn != nil && s.direct.settled()
}

// Release implements driver.Driver.
func (d *Driver) Release(id driver.Socket, reset bool) {
	s := d.sockets[id]
	d.sockets[id], d.freeNumbers = nil, append(d.freeNumbers, id)
	d.stopEvents(s)
	s.receivePace.close()
	if s.outbox != nil {
		close(s.outbox)
	}
	if s.dialling != nil {
		s.conn = s.dialling.abandon()
	}
	if tcp, ok := s.conn.(*net.TCPConn); ok && reset {
		_ = tcp.SetLinger(0) // It fails only on a connection that is gone already.
	}
	if s.network == driver.Serial {
		s.withDescriptor(func(fd uintptr) { dropOutput(fd, s.network) })
	}
	if s.path != "" {
		_ = os.Remove(s.path) // Someone else may have removed it already.
	}
	// Close interrupts the socket's goroutines, and returns once the
	// descriptor is closed.
	if s.conn != nil {
		s.conn.Close()
	} else if s.listener != nil {
		s.listener.Close()
	}
}

// stopEvents stops a socket's completions, and closes what it accepted and nobody took.
func (d *Driver) stopEvents(s *socket) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s.released = true
	if s.listener == nil {
		return
	}
	for _, events := range [][]event{d.ready[d.cursor:], d.inbox} {
		for i := range events {
			if events[i].from == s {
				events[i].drop()
			}
		}
	}
}
