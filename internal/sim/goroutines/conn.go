package goroutines

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/sim/kernel"
)

// side is a direction of a connection.
type side int

const (
	reading side = iota
	writing
)

// deadline has a timer only once somebody has had to wait for it.
type deadline struct {
	at    time.Time
	timer *time.Timer
	armed bool
}

// wait returns nil once ok says so, or else why the call cannot go on.
func (e *endpoint) wait(s side, ok func() bool) error {
	for d := &e.deadlines[s]; ; {
		switch {
		case e.closed || e.process.dead:
			return net.ErrClosed
		case !d.at.IsZero() && !time.Now().Before(d.at):
			return os.ErrDeadlineExceeded
		case ok():
			return nil
		case !d.at.IsZero() && !d.armed:
			e.arm(d)
		}
		if err := e.sleep(); err != nil {
			return err
		}
	}
}

func (e *endpoint) arm(d *deadline) {
	d.armed = true
	if d.timer == nil {
		d.timer = time.AfterFunc(time.Until(d.at), e.wake)
	} else {
		d.timer.Reset(time.Until(d.at))
	}
}

func (e *endpoint) wake() {
	e.process.mu.Lock()
	defer e.process.mu.Unlock()
	e.changed.Broadcast()
}

// sleep waits for a change. The test's own goroutine drives the world meanwhile.
func (e *endpoint) sleep() error {
	p := e.process
	if !p.host.World.NeedsCaller() {
		e.changed.Wait()
		return nil
	}
	defer p.mu.Lock()
	return p.host.Await(func() {
		e.changed.Wait()
		p.mu.Unlock()
	})
}

// tookInput has the kernel go on, if the endpoint had been full.
func (e *endpoint) tookInput() {
	if !e.receiving && e.wantsInput() {
		e.touch()
	}
}

// socketCalls are those that all of a process's sockets have.
type socketCalls struct {
	e       *endpoint
	network string // as the caller named it
}

func netAddr(at driver.Endpoint) net.Addr {
	switch at.Network {
	case driver.Unix:
		return &net.UnixAddr{Net: "unix", Name: at.Path}
	case driver.UDP:
		return net.UDPAddrFromAddrPort(at.Addr)
	default:
		return net.TCPAddrFromAddrPort(at.Addr)
	}
}

func (c socketCalls) LocalAddr() net.Addr { return netAddr(c.e.local) }

func (c socketCalls) RemoteAddr() net.Addr {
	if c.e.passive || c.e.network == driver.UDP && !c.e.peer.Addr.IsValid() {
		return nil
	}
	return netAddr(c.e.peer)
}

// locked runs a call under the process's lock, and wraps its error as package net does.
func (c socketCalls) locked(op string, call func(*endpoint) error) error {
	mu := &c.e.process.mu
	mu.Lock()
	defer mu.Unlock()
	err := net.ErrClosed
	if !c.e.closed && !c.e.process.dead {
		err = call(c.e)
	}
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return err
	case c.e.passive:
		return &net.OpError{Op: op, Net: c.network, Addr: c.LocalAddr(), Err: err}
	default:
		return &net.OpError{Op: op, Net: c.network, Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
	}
}

func (c socketCalls) Close() error {
	return c.locked("close", func(e *endpoint) error {
		e.closed = true
		e.setDeadline(reading, time.Time{})
		e.setDeadline(writing, time.Time{})
		if e.passive || e.network == driver.UDP {
			e.hurry()
		} else {
			e.touch()
		}
		return nil
	})
}

func (e *endpoint) setDeadline(s side, t time.Time) {
	d := &e.deadlines[s]
	if d.armed {
		d.timer.Stop()
	}
	d.at, d.armed = t, false
	e.changed.Broadcast()
}

func (c socketCalls) setDeadlines(t time.Time, sides ...side) error {
	return c.locked("set", func(e *endpoint) error {
		for _, s := range sides {
			e.setDeadline(s, t)
		}
		return nil
	})
}

func (c socketCalls) SetDeadline(t time.Time) error      { return c.setDeadlines(t, reading, writing) }
func (c socketCalls) SetReadDeadline(t time.Time) error  { return c.setDeadlines(t, reading) }
func (c socketCalls) SetWriteDeadline(t time.Time) error { return c.setDeadlines(t, writing) }

// streamConn is a net.Conn for TCP or a unix socket.
type streamConn struct{ socketCalls }

