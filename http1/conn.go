package http1

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/axle/axle/internal/coconn"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/list"
	"github.com/axle/axle/port"
)

const (
	// window is how much a writer may queue before it waits for the kernel.
	window = 128 << 10
	// readAhead is how much is received before anybody reads it.
	readAhead = 16 << 10
	// serverReadAhead takes its place while a request is served. The end of a client's stream comes after
	// all that it has sent, so behind more than this it goes unnoticed.
	serverReadAhead = 256 << 10
)

// errClientGone is the cause that ends a handler's context and its waits.
var errClientGone = fmt.Errorf("http1: the client has gone: %w", context.Canceled)

// conn is a connection of a server. Between requests it has no worker and no buffer.
type conn struct {
	coconn.Conn
	server    *Server
	index     int // in server.conns
	idleLinks list.Links[conn]
	local     net.Addr
	remote    string
	tls       *tls.ConnectionState

	timer   core.Timer // ends the wait for a request
	onTimer func()
	current *response // while a handler runs

	busy     bool // a worker has it
	used     bool // it has had a request
	idle     bool // it is in the server's list of idle connections
	gaveWay  bool // it was closed to make room for another
	hijacked bool
	skipped  uint8 // how many bytes of empty lines were dropped before the next request
}

// open starts to serve a port that was accepted.
func (s *Server) open(p *port.Port) {
	c := &conn{Conn: coconn.Conn{Settings: &s.settings, Port: p}, server: s, index: len(s.conns), local: s.localOf(p)}
	s.conns = append(s.conns, c)
	s.admission.open++
	if remote := p.RemoteAddr(); remote != nil {
		c.remote = remote.String()
	}
	c.onTimer = c.timeUp
	p.SetHandler(c.handle)
	if s.options.TLS == nil {
		c.Reader.By = c.Deadline(s.options.ReadHeaderTimeout)
	} else if err := p.StartTLS(s.options.TLS); err != nil {
		c.Abort(err)
	}
	c.awaitFirstRequest()
	c.SetPaused(false)
}

func (s *Server) localOf(p *port.Port) net.Addr {
	local := p.LocalAddr()
	now, isTCP := local.(*net.TCPAddr)
	if last, _ := s.lastLocal.(*net.TCPAddr); !isTCP || last.AddrPort() != now.AddrPort() {
		s.lastLocal = local
	}
	return s.lastLocal
}

// forget takes a connection off the list, once it has ended or is hijacked.
func (s *Server) forget(c *conn) {
	last := len(s.conns) - 1
	s.conns[c.index], s.conns[last].index = s.conns[last], c.index
	s.conns[last] = nil
	s.conns = s.conns[:last]
	c.timer.Cancel()
	c.unmarkIdle()
	s.reportEmpty()
}

func (c *conn) handle(e port.Event) bool {
	switch e.Kind {
	case port.Connect:
		c.secured()
	case port.Close, port.Failed:
		c.release(e.Err)
	}
	c.Hear(e.Kind)
	switch {
	case c.busy:
		c.watch()
	case !c.Usable():
	case len(c.Port.Data()) > 0:
		c.wakeUp()
	case c.EOF():
		c.End()
	}
	return false
}

func (c *conn) secured() {
	state, _ := c.Port.ConnectionState()
	c.tls = &state
	c.Reader.By = c.Deadline(c.server.options.ReadHeaderTimeout)
	c.awaitFirstRequest()
}

// release gives up the place of a connection that has ended.
func (c *conn) release(failure error) {
	s := c.server
	if failure != nil && s.options.TLS != nil && c.tls == nil {
		s.loop.Logger().Debug("http1: a TLS handshake failed", "err", failure)
	}
	if !c.hijacked {
		s.forget(c)
	}
	if c.gaveWay {
		s.admission.leaving--
	}
	s.connectionEnded()
}

// wakeUp gives an idle connection that has input to a worker.
func (c *conn) wakeUp() {
	c.busy = true
	c.unmarkIdle()
	c.server.admit()
	c.server.assign(c)
}

// rest leaves the connection to wait for its next request.
func (c *conn) rest() {
	c.busy = false
	switch {
	case c.EOF() || c.server.closing:
		c.End()
	case !c.used: // It has sent nothing but an empty line.
		c.awaitFirstRequest()
	default:
		c.expireAt(c.Deadline(c.server.options.IdleTimeout))
		c.markIdle()
	}
}

// awaitFirstRequest sets the timer for the header's deadline, or for the end of the grace if that is sooner.
func (c *conn) awaitFirstRequest() {
	at := c.Reader.By
	if c.server.options.MaxConnections > 0 && !c.idle {
		if graceEnds := c.Deadline(firstRequestGrace); at == 0 || graceEnds < at {
			at = graceEnds
		}
	}
	c.expireAt(at)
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
	switch {
	case c.busy:
	case c.used || c.Passed(c.Reader.By):
		c.End()
	default:
		c.expireAt(c.Reader.By)
		c.markIdle()
	}
}

// watch tells a waiting handler that its client has left. A client that only ended its own stream may still be
// reading, so a handler that waits to write to it goes on.
func (c *conn) watch() {
	if r := c.current; r != nil && (c.Ended() || c.EOF() && !c.Writer.Waiting()) {
		r.clientLeft()
	}
}

// watchLater makes up for an end of the stream that came before the handler began to wait.
func (c *conn) watchLater() {
	if c.EOF() {
		c.Loop.Defer(c.watch)
	}
}
