package stream

import (
	"net"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/coconn"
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
	conn coconn.Conn
}

var _ net.Conn = (*Conn)(nil)

func newSettings(l *axle.Loop, network string, o port.Options) *coconn.Settings {
	kind, _, known := driver.ParseNetwork(network)
	s := &coconn.Settings{Loop: (*core.Loop)(l), Network: network, Window: maxWindow, Datagrams: known && kind.Traits().Datagram}
	if o.WriteLimit > 0 {
		s.Window = min(o.WriteLimit, maxWindow)
	}
	return s
}

func (c *Conn) handle(e port.Event) bool {
	c.conn.Hear(e.Kind)
	return false
}

// Read waits for input and copies what fits into b. At the end of the peer's
// stream it returns io.EOF, and bytes that arrived before a failure come before
// its error. With datagrams it returns one, cut to fit. A read that times out
// loses no byte. Call it from a coroutine.
func (c *Conn) Read(b []byte) (int, error) { return c.conn.Read(b) }

// Peek waits until n bytes are unread, or a datagram is, and returns all that
// is unread without copying or consuming it. If it cannot get them it returns
// what there is, with the error that Read would give next. Asking for more than
// Options.ReadLimit fails the connection. The slice is valid until Consume, Read
// or the coroutine's next wait. Call it from a coroutine.
func (c *Conn) Peek(n int) ([]byte, error) { return c.conn.Peek(n) }

// Consume drops the first n of the bytes that Peek returned. It panics if there
// are fewer. Call it on the loop.
func (c *Conn) Consume(n int) { c.conn.Consume(n) }

// Write queues b, and waits whenever the peer is too slow to take it, though one
// that takes nothing for Options.WriteTimeout fails the connection. While there
// is room it does not wait, and so works in a cancelled coroutine too. As with a
// kernel's buffer, success does not say that the bytes have arrived. With datagrams,
// b is one. Call it from a coroutine.
func (c *Conn) Write(b []byte) (int, error) { return c.conn.Write(b) }

// Close sends what is queued and closes the connection, as port.Port.Close does,
// without waiting for that. Calls that wait on it return net.ErrClosed, as does a
// second Close. Call it on the loop.
func (c *Conn) Close() error { return c.conn.Close() }

// Abort closes the connection at once and drops what is queued. A TCP peer sees a
// reset. Call it on the loop.
func (c *Conn) Abort() { c.conn.Abort(nil) }

// CloseWrite ends this side's stream after what is queued, and leaves the
// connection reading. Call it on the loop.
func (c *Conn) CloseWrite() error { return c.conn.CloseWrite() }

// LocalAddr returns this end's address. Call it on the loop.
func (c *Conn) LocalAddr() net.Addr { return c.conn.LocalAddr() }

// RemoteAddr returns the peer's address. Call it on the loop.
func (c *Conn) RemoteAddr() net.Addr { return c.conn.RemoteAddr() }

// SetDeadline sets both deadlines. Call it on the loop.
func (c *Conn) SetDeadline(t time.Time) error { return c.conn.SetDeadline(t) }

// SetReadDeadline makes reads fail from t on, one that waits included, with an
// error that matches os.ErrDeadlineExceeded. The connection is unharmed, and the
// zero time clears the deadline. Call it on the loop.
func (c *Conn) SetReadDeadline(t time.Time) error { return c.conn.SetReadDeadline(t) }

// SetWriteDeadline does the same for writes. Call it on the loop.
func (c *Conn) SetWriteDeadline(t time.Time) error { return c.conn.SetWriteDeadline(t) }
