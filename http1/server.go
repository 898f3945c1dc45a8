package http1

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/coconn"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/upgrade"
	"github.com/axle/axle/port"
)

// ServerOptions configure a [Server]. The zero value gives the defaults, and a negative timeout means none. Any
// goroutine may make them.
type ServerOptions struct {
	_ [0]func()

	// TLS makes the server speak HTTPS. HTTP/2 is never offered.
	TLS *tls.Config
	// MaxHeaderBytes bounds a request's first line and header together; default 64 KiB. More gets status 431, or 414
	// if the first line alone is too long.
	MaxHeaderBytes int
	// ReadHeaderTimeout limits a TLS handshake, the wait for a connection's first header, and a later header from its
	// first byte; default 10s.
	ReadHeaderTimeout time.Duration
	// IdleTimeout limits the wait for a connection's next request; default 2 minutes.
	IdleTimeout time.Duration
	// StallTimeout limits how long a client may send nothing of a body that is being read, or take nothing of a
	// response; default 60s. A handler's own read deadline takes the place of the first.
	StallTimeout time.Duration
	// MaxConnections bounds the open connections, hijacked ones and WebSockets included; default no bound. At the bound
	// a new connection closes the one that has been idle longest. If none is idle, the server stops accepting until
	// one is. A connection that has not sent its first request counts as idle after a second.
	MaxConnections int
	// MaxBlocking bounds the handlers that run under [Blocking] at once; default 8,192. A further request waits for its
	// turn, and gets status 503 after StallTimeout.
	MaxBlocking int
	// OnShutdown is called once, on the loop, when [Server.Shutdown] begins. Use it to tell long-lived handlers, such
	// as event streams, to return.
	OnShutdown func()
	// ReusePort lets the servers of several loops share an address, as in port.Options.
	ReusePort bool
}

// Server serves HTTP on a loop; [Serve] and [Adopt] make one. It ends with [Server.Shutdown] or with its loop. Use it on
// the loop.
type Server struct {
	loop     *core.Loop
	options  ServerOptions
	handler  http.Handler
	listener *port.Port
	standIn  *http.Server // for http.ServerContextKey, by which httputil knows that it may abort a response

	settings, hijackedSettings coconn.Settings

	conns     []*conn // those that still speak HTTP
	upgraded  upgrade.Roster
	admission admission
	spare     []*worker
	lane      *axle.Lane      // for Blocking
	slots     *coro.Semaphore // of the lane

	closing     bool
	emptied     coro.Chan[struct{}] // closed once the server is closing and has no connections to wait for
	lingerTimer core.Timer

	lastLocal net.Addr      // shared by the connections that were accepted at that address
	date      []byte        // the Date field's line
	dateEnds  time.Duration // on the loop's clock
}

var (
	errOwnHandler    = errors.New("http1: a handler cannot wait for the end of its own server; spawn a coroutine for that")
	errNoCertificate = errors.New("a TLS server needs Certificates, GetCertificate or GetConfigForClient")
	errNotListening  = errors.New("the descriptor is not a socket that accepts connections")
)

