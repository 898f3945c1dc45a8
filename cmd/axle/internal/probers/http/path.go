package http

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/netip"

	"github.com/axle/axle/cmd/axle/internal/client"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/http3"
	"github.com/axle/axle/http1"
)

// A trip takes one of two paths. On the loop it costs a fraction of the CPU time, and while it hangs only a coroutine.
// Off the loop, net/http has what http1 lacks: HTTP/2, proxies and renegotiation. HTTP/3 runs there too.

var requests = &probe.Lane{Name: "HTTP requests", Limit: 4096}

var errNeedsNetHTTP = errors.New("the server needs what only net/http has")

func needsNetHTTP(err error) bool { return errors.Is(err, errNeedsNetHTTP) }

// suitsLoop reports whether a trip is likely to do on the loop. What a server wants of TLS shows only in the
// handshake, so where it might want more, the loop is tried only if it did not the last time.
func (x *exchange) suitsLoop(to hop) bool {
	c := &x.settings.Client
	if x.settings.HasProxy() || x.settings.HTTP3 {
		return false
	}
	if _, err := netip.ParseAddr(to.url.Hostname()); err != nil && !to.own {
		return false // Env's dialer looks a name up, and tells a shortage from a failure.
	}
	return to.url.Scheme == "http" || !c.EnableHTTP2 && !c.TLSConfig.InsecureSkipVerify || x.Held().(*targetMemory).loopSuffices
}

// watchHandshake notes whether the server chooses HTTP/2, or could yet renegotiate and be allowed to. On the loop
// that ends the handshake.
func (t *trip) watchHandshake() {
	keepCertificates := t.tls.VerifyConnection
	t.tls.VerifyConnection = func(state tls.ConnectionState) error {
		if state.NegotiatedProtocol == "h2" || t.settings.Client.TLSConfig.InsecureSkipVerify && state.Version < tls.VersionTLS13 {
			t.neededNetHTTP.Store(true)
			if t.onLoop {
				return errNeedsNetHTTP
			}
		}
		return keepCertificates(state)
	}
}

// learn keeps what a trip has shown for the target's next probe.
func (x *exchange) learn(t *trip) {
	if t.tls != nil {
		x.neededNetHTTP = x.neededNetHTTP || t.neededNetHTTP.Load()
		x.Held().(*targetMemory).loopSuffices = !x.neededNetHTTP
	}
}

type tlsKey struct{}

func newLoopTransport(env *probe.Env) *http1.Transport {
	return http1.NewTransport(env.Loop, http1.TransportOptions{
		DisableKeepAlives: true, DisableCompression: true, MaxHeaderBytes: client.MaxHeaderBytes,
		ConnectTimeout: -1, StallTimeout: -1, // The probe's deadline is the only one.
		Route: func(request *http.Request) (http1.Route, error) {
			config, _ := request.Context().Value(tlsKey{}).(*tls.Config)
			return http1.Route{TLS: config}, nil
		},
	})
}

var bothVersions = []string{"h2", "http/1.1"}

func (x *exchange) onLoop(t *trip) (answer, error) {
	ctx := context.Background()
	if t.tls != nil {
		ctx = context.WithValue(ctx, tlsKey{}, t.tls)
		if t.settings.Client.EnableHTTP2 {
			t.tls.NextProtos = bothVersions
		}
		t.watchHandshake()
	}
	return t.make(t.timed(ctx), x.transport, x.Co.Yield)
}

func (x *exchange) offLoop(t *trip) (answer, error) {
	if t.tls != nil {
		t.watchHandshake()
	}
	dial := client.Dial(x.Net.DialContext)
	return probe.Offload(x.Run, requests, func(ctx context.Context) (answer, error) {
		ctx = t.timed(ctx)
		if t.settings.HTTP3 {
			transport := http3.New(t.tls, dial)
			defer transport.Close()
			return t.make(ctx, transport, ctx.Err)
		}
		return t.make(ctx, t.blockingTransport(dial.Until(ctx)), ctx.Err)
	})
}

// blockingTransport returns the transport for a trip off the loop.
func (t *trip) blockingTransport(dial client.Dial) http.RoundTripper {
	c := &t.settings.Client
	return client.NewTransport(t.tls, client.Options{Dial: dial, Proxy: c.ProxyConfig, HTTP2: c.EnableHTTP2})
}
