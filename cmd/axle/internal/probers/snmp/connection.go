package snmp

import (
	"errors"
	"net"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/port"
)

const (
	// maxTrials bounds the connected UDP sockets of a loop.
	maxTrials = 64

	// maxStreamMessage bounds a message over TCP.
	maxStreamMessage = 1 << 20
)

var errTooLong = probe.Failf(probe.Limit, "the answer is longer than %d MiB", maxStreamMessage>>20)

// A connection is a socket that one client has to itself.
type connection struct {
	client    *client // nil once it has hung up
	port      *port.Port
	connected bool
}

// tryConnected has the next attempt use a UDP socket of its own, if the agent has not been heard of.
// The kernel tells only a connected socket that nothing listens, or that the host cannot be reached.
func (c *client) tryConnected() {
	if !c.overTCP && !c.anyAddress && !c.proven && c.suspect == nil && c.network.trials < maxTrials {
		c.network.trials++
		c.dial("udp")
	}
}

func (c *client) dial(protocol string) {
	c.own = &connection{client: c}
	c.own.port = port.Dial(c.run.Loop, protocol, c.to.String(), c.own.handle, port.Options{
		Source: c.source, ConnectTimeout: port.Forever, ReadLimit: 2 * maxStreamMessage,
	})
	_ = c.own.port.SetReceiving(true) // a failure comes as an event
}

func (c *client) write(message []byte) error {
	if c.own == nil {
		c.dial("tcp")
	}
	_, err := c.own.port.Write(message)
	if errors.Is(err, net.ErrClosed) { // its last event is on the way, and says why
		return nil
	}
	return err
}

func (c *client) hangUp() {
	if c.own == nil {
		return
	}
	if !c.overTCP {
		c.network.trials--
	}
	if c.own.connected && !c.answeredAt.IsZero() {
		c.own.port.Close()
	} else {
		c.own.port.Abort()
	}
	c.own.client, c.own = nil, nil
}

func (o *connection) handle(e port.Event) bool {
	c := o.client
	switch {
	case c == nil:
	case e.Kind == port.Connect:
		o.connected = true
	case e.Kind == port.Read && c.overTCP:
		o.readMessages()
	case e.Kind == port.Read:
		o.deliver(o.port.Data())
	case e.Kind == port.Close, e.Kind == port.Failed:
		c.hangUp()
		if e.Err == nil || probe.ReasonOf(e.Err) == probe.Closed {
			c.Stop(errHungUp)
		} else {
			c.Stop(e.Err)
		}
	}
	return false
}

func (o *connection) readMessages() {
	for c := o.client; ; {
		data := o.port.Data()
		size, err := codec.MessageSize(data)
		switch {
		case errors.Is(err, codec.ErrMalformed):
			c.hangUp()
			c.Stop(errMalformed)
			return
		case size > maxStreamMessage:
			c.hangUp()
			c.Stop(errTooLong)
			return
		case size == 0 || size > len(data):
			return
		}
		o.deliver(data[:size])
		o.port.Consume(size)
	}
}

func (o *connection) deliver(message []byte) {
	if c := o.client; c.network.clientOf(message) == c {
		c.received(message)
	}
}
