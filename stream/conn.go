package stream

import (
	"errors"
	"net"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/port"
)

// maxWindow is how much a writer may queue before it waits for the kernel.
const maxWindow = 256 << 10

// Conn is a net.Conn whose calls suspend the calling coroutine, not the loop. One
// coroutine may read while another writes. A wait also ends when its coroutine is
// cancelled or runs out of time, with an error that matches the cause.
//
// Unlike most, it is not for other goroutines. A call that may wait is an error
// outside a coroutine of its loop; the rest also work from the loop's callbacks.
type Conn struct {
	loop    *core.Loop
	port    *port.Port
	network string
	window  int

	reader, writer side

	datagrams bool
	unread    bool // a datagram has arrived, which may be empty
	connected bool
	eof       bool
	closed    bool // by this end
	ended     bool // the port has heard its last event
}

var _ net.Conn = (*Conn)(nil)

func newConn(l *axle.Loop, network string, o port.Options) *Conn {
	c := &Conn{loop: (*core.Loop)(l), network: network, window: maxWindow, datagrams: hasDatagrams(network)}
	if o.WriteLimit > 0 {
		c.window = min(o.WriteLimit, maxWindow)
	}
	return c
}

func hasDatagrams(network string) bool {
	kind, _, known := driver.ParseNetwork(network)
	return known && kind.Traits().Datagram
}

// handle resumes whoever waits for an event. The reader runs inside the Read
// event, and so takes its bytes straight from the driver's buffer.
func (c *Conn) handle(e port.Event) bool {
	switch e.Kind {
	case port.Connect:
		c.connected = true
	case port.Read:
		c.unread = c.datagrams
	case port.EOF:
		c.eof = true
	case port.Wrote:
		c.writer.wake()
		return false
	case port.Close, port.Failed:
		c.ended = true
		c.writer.wake()
	default:
		return false
	}
	c.reader.wake()
	return false
}

// Close sends what is queued and closes the connection, as port.Port.Close does,
// without waiting for that. Calls that wait on it return net.ErrClosed, as does a
// second Close. Call it on the loop.
func (c *Conn) Close() error {
	c.loop.CheckCaller()
	if c.closed {
		return c.opError("close", net.ErrClosed)
	}
	c.close()
	return nil
}

func (c *Conn) close() {
	_ = c.port.Close() // It fails only if the port has ended already.
	c.markClosed()
}

// Abort closes the connection at once and drops what is queued. A TCP peer sees a
// reset. Call it on the loop.
func (c *Conn) Abort() {
	c.port.Abort()
	c.markClosed()
}

func (c *Conn) markClosed() {
	c.closed = true
	c.wakeLater(&c.reader)
	c.wakeLater(&c.writer)
}

// CloseWrite ends this side's stream after what is queued, and leaves the
// connection reading. Call it on the loop.
func (c *Conn) CloseWrite() error {
	c.loop.CheckCaller()
	c.wakeLater(&c.writer)
	return c.explain("close", c.port.CloseWrite())
}

// LocalAddr returns this end's address. Call it on the loop.
func (c *Conn) LocalAddr() net.Addr { return c.port.LocalAddr() }

// RemoteAddr returns the peer's address. Call it on the loop.
func (c *Conn) RemoteAddr() net.Addr { return c.port.RemoteAddr() }

// gone says why the connection is no longer there to wait on, or nil.
func (c *Conn) gone(op string) error {
	switch {
	case c.closed:
		return c.opError(op, net.ErrClosed)
	case !c.ended && !c.loop.Closed():
		return nil
	case c.port.Err() != nil:
		return c.port.Err()
	}
	return c.opError(op, core.ErrClosed)
}

// explain replaces the refusal of a port that this end did not close with the reason.
func (c *Conn) explain(op string, err error) error {
	switch {
	case c.closed || !errors.Is(err, net.ErrClosed):
	case c.port.Err() != nil:
		return c.port.Err()
	case c.loop.Closing():
		return c.opError(op, core.ErrClosed)
	}
	return err
}

func (c *Conn) opError(op string, err error) error {
	return &net.OpError{Op: op, Net: c.network, Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
}
