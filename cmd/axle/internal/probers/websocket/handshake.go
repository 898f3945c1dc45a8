package websocket

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/cmd/axle/internal/client"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// A handshake opens one probe's WebSocket.
type handshake struct {
	*settings
	net       probe.Net
	userAgent string
	url       *url.URL
	ip        netip.Addr // of the URL's host
	peer      client.Peer
	protocols []string // the values of Sec-WebSocket-Protocol

	mu        sync.Mutex // net/http dials and writes on goroutines of its own
	connected bool
	connect   time.Duration
	tlsFailed bool
	secrets   []string // the credentials that were sent
}

// open also returns the response's status, or 0 without one. The connection ends with ctx.
func (h *handshake) open(ctx context.Context) (*websocket.Conn, int, error) {
	options, err := h.options(ctx)
	if err != nil {
		return nil, 0, err
	}
	trace := &httptrace.ClientTrace{TLSHandshakeDone: h.shookHands, WroteHeaderField: h.wroteHeader}
	conn, response, err := websocket.Dial(httptrace.WithClientTrace(ctx, trace), h.url.String(), options)
	if response == nil {
		return nil, 0, h.explain(ctx, err)
	}
	if response.Body != nil {
		response.Body.Close()
	}
	switch status := response.StatusCode; {
	case status != http.StatusSwitchingProtocols:
		return nil, status, probe.Failf(probe.ReasonOfStatus(status), "status %d, where 101 was expected", status)
	case err != nil:
		return nil, status, probe.Fail(probe.Parse, err)
	}
	return conn, response.StatusCode, nil
}

func (h *handshake) options(ctx context.Context) (*websocket.DialOptions, error) {
	header, err := h.header()
	if err != nil {
		return nil, err
	}
	dial := func(_ context.Context, network, address string) (net.Conn, error) {
		return h.dial(ctx, network, address)
	}
	h.peer.Settings, h.peer.Options = &h.Client, client.Options{Dial: dial}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	o := &websocket.DialOptions{HTTPClient: &http.Client{Transport: h, CheckRedirect: stay}, HTTPHeader: header, Host: header.Get("Host")}
	h.protocols = header.Values(rfcPrefix + "Protocol")
	for _, offer := range h.protocols {
		for name := range strings.SplitSeq(offer, ",") {
			o.Subprotocols = append(o.Subprotocols, strings.TrimSpace(name))
		}
	}
	return o, nil
}

func (h *handshake) header() (http.Header, error) {
	fields := map[string]promconfig.Header{}
	for name, field := range h.Headers {
		fields[name] = promconfig.Header{Secrets: slices.Concat(field.Values, field.Secrets), Files: field.Files}
	}
	header, err := client.Header(&promconfig.HTTPClientConfig{HTTPHeaders: &promconfig.Headers{Headers: fields}})
	if err != nil {
		return nil, err
	}
	if header["User-Agent"] == nil {
		header.Set("User-Agent", h.userAgent)
	}
	return header, nil
}

// dial reaches the target at the address that was chosen, and a proxy or an OAuth 2 server by its name.
func (h *handshake) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if host, port, _ := net.SplitHostPort(address); host == h.url.Hostname() {
		address = net.JoinHostPort(h.ip.String(), port)
	}
	began := time.Now()
	conn, err := h.net.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	h.mu.Lock()
	defer h.mu.Unlock()
	h.connected, h.connect = true, time.Since(began)
	return conn, nil
}

func (h *handshake) shookHands(_ tls.ConnectionState, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tlsFailed = err != nil
}

// wroteHeader learns the credentials as they leave, whatever file or server they came from.
func (h *handshake) wroteHeader(name string, values []string) {
	if name == "Upgrade" || strings.HasPrefix(name, rfcPrefix) {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.secrets = append(h.secrets, client.Secrets(&h.Client, http.Header{name: values})...)
	for written, own := range h.Headers {
		if strings.EqualFold(written, name) && own.isSecret() {
			h.secrets = append(h.secrets, values...)
		}
	}
}

func (h *handshake) explain(ctx context.Context, err error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	switch {
	case ctx.Err() != nil:
		return probe.During("opening the WebSocket", ctx.Err())
	case h.tlsFailed:
		return probe.Blame(probe.TLS, probe.During("in the TLS handshake", err))
	}
	return err
}