func (c *streamConn) Read(b []byte) (n int, err error) {
	err = c.locked("read", func(e *endpoint) error {
		if len(b) == 0 {
			return nil
		}
		if err := e.wait(reading, func() bool { return e.in.Len() > 0 || e.ended }); err != nil {
			return err
		}
		if e.in.Len() == 0 && e.pending != nil {
			return e.failure("read")
		}
		defer e.tookInput()
		n, err = e.in.Read(b)
		return err
	})
	return n, err
}

func (c *streamConn) Write(b []byte) (n int, err error) {
	err = c.locked("write", func(e *endpoint) error {
		if err := e.wait(writing, func() bool { return !e.writing }); err != nil {
			return err
		}
		e.writing = true
		defer func() {
			e.writing = false
			e.changed.Broadcast()
		}()
		for n < len(b) {
			if err := e.awaitRoom(); err != nil {
				return err
			}
			piece := b[n:min(len(b), n+e.window)]
			e.out.Write(piece)
			e.touch()
			n += len(piece)
		}
		return nil
	})
	return n, err
}

func (e *endpoint) awaitRoom() error {
	err := e.wait(writing, func() bool { return e.broken || e.shut || e.hasRoom() })
	switch {
	case err != nil:
		return err
	case e.pending != nil:
		defer e.tookInput()
		return e.failure("write")
	case e.broken || e.shut:
		return os.NewSyscallError("write", syscall.EPIPE)
	}
	return nil
}

// CloseWrite sends the end of the stream after what has been written.
func (c *streamConn) CloseWrite() error {
	return c.locked("close", func(e *endpoint) error {
		e.shut = true
		e.touch()
		return nil
	})
}

// streamListener is a net.Listener.
type streamListener struct{ socketCalls }

func (l *streamListener) Addr() net.Addr { return l.LocalAddr() }

func (l *streamListener) Accept() (c net.Conn, err error) {
	err = l.locked("accept", func(e *endpoint) error {
		if err := e.wait(reading, func() bool { return len(e.accepted) > 0 || e.pending != nil }); err != nil {
			return err
		}
		defer e.tookInput()
		if len(e.accepted) == 0 {
			return e.failure("accept")
		}
		c = &streamConn{socketCalls{e.accepted[0], l.network}}
		e.accepted[0], e.accepted = nil, e.accepted[1:]
		return nil
	})
	return c, err
}

// packetConn is a net.PacketConn and a net.Conn for UDP.
type packetConn struct{ socketCalls }

func (c *packetConn) Read(b []byte) (int, error) {
	n, _, err := c.ReadFrom(b)
	return n, err
}

func (c *packetConn) ReadFrom(b []byte) (n int, from net.Addr, err error) {
	err = c.locked("read", func(e *endpoint) error {
		if err := e.wait(reading, func() bool { return len(e.inbox.queue) > 0 || e.pending != nil }); err != nil {
			return err
		}
		defer e.tookInput()
		if e.pending != nil {
			return e.failure("read")
		}
		g := e.inbox.pop()
		n, from = copy(b, g.data), net.UDPAddrFromAddrPort(g.peer)
		return nil
	})
	return n, from, err
}

func (c *packetConn) Write(b []byte) (int, error) {
	return c.send(b, c.e.peer.Addr, nil)
}

func (c *packetConn) WriteTo(b []byte, to net.Addr) (int, error) {
	a, ok := to.(*net.UDPAddr)
	switch {
	case !ok || a == nil:
		return c.send(b, netip.AddrPort{}, syscall.EINVAL)
	case c.e.peer.Addr.IsValid():
		return c.send(b, netip.AddrPort{}, net.ErrWriteToConnected)
	}
	ap := a.AddrPort()
	return c.send(b, kernel.Specified(netip.AddrPortFrom(ap.Addr().Unmap(), ap.Port())), nil)
}

// send queues a datagram, unless the call is a mistake.
func (c *packetConn) send(b []byte, to netip.AddrPort, mistake error) (n int, err error) {
	err = c.locked("write", func(e *endpoint) error {
		switch {
		case mistake != nil:
			return mistake
		case !to.IsValid():
			return os.NewSyscallError("write", syscall.EDESTADDRREQ)
		case len(b) > kernel.MaxDatagram6 || to.Addr().Is4() && len(b) > kernel.MaxDatagram4:
			return os.NewSyscallError("write", syscall.EMSGSIZE)
		}
		if err := e.awaitRoom(); err != nil {
			return err
		}
		e.outbox.push(b, to)
		e.touch()
		n = len(b)
		return nil
	})
	return n, err
}
