package loops

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/sim/kernel"
)

func (d *Driver) socket(s driver.Socket) *socket {
	if s < 0 || int(s) >= len(d.sockets) || d.sockets[s] == nil {
		panic(fmt.Sprintf("simulated driver: socket %d is not open", s))
	}
	return d.sockets[s]
}

func (s *socket) mustStream() *kernel.Stream {
	if s.stream == nil {
		panic(fmt.Sprintf("simulated driver: socket %d is not a stream", s.number))
	}
	return s.stream
}

// Plain has a socket take none of the liberties that the seam allows. It returns
// the kernel's stream, if the socket is one.
func (d *Driver) Plain(number driver.Socket) *kernel.Stream {
	s := d.socket(number)
	s.eager = false
	return s.stream
}

// Local implements driver.Driver.
func (d *Driver) Local(s driver.Socket) netip.AddrPort { return d.socket(s).Local() }

// Dropped implements driver.Driver.
func (d *Driver) Dropped(s driver.Socket) int {
	return d.socket(s).Socket.(*kernel.DatagramSocket).Dropped()
}

// Receive implements driver.Driver.
func (d *Driver) Receive(number driver.Socket, on bool) {
	s := d.socket(number)
	s.overrun = !on && s.eager && s.canReceive()
	s.receiving = on
	s.SocketChanged()
}

// ReceiveNow completes one receive on a socket that has input, ahead of any Wait.
func (d *Driver) ReceiveNow(s driver.Socket, c *driver.Completion) { d.socket(s).completeReceive(c) }

// Send implements driver.Driver.
func (d *Driver) Send(number driver.Socket, b []byte, to netip.AddrPort) (n int, err error) {
	s := d.socket(number)
	if s.blocked {
		panic("simulated driver: Send while a send is pending")
	}
	switch k := s.Socket.(type) {
	case *kernel.DatagramSocket:
		n, err = k.Send(b, to)
	case *kernel.Serial:
		n, err = k.Write(b)
	default:
		if stream := s.mustStream(); !stream.Established() && !stream.Dead() {
			panic("simulated driver: Send before Connected")
		}
		n, err = s.stream.Write(b)
	}
	if err == nil && n == len(b) || err != nil && !errors.Is(err, driver.ErrPending) {
		return n, err
	}
	s.blocked = true
	if s.eager && s.stream != nil {
		s.kept = b[n:]
	}
	s.SocketChanged()
	return n, driver.ErrPending
}

// SendBatch implements driver.Driver. It stops at the first that is refused.
func (d *Driver) SendBatch(s driver.Socket, batch []driver.Datagram) int {
	for i, g := range batch {
		if _, err := d.Send(s, g.Data, g.To); err != nil {
			return i
		}
	}
	return len(batch)
}

// Shutdown implements driver.Driver.
func (d *Driver) Shutdown(number driver.Socket) {
	s := d.socket(number)
	if s.blocked {
		panic("simulated driver: Shutdown while a send is pending")
	}
	s.mustStream().Shutdown()
}

// Settled implements driver.Driver.
func (d *Driver) Settled(number driver.Socket) bool {
	s := d.socket(number)
	if line, ok := s.Socket.(*kernel.Serial); ok {
		return !s.blocked && line.Settled()
	}
	return s.mustStream().Settled() && !s.eager && !s.blocked
}