// Serve listens on "tcp", "tcp4", "tcp6" or "unix" as port.Listen does, and returns at once. Each request is given to h
// in a coroutine of l, in order for each connection. Serve panics if h is nil. Call it on the loop.
//
// The ResponseWriter is an http.Flusher and an http.Hijacker, and supports all of http.ResponseController. It, the
// request's body and a hijacked connection are for the loop's coroutines, except under [Blocking]. A handler's panic is
// logged, unless it is http.ErrAbortHandler, and closes that one connection.
func Serve(l *axle.Loop, network, address string, h http.Handler, o ServerOptions) (*Server, error) {
	s, err := newServer(l, network, address, h, o)
	if err != nil {
		return nil, &net.OpError{Op: "listen", Net: network, Err: err}
	}
	s.listener, err = port.Listen(l, network, address, s.hear, s.portOptions())
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Adopt is [Serve] on a TCP or unix socket that is listening already, such as one from systemd or from the File method
// of a net.Listener. As with port.Adopt, f is closed on success, and is still the caller's after an error. Call it on
// the loop.
func Adopt(l *axle.Loop, f *os.File, h http.Handler, o ServerOptions) (*Server, error) {
	if f == nil {
		return nil, &net.OpError{Op: "adopt", Err: os.ErrInvalid}
	}
	d, err := driver.Describe(f)
	if err == nil && !d.Accepts {
		err = errNotListening
	}
	if err != nil {
		return nil, &os.PathError{Op: "adopt", Path: f.Name(), Err: err}
	}
	network := d.Network.Traits().Name
	s, err := newServer(l, network, cmp.Or(d.Path, d.Local.String()), h, o)
	if err != nil {
		return nil, &net.OpError{Op: "adopt", Net: network, Err: err}
	}
	s.listener, err = port.Adopt(l, f, s.hear, s.portOptions())
	if err != nil {
		return nil, err
	}
	return s, nil
}

func newServer(l *axle.Loop, network, address string, h http.Handler, o ServerOptions) (*Server, error) {
	if h == nil {
		panic("http1: Serve with a nil handler")
	}
	if err := cmp.Or(checkNetwork(network), o.check()); err != nil {
		return nil, err
	}
	o.TLS = offering(o.TLS, "http/1.1", "http/1.0")
	o.MaxHeaderBytes = cmp.Or(o.MaxHeaderBytes, 64<<10)
	o.MaxBlocking = cmp.Or(o.MaxBlocking, 8192)
	o.ReadHeaderTimeout = cmp.Or(o.ReadHeaderTimeout, 10*time.Second)
	o.IdleTimeout = cmp.Or(o.IdleTimeout, 2*time.Minute)
	o.StallTimeout = cmp.Or(o.StallTimeout, time.Minute)
	lane, err := axle.NewLane(l, axle.LaneOptions{Workers: o.MaxBlocking, Limit: o.MaxBlocking})
	if err != nil {
		return nil, err
	}
	s := &Server{
		loop: (*core.Loop)(l), options: o, handler: h, standIn: &http.Server{Addr: address, Handler: h},
		lane: lane, slots: coro.NewSemaphore(o.MaxBlocking),
	}
	s.hijackedSettings = coconn.Settings{Loop: s.loop, Network: network, Window: window, ReadAhead: readAhead}
	s.settings = s.hijackedSettings
	s.settings.ReadAhead, s.settings.Endures = serverReadAhead, true
	s.upgraded.OnLeave = s.connectionEnded
	return s, nil
}

func (o *ServerOptions) check() error {
	if c := o.TLS; c != nil && len(c.Certificates) == 0 && c.GetCertificate == nil && c.GetConfigForClient == nil {
		return errNoCertificate
	}
	return cmp.Or(
		notNegative("MaxHeaderBytes", o.MaxHeaderBytes),
		notNegative("MaxConnections", o.MaxConnections),
		notNegative("MaxBlocking", o.MaxBlocking),
	)
}

// portOptions leave TLS out, so that a connection counts against MaxConnections during its handshake. They leave the
// bound on writing to the window, or to the protocol that the connection switches to.
func (s *Server) portOptions() port.Options {
	o := &s.options
	return port.Options{
		HalfOpen: true, ReusePort: o.ReusePort, WriteLimit: math.MaxInt,
		ConnectTimeout: o.ReadHeaderTimeout, WriteTimeout: o.StallTimeout,
	}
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

// dateLine returns the Date field, which it formats once a second.
func (s *Server) dateLine() []byte {
	if elapsed := s.loop.Elapsed(); elapsed >= s.dateEnds {
		now := s.loop.Now().UTC()
		s.date = append(now.AppendFormat(append(s.date[:0], "Date: "...), http.TimeFormat), "\r\n"...)
		s.dateEnds = elapsed + time.Second - time.Duration(now.Nanosecond())
	}
	return s.date
}
