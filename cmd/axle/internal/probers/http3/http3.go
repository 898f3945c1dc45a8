// Package http3 carries the requests of an HTTP probe over QUIC, with quic-go. It runs off the loop.
package http3

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"

	"github.com/axle/axle/cmd/axle/internal/client"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// never leaves the probe's deadline as the only one.
const never = 24 * time.Hour

// A Transport is an http.RoundTripper for one probe, which must close it.
type Transport struct {
	inner http3.Transport
	dial  client.Dial

	mu      sync.Mutex
	sockets []*socket
}

// New returns a Transport. Where c names no server, each request's host is the name.
func New(c *tls.Config, dial client.Dial) *Transport {
	t := &Transport{dial: dial}
	t.inner = http3.Transport{
		TLSClientConfig: c, Dial: t.connect, DisableCompression: true, MaxResponseHeaderBytes: client.MaxHeaderBytes,
		QUICConfig: &quic.Config{HandshakeIdleTimeout: never, MaxIdleTimeout: never},
	}
	return t
}

// RoundTrip gives errors, also those of the response's body, their reasons.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" {
		return nil, probe.Failf(probe.TLS, "a redirect leads to an http URL, which HTTP/3 cannot fetch")
	}
	response, err := t.inner.RoundTrip(request)
	if err != nil {
		return nil, t.explain(err)
	}
	response.Body = body{response.Body, t}
	return response, nil
}

// Close ends the connections.
func (t *Transport) Close() {
	_ = t.inner.Close() // The probe has its verdict.
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.sockets {
		s.close()
	}
}

// connect reports QUIC's one handshake as that of TLS.
func (t *Transport) connect(ctx context.Context, address string, c *tls.Config, settings *quic.Config) (*quic.Conn, error) {
	udp, err := t.dial(ctx, "udp", address)
	if err != nil {
		return nil, err
	}
	s := newSocket(udp)
	t.mu.Lock()
	t.sockets = append(t.sockets, s)
	t.mu.Unlock()

	trace := httptrace.ContextClientTrace(ctx)
	if trace != nil && trace.TLSHandshakeStart != nil {
		trace.TLSHandshakeStart()
	}
	conn, err := s.quic.Dial(ctx, udp.RemoteAddr(), c, settings)
	if err == nil && trace != nil && trace.TLSHandshakeDone != nil {
		trace.TLSHandshakeDone(conn.ConnectionState().TLS, nil)
	}
	return conn, err
}

func (t *Transport) explain(err error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n := len(t.sockets); n > 0 && t.sockets[n-1].broken.Load() != nil {
		return *t.sockets[n-1].broken.Load()
	}
	if failure, ok := errors.AsType[*quic.TransportError](err); ok {
		switch {
		case failure.ErrorCode.IsCryptoError():
			return probe.Fail(probe.TLS, probe.During("in the TLS handshake", err))
		case failure.ErrorCode == quic.ConnectionRefused:
			return probe.Fail(probe.Refused, err)
		case failure.Remote:
			return probe.Fail(probe.Closed, err)
		}
		return probe.Fail(probe.Parse, err)
	}
	if failure, ok := errors.AsType[*http3.Error](err); ok && failure.Remote {
		return probe.Fail(probe.Closed, err)
	}
	return err
}

type body struct {
	io.ReadCloser
	of *Transport
}

func (b body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.of.explain(err)
	}
	return n, err
}
