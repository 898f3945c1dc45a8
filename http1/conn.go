package http1

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/axle/axle/internal/coconn"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/port"
)

// window is how much a writer may queue before it waits for the kernel.
const window = 128 << 10

// errClientGone is the cause that ends a handler's context and its waits.
var errClientGone = fmt.Errorf("http1: the client has gone: %w", context.Canceled)

// conn is a connection of a server. Between requests it has no worker and no buffer.
type conn struct {
	coconn.Conn
	server *Server
	index  int // in server.conns
	local  net.Addr
	remote string
	tls    *tls.ConnectionState

	timer   core.Timer // ends the wait for a request
	onTimer func()
	current *response // while a handler runs

	busy     bool // a worker has it
	used     bool // it has had a request
	hijacked bool
	posted   bool  // the last request was a POST, which old clients follow with a line end
	skipped  uint8 // how many bytes of that were dropped
}

func newConn(s *Server, p *port.Port, index int) *conn {
	c := &conn{Conn: coconn.Conn{Settings: &s.settings, Port: p}, server: s, index: index, local: p.LocalAddr()}
	if remote := p.RemoteAddr(); remote != nil {
		c.remote = remote.String()
	}
	if s.options.TLS != nil {
		state, _ := p.ConnectionState()
		c.tls = &state
	}
	c.onTimer = c.timeUp
	c.Reader.By = c.Deadline(s.options.ReadHeaderTimeout)
	c.expireAt(c.Reader.By)
	p.SetHandler(c.handle)
	c.SetPaused(false)
	return c
}

func (c *conn) handle(e port.Event) bool {
	if (e.Kind == port.Close || e.Kind == port.Failed) && !c.hijacked {
		c.server.forget(c)
	}
	c.Hear(e.Kind)
	switch {
	case c.busy:
		c.watch()
	case !c.Usable():
	case len(c.Port.Data()) > 0:
		c.busy = true
		c.server.assign(c)
	case c.EOF():
		c.End()
	}
	return false
}

// rest leaves the connection to wait for its next request.
func (c *conn) rest() {
	c.busy = false
	if c.EOF() || c.server.closing {
		c.End()
		return
	}
	c.expireAt(c.Deadline(c.server.options.IdleTimeout))
}

func (c *conn) expireAt(deadline time.Duration) {
	switch {
	case deadline == 0:
		c.timer.Cancel()
	case !c.timer.Move(deadline):
		c.timer = c.Loop.At(deadline, c.onTimer)
	}
}

func (c *conn) timeUp() {
	if !c.busy {
		c.End()
	}
}

// watch tells a waiting handler that its client has left. A client that only ended its own stream may still be
// reading, so a handler that waits to write to it goes on.
func (c *conn) watch() {
	r := c.current
	if r == nil || !c.Ended() && (!c.EOF() || r.worker.in.pending()) {
		return
	}
	r.ctx.end(errClientGone)
	if c.Ended() || !c.Writer.Waiting() {
		r.worker.co.Cancel(errClientGone)
	}
}

// watchLater makes up for an end of the stream that came while input was still unread.
func (c *conn) watchLater() {
	if c.EOF() {
		c.Loop.Defer(c.watch)
	}
}
