// Package client turns Prometheus's client settings into credentials and transports, for every prober that speaks HTTP.
//
// Prometheus's own transport does not serve a probe. It gives up on a handshake after ten seconds, parses its
// certificates anew for each use, keeps only the text of a proxy's refusal, and repeats a request that HTTP/2 resets.
package client

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// MaxHeaderBytes bounds the header of a response.
const MaxHeaderBytes = 1 << 20

var errReset = probe.Failf(probe.Closed, "the server reset the request's HTTP/2 stream")

// Dial opens a connection, as probe.Net's DialContext does.
type Dial func(ctx context.Context, network, address string) (net.Conn, error)

// Until returns a Dial whose connections end with life. Left to itself, net/http lets a dial or a handshake outlive
// its request.
func (dial Dial) Until(life context.Context) Dial {
	return func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(life, network, address)
		if err == nil {
			context.AfterFunc(life, func() { conn.Close() })
		}
		return conn, err
	}
}

// Options say how a Transport connects.
type Options struct {
	Dial  Dial
	Proxy promconfig.ProxyConfig
	HTTP2 bool

	// MaxConns bounds the connections to a host, those in their handshakes included. Zero means no bound.
	MaxConns int
	// IdleTimeout is how long a connection is kept for another request. With zero, none is.
	IdleTimeout time.Duration
	// HandshakeTimeout is needed only if nothing else ends the connections.
	HandshakeTimeout time.Duration
}

// Transport is net/http's transport as probes need it. Its calls block.
type Transport struct{ inner *http.Transport }

// NewTransport returns a transport that adds nothing to requests. It writes to config, which may be nil.
func NewTransport(config *tls.Config, o Options) *Transport {
	proxy := o.Proxy.Proxy()
	return &Transport{&http.Transport{
		DialContext: o.Dial, TLSClientConfig: config, TLSHandshakeTimeout: o.HandshakeTimeout, ForceAttemptHTTP2: o.HTTP2,
		DisableKeepAlives: o.IdleTimeout == 0, IdleConnTimeout: o.IdleTimeout, MaxConnsPerHost: o.MaxConns,
		DisableCompression: true, ExpectContinueTimeout: time.Second, MaxResponseHeaderBytes: MaxHeaderBytes,
		HTTP2:              &http.HTTP2Config{SendPingTimeout: time.Minute},
		ProxyConnectHeader: o.Proxy.GetProxyConnectHeader(), OnProxyConnectResponse: judgeProxy,
		Proxy: func(request *http.Request) (*url.URL, error) {
			// This is the one hook that comes before each attempt and can refuse it.
			if request.Context().Value(attemptsKey{}).(*attempts).spent.Load() {
				return nil, errReset
			}
			if proxy == nil {
				return nil, nil
			}
			return proxy(request)
		},
	}}
}

func judgeProxy(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
	if response.StatusCode == http.StatusOK {
		return nil
	}
	return probe.Failf(probe.ReasonOfStatus(response.StatusCode), "the proxy answered CONNECT with status %d", response.StatusCode)
}

type attemptsKey struct{}

// attempts follows a request from one connection to the next. Only one that had been used before may deserve another.
type attempts struct{ reused, spent atomic.Bool }

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	a := new(attempts)
	ctx := httptrace.WithClientTrace(context.WithValue(request.Context(), attemptsKey{}, a), &httptrace.ClientTrace{
		GotConn:      func(info httptrace.GotConnInfo) { a.reused.Store(info.Reused) },
		WroteHeaders: func() { a.spent.Store(!a.reused.Load()) },
	})
	return t.inner.RoundTrip(request.WithContext(ctx))
}

// CloseIdleConnections closes the connections that no request is using.
func (t *Transport) CloseIdleConnections() { t.inner.CloseIdleConnections() }
