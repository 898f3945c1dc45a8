package http1

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/coconn"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/port"
)

// ServerOptions configure a [Server]. The zero value gives the defaults, and a negative timeout means none. Any
// goroutine may make them.
type ServerOptions struct {
	_ [0]func()

	// TLS makes the server speak HTTPS. HTTP/2 is never offered.
	TLS *tls.Config
	// MaxHeaderBytes bounds a request's first line and header together; default 64 KiB. More gets status 431.
	MaxHeaderBytes int
	// ReadHeaderTimeout limits a TLS handshake, the wait for a connection's first header, and a later header from its
	// first byte; default 10s.
	ReadHeaderTimeout time.Duration
	// IdleTimeout limits the wait for a connection's next request; default 2 minutes.
	IdleTimeout time.Duration
	// StallTimeout limits how long a client may send nothing of a body that is being read, or take nothing of a
	// response; default 60s. A handler's own read deadline takes the place of the first.
	StallTimeout time.Duration
	// ReusePort lets the servers of several loops share an address, as in port.Options.
	ReusePort bool
}

// Server serves HTTP on a loop; [Serve] makes one. It ends with [Server.Shutdown] or with its loop. Use it on the loop.
type Server struct {
	loop     *core.Loop
	options  ServerOptions
	settings coconn.Settings
	handler  http.Handler
	listener *port.Port
	standIn  *http.Server // for http.ServerContextKey, by which httputil knows that it may abort a response

	conns    []*conn
	spare    []*worker
	closing  bool
	emptied  coro.Chan[struct{}] // closed once the server is closing and has no connections
	date     []byte              // the Date field's line
	dateEnds time.Duration       // on the loop's clock
}

var errOwnHandler = errors.New("http1: a handler cannot wait for the end of its own server; spawn a coroutine for that")

// Serve listens on "tcp", "tcp4", "tcp6" or "unix" as port.Listen does, and returns at once. Each request is given to h
// in a coroutine of l, in order for each connection. Serve panics if h is nil. Call it on the loop.
//
// The ResponseWriter is an http.Flusher and an http.Hijacker, and supports all of http.ResponseController. It, the
// request's body and a hijacked connection are for the loop's coroutines. A handler's panic is logged, unless it is
// http.ErrAbortHandler, and closes that one connection.
func Serve(l *axle.Loop, network, address string, h http.Handler, o ServerOptions) (*Server, error) {
	if h == nil {
		panic("http1: Serve with a nil handler")
	}
	if err := cmp.Or(checkNetwork(network), notNegative("MaxHeaderBytes", o.MaxHeaderBytes)); err != nil {
		return nil, &net.OpError{Op: "listen", Net: network, Err: err}
	}
	o.MaxHeaderBytes = cmp.Or(o.MaxHeaderBytes, 64<<10)
	o.ReadHeaderTimeout = cmp.Or(o.ReadHeaderTimeout, 10*time.Second)
	o.IdleTimeout = cmp.Or(o.IdleTimeout, 2*time.Minute)
	o.StallTimeout = cmp.Or(o.StallTimeout, time.Minute)
	s := &Server{loop: (*core.Loop)(l), options: o, handler: h, standIn: &http.Server{Addr: address, Handler: h}}
	s.settings = coconn.Settings{Loop: s.loop, Network: network, Window: window, ReadAhead: clientReadAhead}
	listener, err := port.Listen(l, network, address, s.hear, port.Options{
		HalfOpen: true, ReusePort: o.ReusePort, TLS: offering(o.TLS, "http/1.1", "http/1.0"),
		ConnectTimeout: o.ReadHeaderTimeout, WriteTimeout: o.StallTimeout,
	})
	if err != nil {
		return nil, err
	}
	s.listener = listener
	return s, nil
}

func checkNetwork(network string) error {
	if !slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, network) {
		return errors.New("HTTP needs the network tcp, tcp4, tcp6 or unix")
	}
	return nil
}

func notNegative(option string, value int) error {
	if value < 0 {
		return fmt.Errorf("option %s is %d; it must not be negative", option, value)
	}
	return nil
}

// offering returns a copy of c that offers those versions, and not HTTP/2, which net/http adds to any configuration
// that it is given.
func offering(c *tls.Config, versions ...string) *tls.Config {
	if c == nil {
		return nil
	}
	c = c.Clone()
	others := slices.DeleteFunc(slices.Clone(c.NextProtos), func(p string) bool { return p == "h2" || strings.HasPrefix(p, "http/") })
	c.NextProtos = slices.Concat(versions, others)
	return c
}

// Addr returns the address that the server listens on. Call it on the loop.
func (s *Server) Addr() net.Addr { return s.listener.LocalAddr() }

// Shutdown stops accepting, closes the idle connections, and waits until the requests under way are answered and
// their connections closed. If the wait ends early, as under Co.Within, it drops the connections that remain, which
// cancels their handlers, and returns the cause. Hijacked connections are left alone. Only c itself may call it, and
// not from one of the server's handlers.
func (s *Server) Shutdown(c *coro.Co) error {
	if s.loop.Coroutine() == nil {
		return coconn.ErrNoCoroutine
	}
	if slices.ContainsFunc(s.conns, func(n *conn) bool { return n.current != nil && n.current.worker.co == c }) {
		return errOwnHandler
	}
	s.beginClosing()
	if len(s.conns) == 0 {
		return nil
	}
	if _, err := s.emptied.Receive(c); !errors.Is(err, coro.ErrClosed) {
		for _, n := range s.conns {
			n.Abort(http.ErrServerClosed)
		}
		return err
	}
	return nil
}

func (s *Server) beginClosing() {
	s.closing = true
	_ = s.listener.Close() // It fails only the second time.
	for _, w := range s.spare {
		w.co.Cancel(http.ErrServerClosed)
	}
	for _, c := range s.conns {
		if !c.busy {
			c.End()
		}
	}
}

// hear is the handler of the listener, and of a connection until Accept.
func (s *Server) hear(e port.Event) bool {
	switch {
	case e.Kind == port.Accept && s.closing:
		e.Port.Close()
	case e.Kind == port.Accept:
		s.conns = append(s.conns, newConn(s, e.Port, len(s.conns)))
	case e.Kind == port.Failed:
		s.loop.Logger().Debug("http1: a TLS handshake failed", "err", e.Err)
	}
	return false
}

// forget takes a connection off the list, once it has ended or is hijacked.
func (s *Server) forget(c *conn) {
	last := len(s.conns) - 1
	s.conns[c.index], s.conns[last].index = s.conns[last], c.index
	s.conns[last] = nil
	s.conns = s.conns[:last]
	c.timer.Cancel()
	if s.closing && last == 0 {
		s.emptied.Close()
	}
}

// dateLine returns the Date field, which it formats once a second.
func (s *Server) dateLine() []byte {
	if elapsed := s.loop.Elapsed(); elapsed >= s.dateEnds {
		now := (*axle.Loop)(s.loop).Now().UTC()
		s.date = append(now.AppendFormat(append(s.date[:0], "Date: "...), http.TimeFormat), "\r\n"...)
		s.dateEnds = elapsed + time.Second - time.Duration(now.Nanosecond())
	}
	return s.date
}
