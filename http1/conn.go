package http1

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/port"
)

// errClientGone is the cause that ends a handler's context and its waits.
var errClientGone = fmt.Errorf("http1: the client has gone: %w", context.Canceled)

// conn is a connection of a server. Between requests it has no worker and no buffer.
type conn struct {
	wire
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
	c := &conn{wire: wire{loop: s.loop, port: p}, server: s, index: index, local: p.LocalAddr()}
	if remote := p.RemoteAddr(); remote != nil {
		c.remote = remote.String()
	}
	if s.options.TLS != nil {
		state, _ := p.ConnectionState()
		c.tls = &state
	}
	c.onTimer = c.timeUp
	c.reader.by = c.deadline(s.options.ReadHeaderTimeout)
	c.expireAt(c.reader.by)
	p.SetHandler(c.handle)
	c.setPaused(false)
	return c
}

func (c *conn) handle(e port.Event) bool {
	if (e.Kind == port.Close || e.Kind == port.Failed) && !c.hijacked {
		c.server.forget(c)
	}
	c.hear(e.Kind)
	switch {
	case c.busy:
		c.watch()
	case !c.usable():
	case len(c.port.Data()) > 0:
		c.busy = true
		c.server.assign(c)
	case c.eof:
		c.close()
	}
	return false
}

// rest leaves the connection to wait for its next request.
func (c *conn) rest() {
	c.busy = false
	if c.eof || c.server.closing {
		c.close()
		return
	}
	c.expireAt(c.deadline(c.server.options.IdleTimeout))
}

func (c *conn) expireAt(deadline time.Duration) {
	switch {
	case deadline == 0:
		c.timer.Cancel()
	case !c.timer.Move(deadline):
		c.timer = c.loop.At(deadline, c.onTimer)
	}
}

func (c *conn) timeUp() {
	if !c.busy {
		c.close()
	}
}

// watch tells a waiting handler that its client has left. A client that only ended its own stream may still be
// reading, so a handler that waits to write to it goes on.
func (c *conn) watch() {
	r := c.current
	if r == nil || !c.ended && (!c.eof || r.worker.in.pending()) {
		return
	}
	r.ctx.end(errClientGone)
	if c.ended || c.writer.waiter == nil {
		r.worker.co.Cancel(errClientGone)
	}
}

// watchLater makes up for an end of the stream that came while input was still unread.
func (c *conn) watchLater() {
	if c.eof {
		c.loop.Defer(c.watch)
	}
}
