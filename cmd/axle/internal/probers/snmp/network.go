package snmp

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"syscall"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/datagram"
	"github.com/axle/axle/cmd/axle/internal/probers/pool"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
)

// A network is what the polls on one loop share.
type network struct {
	sessions pool.Pool[sessionKey, *session] // for any goroutine

	sockets map[netip.Addr]*datagram.Socket // by the address that they are bound to
	awaited map[int32]*client               // by the ID of the request
	devices map[netip.AddrPort]*device
	trials  int // connected UDP sockets
}

func newNetwork() *network {
	return &network{sockets: map[netip.Addr]*datagram.Socket{}, awaited: map[int32]*client{}, devices: map[netip.AddrPort]*device{}}
}

// Close implements probe.Closer.
func (n *network) Close(context.Context) error {
	n.sessions.Close()
	return nil
}

// socketFor returns the shared socket that reaches to. source may be the zero Addr.
func (n *network) socketFor(loop *axle.Loop, source, to netip.Addr) (*datagram.Socket, error) {
	protocol, local := "udp6", netip.IPv6Unspecified()
	if to.Is4() {
		protocol, local = "udp4", netip.IPv4Unspecified()
	}
	if source.IsValid() {
		local = source
	}
	if s := n.sockets[local]; s != nil {
		return s, nil
	}
	s := new(datagram.Socket)
	err := s.Open(loop, datagram.Options{
		Network: protocol, Address: netip.AddrPortFrom(local, 0).String(),
		Received: n.received, Unsent: n.unsent, Closed: func() { delete(n.sockets, local) },
	})
	switch {
	case errors.Is(err, syscall.EAFNOSUPPORT):
		return nil, probe.Fail(probe.Unreachable, err)
	case err != nil:
		return nil, probe.Blame(probe.Local, err)
	}
	n.sockets[local] = s
	return s, nil
}

// await returns the ID for a new request of c. It is random, so that neither a late answer nor a stranger hits it.
func (n *network) await(c *client) int32 {
	for {
		if id := c.run.Loop.Rand().Int32(); id != 0 && n.awaited[id] == nil {
			n.awaited[id] = c
			return id
		}
	}
}

func (n *network) clientOf(message []byte) *client {
	if id, ok := codec.IDOf(message); ok {
		return n.awaited[id]
	}
	return nil
}

func (n *network) received(message []byte, from netip.AddrPort, _ int) {
	if c := n.clientOf(message); c != nil {
		c.receivedFrom(message, from)
	}
}

func (n *network) unsent(message []byte, _ netip.AddrPort, err error) {
	c := n.clientOf(message)
	switch {
	case c == nil:
	case errors.Is(err, syscall.ENOBUFS), errors.Is(err, syscall.ENOMEM): // the request is repeated
		c.suspect = probe.Fail(probe.Local, probe.During("sending the request", err))
	default:
		c.Stop(probe.Fail(probe.Unreachable, probe.During("sending the request", err)))
	}
}

// A device lets the polls of one address send one request at a time.
type device struct {
	clients int
	line    []*client // the first has the turn
}

func (n *network) join(to netip.AddrPort) *device {
	if n.devices[to] == nil {
		n.devices[to] = new(device)
	}
	n.devices[to].clients++
	return n.devices[to]
}

func (n *network) leave(to netip.AddrPort) {
	d := n.devices[to]
	d.clients--
	if d.clients == 0 {
		delete(n.devices, to)
	}
}

// enter has c proceed when its turn comes.
func (d *device) enter(c *client) {
	d.line = append(d.line, c)
	if len(d.line) == 1 {
		c.Proceed()
	}
}

// yield takes c out of the line, if it is there.
func (d *device) yield(c *client) {
	place := slices.Index(d.line, c)
	if place < 0 {
		return
	}
	d.line = slices.Delete(d.line, place, place+1)
	if place == 0 && len(d.line) > 0 {
		d.line[0].Proceed()
	}
}
