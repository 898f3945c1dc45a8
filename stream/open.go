package stream

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/coconn"
	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/port"
)

var (
	errNoConnections = errors.New("datagrams have no connections to serve; use port.Listen")
	errNoPeer        = errors.New("the socket has no peer; use port.Adopt")
)

// Dial connects as port.Dial does, and waits until the connection is ready. If c
// is cancelled meanwhile, the attempt is abandoned. The port is always HalfOpen.
// Only c itself may call it, and must close the connection in the end.
func Dial(c *coro.Co, network, address string, o port.Options) (*Conn, error) {
	o.HalfOpen = true
	conn := &Conn{coconn.Conn{Settings: newSettings(c.Loop(), network, o)}}
	co := conn.conn.Loop.Coroutine()
	if co == nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: coconn.ErrNoCoroutine}
	}
	if err := co.Err(); err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	conn.conn.Port = port.Dial(c.Loop(), network, address, conn.handle, o)
	if err := conn.awaitConnect("dial"); err != nil {
		return nil, err
	}
	return conn, nil
}

// Adopt takes an open descriptor over as port.Adopt does, and refuses a socket
// without a peer. It does not wait: with Options.TLS, the first Read does. The
// port is always HalfOpen. Call it on the loop, and close the connection in the end.
func Adopt(l *axle.Loop, f *os.File, o port.Options) (*Conn, error) {
	d, _ := driver.Describe(f) // If it fails, so does port.Adopt.
	network := d.Network.Traits()
	if d.Listens {
		return nil, &net.OpError{Op: "adopt", Net: network.Name, Err: errNoPeer}
	}
	o.HalfOpen = true
	conn := &Conn{coconn.Conn{Settings: newSettings(l, network.Name, o)}}
	p, err := port.Adopt(l, f, conn.handle, o)
	if err != nil {
		return nil, err
	}
	conn.conn.Port, conn.conn.Datagrams = p, network.Datagram
	return conn, nil
}

// Serve listens as port.Listen does, and runs fn in a new coroutine for each
// connection, which it closes when fn returns. An error from fn is logged with
// the peer's address, so return nil for an io.EOF that is no fault. A
// connection whose handshake for Options.TLS fails is dropped without a word.
// Closing the returned listener leaves the connections open. Call it on the loop.
func Serve(l *axle.Loop, network, address string, o port.Options, fn func(*coro.Co, *Conn) error) (*port.Port, error) {
	settings := newSettings(l, network, o)
	if settings.Datagrams {
		return nil, &net.OpError{Op: "listen", Net: network, Err: errNoConnections}
	}
	if fn == nil {
		panic("stream: Serve with a nil function")
	}
	o.HalfOpen = true
	return port.Listen(l, network, address, func(e port.Event) bool {
		if e.Kind == port.Accept {
			conn := &Conn{coconn.Conn{Settings: settings, Port: e.Port}}
			e.Port.SetHandler(conn.handle)
			coro.Spawn(l, func(c *coro.Co) error {
				defer conn.conn.End()
				if err := fn(c, conn); err != nil {
					return fmt.Errorf("stream: serving %v: %w", conn.RemoteAddr(), err)
				}
				return nil
			})
		}
		return false
	}, o)
}

// StartTLS secures the connection as port.Port.StartTLS does, and waits for the
// handshake, within the read deadline. If that does not succeed the connection is
// lost. A bufio.Reader in front of it must be empty or thrown away, since what it
// holds was not protected. Call it from a coroutine, while no other reads.
func (c *Conn) StartTLS(cfg *tls.Config) error {
	if err := c.conn.StartTLS(cfg); err != nil {
		return err
	}
	return c.awaitConnect("handshake")
}

// ConnectionState returns what the TLS handshake agreed, and false if none has
// succeeded. Call it on the loop.
func (c *Conn) ConnectionState() (tls.ConnectionState, bool) { return c.conn.Port.ConnectionState() }

func (c *Conn) awaitConnect(op string) error {
	err := c.conn.Await(op, port.Connect)
	if err != nil {
		c.Abort()
	}
	return err
}
