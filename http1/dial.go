package http1

import (
	"container/list"
	"crypto/tls"
	"fmt"
	"math"
	"net"
	"net/http/httptrace"
	"net/netip"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/coconn"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/port"
)

// clientConn is a connection of a transport.
type clientConn struct {
	coconn.Conn
	settings  coconn.Settings
	transport *Transport
	to        destination
	tls       *tls.ConnectionState
	reused    bool

	place     *list.Element // in the pool, while it is idle
	idleSince time.Duration
	timer     core.Timer
}

// dial starts a connection, which open completes.
func (t *Transport) dial(to destination) *clientConn {
	c := &clientConn{transport: t, to: to, settings: coconn.Settings{Loop: t.loop, Network: to.network, Window: window, ReadAhead: readAhead}}
	c.Settings = &c.settings
	c.Port = port.Dial((*axle.Loop)(t.loop), to.network, to.address, c.handle, port.Options{
		HalfOpen: true, WriteLimit: math.MaxInt, ConnectTimeout: t.options.ConnectTimeout, WriteTimeout: t.options.StallTimeout,
	})
	return c
}

func (c *clientConn) handle(e port.Event) bool {
	if c.place != nil && e.Kind != port.Wrote {
		c.drop() // The server has closed it, or has sent what no request asked for.
	}
	if e.Kind == port.Close || e.Kind == port.Failed {
		c.timer.Cancel()
	}
	c.Hear(e.Kind)
	return false
}

// open waits until the connection is ready for a request.
func (c *clientConn) open(trace *httptrace.ClientTrace) error {
	if err := c.lookUp(trace); err != nil {
		return err
	}
	if trace.ConnectStart != nil {
		trace.ConnectStart(c.to.network, c.peer())
	}
	err := c.Await("dial", port.Connect)
	if trace.ConnectDone != nil {
		trace.ConnectDone(c.to.network, c.peer(), err)
	}
	if err == nil && c.to.tls != nil {
		err = c.secure(trace)
	}
	c.SetPaused(false)
	return err
}

func (c *clientConn) peer() string {
	if addr := c.Port.RemoteAddr(); addr != nil {
		return addr.String()
	}
	return c.to.address
}

// lookUp waits for the look-up of a host name, if a trace wants to hear of it. The trace is told the first address.
func (c *clientConn) lookUp(trace *httptrace.ClientTrace) error {
	if trace.DNSStart == nil && trace.DNSDone == nil && trace.ConnectStart == nil || c.to.network == "unix" {
		return nil
	}
	host, _, _ := net.SplitHostPort(c.to.address) // The port reports a bad address.
	if _, err := netip.ParseAddr(host); err == nil || host == "" {
		return nil
	}
	if trace.DNSStart != nil {
		trace.DNSStart(httptrace.DNSStartInfo{Host: host})
	}
	done := httptrace.DNSDoneInfo{Err: c.Await("dial", port.Lookup)}
	if addr, ok := c.Port.RemoteAddr().(*net.TCPAddr); ok {
		done.Addrs = []net.IPAddr{{IP: addr.IP, Zone: addr.Zone}}
	}
	if trace.DNSDone != nil {
		trace.DNSDone(done)
	}
	return done.Err
}

func (c *clientConn) secure(trace *httptrace.ClientTrace) error {
	if trace.TLSHandshakeStart != nil {
		trace.TLSHandshakeStart()
	}
	config := c.to.tls
	if config.ServerName == "" {
		config = config.Clone()
		config.ServerName = c.to.host
	}
	err := c.StartTLS(config)
	if err == nil {
		err = c.Await("handshake", port.Connect)
	}
	state, _ := c.Port.ConnectionState()
	if chosen := state.NegotiatedProtocol; err == nil && chosen != "" && chosen != "http/1.1" {
		err = fmt.Errorf("http1: %s chose the protocol %q", c.to.host, chosen)
	}
	if trace.TLSHandshakeDone != nil {
		trace.TLSHandshakeDone(state, err)
	}
	c.tls = &state
	return err
}

// keep puts the connection into the pool, at the cost of the oldest there if that is full.
func (c *clientConn) keep() {
	t := c.transport
	if t.idle.len() == t.options.MaxIdle {
		t.idle.oldest().drop()
	}
	c.reused, c.idleSince = true, c.Loop.Elapsed()
	c.ClearLimits() // which a trace may have set
	t.idle.add(c)
	if t.options.IdleTimeout > 0 {
		c.timer = c.Loop.After(t.options.IdleTimeout, c.drop)
	}
}

// drop closes an idle connection.
func (c *clientConn) drop() {
	c.transport.idle.remove(c)
	c.hangUp()
}

// hangUp closes a connection whose last response is complete. A closing port reads on while its peer keeps talking,
// which a client has no reason to put up with for long.
func (c *clientConn) hangUp() {
	c.End()
	if !c.Ended() {
		c.timer = c.Loop.After(time.Second, c.Port.Abort)
	}
}
