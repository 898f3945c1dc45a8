package portable

import (
	"errors"
	"net"
	"net/netip"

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

	direct direct
	intake intake
	outbox chan parcel // to the goroutine that sends, once there is one
}

func (d *Driver) add(network driver.Network) *socket {
	s := &socket{id: driver.Socket(len(d.sockets)), network: network}
	s.intake.changed.L = &s.intake.mu
	if last := len(d.vacant) - 1; last >= 0 {
		s.id, d.vacant = d.vacant[last], d.vacant[:last]
		d.sockets[s.id] = s
	} else {
		d.sockets = append(d.sockets, s)
	}
	return s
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
	return netip.AddrPort{}
}

func unmap(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }

// bare strips the addresses that package net puts in its errors.
func bare(err error) error {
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
	d.sockets[id], d.vacant = nil, append(d.vacant, id)
	d.silence(s)
	s.intake.close()
	if s.outbox != nil {
		close(s.outbox)
	}
	if s.dialling != nil {
		s.conn = s.dialling.abandon()
	}
	if tcp, ok := s.conn.(*net.TCPConn); ok && reset {
		_ = tcp.SetLinger(0) // It fails only on a connection that is gone already.
	}
	// Close interrupts the socket's goroutines, and returns once the
	// descriptor is closed.
	if s.conn != nil {
		s.conn.Close()
	} else if s.listener != nil {
		s.listener.Close()
	}
}

// silence stops a socket's completions, and closes what it accepted in vain.
func (d *Driver) silence(s *socket) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s.released = true; s.listener == nil {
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
