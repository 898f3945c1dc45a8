package http1

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/coconn"
	"github.com/axle/axle/internal/core"
)

// TransportOptions configure a [Transport]. The zero value gives the defaults, and a negative timeout means none. Any
// goroutine may make them.
type TransportOptions struct {
	_ [0]func()

	// TLS is for https URLs; nil gives crypto/tls's defaults. ServerName defaults to the URL's host. HTTP/2 is never
	// offered, and renegotiation is refused.
	TLS *tls.Config
	// Route, if not nil, says where a request goes. It runs in the coroutine that makes the request, and may wait.
	Route func(*http.Request) (Route, error)
	// ConnectTimeout limits looking up and connecting, and again a TLS handshake; default 30s.
	ConnectTimeout time.Duration
	// StallTimeout limits how long a server may take nothing of a request; default 60s. Only the request's context,
	// http.Client's Timeout and Co.Within limit the wait for a response.
	StallTimeout time.Duration
	// IdleTimeout is how long a connection is kept for another request; default 90s.
	IdleTimeout time.Duration
	// MaxIdle is how many connections are kept, to all hosts together; default 256.
	MaxIdle int
	// MaxHeaderBytes bounds a response's first line and header, with those of any 1xx before it; default 1 MiB.
	MaxHeaderBytes int
	// DisableKeepAlives gives each request a connection of its own.
	DisableKeepAlives bool
	// DisableCompression stops the transport from asking for gzip and undoing it, which it does as http.Transport does.
	DisableCompression bool
}

// Route is where a request's connection goes. A field left at zero has its default. Requests share a connection only
// if their schemes, hosts and routes are equal. Any goroutine may make one.
type Route struct {
	_ [0]func()

	// Network is "tcp", the default, "tcp4", "tcp6" or "unix".
	Network string
	// Address is as for port.Dial; default the URL's host and port. The Host header and the name that the server's
	// certificate must have still come from the request.
	Address string
	// TLS takes the place of TransportOptions.TLS. Its NextProtos are offered as they are, and the request fails if the
	// server chooses anything but HTTP/1.1.
	TLS *tls.Config
}

// Transport is an http.RoundTripper for the coroutines of one loop; [NewTransport] makes one. It ends with its loop.
// Its idle connections are open ports, so they keep RunUntilIdle running.
type Transport struct {
	loop    *core.Loop
	options TransportOptions
	invalid error // what is wrong with the options
	idle    pool
}

// NewTransport returns a transport for l. If an option is invalid, every request fails and says which. Any goroutine
// may call it.
func NewTransport(l *axle.Loop, o TransportOptions) *Transport {
	invalid := cmp.Or(notNegative("MaxIdle", o.MaxIdle), notNegative("MaxHeaderBytes", o.MaxHeaderBytes))
	o.TLS = offering(cmp.Or(o.TLS, new(tls.Config)), "http/1.1")
	o.IdleTimeout = cmp.Or(o.IdleTimeout, 90*time.Second)
	o.MaxIdle, o.MaxHeaderBytes = cmp.Or(o.MaxIdle, 256), cmp.Or(o.MaxHeaderBytes, 1<<20)
	return &Transport{loop: (*core.Loop)(l), options: o, invalid: invalid}
}

// RoundTrip sends a request and waits for the head of its response. That wait, and those of the response's body, end
// when the request's context does, or when the waiting coroutine is cancelled or runs out of time. Call it, and read
// the body, from a coroutine of the loop; close the body on the loop.
//
// A request is sent again only as http.Transport would: if a connection that had been used before ends without a byte
// of an answer, and the request is idempotent and its body can be had again.
//
// A request's body that is long, or not in memory, is read by a coroutine of the transport's while the response is
// awaited. It may wait on a stream.Conn or on another body of this package, but not with the caller's Co.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	to, err := t.destinationOf(req)
	body := req.Body
	for err == nil {
		x := &trip{transport: t, request: req, upload: upload{body: body}}
		if response, err := x.run(to); err == nil || !x.mayRetry() {
			return response, err
		}
		body = nil
		if hasBody(req) {
			body, err = req.GetBody()
		}
	}
	if body != nil {
		body.Close()
	}
	return nil, err
}

// CloseIdleConnections closes the connections that are kept for later requests. Call it on the loop.
func (t *Transport) CloseIdleConnections() {
	t.loop.CheckCaller()
	for t.idle.len() > 0 {
		t.idle.oldest().drop()
	}
}

// destination is all that two requests must agree on to share a connection.
type destination struct {
	host, network, address string
	tls                    *tls.Config // nil for http
}

func (t *Transport) destinationOf(req *http.Request) (destination, error) {
	if t.loop.Coroutine() == nil {
		return destination{}, coconn.ErrNoCoroutine
	}
	if err := cmp.Or(t.invalid, checkOutgoing(req)); err != nil {
		return destination{}, fmt.Errorf("http1: %w", err)
	}
	if req.Context().Err() != nil {
		return destination{}, context.Cause(req.Context())
	}
	var route Route
	if t.options.Route != nil {
		var err error
		route, err = t.options.Route(req)
		if err != nil {
			return destination{}, err
		}
	}
	to, service := destination{host: asciiHost(req.URL.Hostname()), network: cmp.Or(route.Network, "tcp"), address: route.Address}, "80"
	if req.URL.Scheme == "https" {
		to.tls, service = cmp.Or(route.TLS, t.options.TLS), "443"
	}
	if to.address == "" {
		to.address = net.JoinHostPort(to.host, cmp.Or(req.URL.Port(), service))
	}
	return to, checkNetwork(to.network)
}

// checkOutgoing refuses what http.Transport refuses before it connects.
func checkOutgoing(req *http.Request) error {
	switch {
	case req.URL == nil:
		return errors.New("the request has no URL")
	case req.Header == nil:
		return errors.New("the request's Header is nil")
	case req.URL.Scheme != "http" && req.URL.Scheme != "https":
		return fmt.Errorf("the scheme is %q, and must be http or https", req.URL.Scheme)
	case req.URL.Host == "":
		return errors.New("the request's URL has no host")
	case req.Method != "" && !isToken(req.Method):
		return fmt.Errorf("%q is not a method", req.Method)
	}
	return cmp.Or(checkFields(req.Header), checkFields(req.Trailer))
}

// checkFields names the first bad field in the order of the alphabet, and never a value, which may be a secret.
func checkFields(header http.Header) error {
	var bad []string
	for name, values := range header {
		if !isToken(name) || slices.ContainsFunc(values, func(v string) bool { return !isFieldValue(v) }) {
			bad = append(bad, name)
		}
	}
	if bad == nil {
		return nil
	}
	return fmt.Errorf("the field %q has a character that HTTP forbids", slices.Min(bad))
}

func hasBody(req *http.Request) bool { return req.Body != nil && req.Body != http.NoBody }

// replayable reports whether a request does no harm, and can be made again, if the server has had it already.
func replayable(req *http.Request) bool {
	if hasBody(req) && req.GetBody == nil {
		return false
	}
	switch req.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return true
	}
	_, keyed := req.Header["Idempotency-Key"]
	_, xKeyed := req.Header["X-Idempotency-Key"]
	return keyed || xKeyed
}
