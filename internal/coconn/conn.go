package coconn

import (
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/port"
)

// Settings are what the connections of one server or client share.
type Settings struct {
	Loop    *core.Loop
	Network string // for errors
	// Window is how much a writer may queue before it waits for the kernel.
	Window int
	// ReadAhead is how much unread input makes the connection stop asking for more. Below it the connection always
	// asks, and so notices at once that its peer has gone. With zero it asks only while a reader waits.
	ReadAhead int
	Datagrams bool
	// Endures makes waits take no notice of core.Coroutine's Interrupt.
	Endures bool
}

// Conn is a net.Conn for coroutines. One may read while another writes. Set Settings and Port before using it.
type Conn struct {
	*Settings
	Port *port.Port
	// MaxSilence limits each wait of a reader, unless it is zero or less. SetReadDeadline clears it.
	MaxSilence time.Duration

	Reader, Writer Side

	cause   error     // what Abort was given
	opening port.Kind // the latest Lookup or Connect
	unread  bool      // a datagram has arrived, which may be empty
	paused  bool      // by ReadAhead
	eof     bool
	closed  bool // by this end
	ended   bool
}

var _ net.Conn = (*Conn)(nil)

// Hear takes an event of the port, and resumes whoever waits for it. A reader runs inside the Read event, and so takes
// its bytes straight from the driver's buffer.
func (c *Conn) Hear(kind port.Kind) {
	switch kind {
	case port.Lookup, port.Connect:
		c.opening = kind
	case port.Read:
		c.unread = c.Datagrams
		if c.ReadAhead > 0 && len(c.Port.Data()) >= c.ReadAhead {
			c.SetPaused(true)
		}
	case port.EOF:
		c.eof = true
	case port.Wrote:
		c.Writer.wake()
		return
	case port.Close, port.Failed:
		c.ended = true
		c.Writer.wake()
	}
	c.Reader.wake()
}

// EOF reports whether the peer has ended its stream.
func (c *Conn) EOF() bool { return c.eof }

// Ended reports whether the port has heard its last event.
func (c *Conn) Ended() bool { return c.ended }

// Closed reports whether this end has closed or aborted the connection.
func (c *Conn) Closed() bool { return c.closed }

// Usable reports whether another message may be sent or expected.
func (c *Conn) Usable() bool { return !c.closed && !c.ended }

// Await waits until the port has heard event, which is Lookup or Connect.
func (c *Conn) Await(op string, event port.Kind) error {
	for c.opening < event {
		if err := c.Wait(op, &c.Reader, 0); err != nil {
			return err
		}
	}
	return nil
}

// StartTLS starts a handshake, whose end is a new Connect to Await.
func (c *Conn) StartTLS(config *tls.Config) error {
	if err := c.check("handshake", &c.Reader); err != nil {
		return err
	}
	if err := c.Port.StartTLS(config); err != nil {
		return c.explain("handshake", err)
	}
	c.opening = 0
	return nil
}

// Close is End, but fails if this end has closed the connection already.
func (c *Conn) Close() error {
	c.Loop.CheckCaller()
	if c.closed {
		return c.opError("close", net.ErrClosed)
	}
	c.End()
	return nil
}

// End sends what is queued and then closes the connection. It does not wait for that.
func (c *Conn) End() {
	_ = c.Port.Close() // It fails only if the port is closing already.
	c.markClosed(nil)
}

// Abort drops the connection at once. Reads and writes fail with cause, or with net.ErrClosed if cause is nil.
func (c *Conn) Abort(cause error) {
	c.Port.Abort()
	c.markClosed(cause)
}

func (c *Conn) markClosed(cause error) {
	if !c.closed {
		c.closed, c.cause = true, cause
		c.WakeLater(&c.Reader)
		c.WakeLater(&c.Writer)
	}
}

// CloseWrite ends this side's stream after what is queued.
func (c *Conn) CloseWrite() error {
	c.Loop.CheckCaller()
	c.WakeLater(&c.Writer)
	return c.explain("close", c.Port.CloseWrite())
}

// LocalAddr returns this end's address.
func (c *Conn) LocalAddr() net.Addr { return c.Port.LocalAddr() }

// RemoteAddr returns the peer's address.
func (c *Conn) RemoteAddr() net.Addr { return c.Port.RemoteAddr() }

// closedError is the error of a call on a connection that this end has closed.
func (c *Conn) closedError(op string) error {
	if c.cause != nil {
		return c.cause
	}
	return c.opError(op, net.ErrClosed)
}

// gone says why the connection is no longer there to wait on, or nil.
func (c *Conn) gone(op string) error {
	switch {
	case c.closed:
		return c.closedError(op)
	case !c.ended && !c.Loop.Closed():
		return nil
	case c.Port.Err() != nil:
		return c.Port.Err()
	}
	return c.opError(op, core.ErrClosed)
}

// explain replaces the refusal of a port that this end did not close with the reason.
func (c *Conn) explain(op string, err error) error {
	switch {
	case c.closed || !errors.Is(err, net.ErrClosed):
	case c.Port.Err() != nil:
		return c.Port.Err()
	case c.Loop.Closing():
		return c.opError(op, core.ErrClosed)
	}
	return err
}

func (c *Conn) opError(op string, err error) error {
	return &net.OpError{Op: op, Net: c.Network, Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
}
