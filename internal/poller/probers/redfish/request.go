package redfish

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/internal/poller/probe"
	"github.com/axle/axle/internal/poller/setting"
)

const (
	requestsAtOnce = 2
	maxBody        = 16 << 20
	maxRedirects   = 5
)

// Why a walk fails, beside a StatusError and the errors of the network.
var (
	ErrAuth       = probe.Failf(probe.Auth, "the BMC refused the credentials")
	ErrNotRedfish = probe.Failf(probe.Parse, "not a Redfish service")
	ErrLimit      = probe.Failf(probe.Limit, "over the limit")
	ErrClosed     = probe.Failf(probe.Canceled, "the session has ended")

	// ErrSettings marks a fault on the poller's side, such as a CA file that cannot be read.
	ErrSettings = probe.Failf(probe.Local, "the module's settings cannot be used")
)

// StatusError is an answer that is not a success.
type StatusError struct {
	Method, Path string
	Code         int
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s %s: status %d", e.Method, e.Path, e.Code)
}

// Reason returns the reason of a probe that fails with e.
func (e *StatusError) Reason() probe.Reason { return probe.ReasonOfStatus(e.Code) }

func hasStatus(err error, code int) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == code
}

type response struct {
	header http.Header
	body   []byte
	tls    *tls.ConnectionState
}

// get is a request that ends when the pool closes.
func (s *Session) get(ctx context.Context, u *url.URL, token string) (response, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.pool.reading, cancel)()
	return s.request(ctx, http.MethodGet, u, token, nil)
}

// request makes one request, once the BMC has room for it.
func (s *Session) request(ctx context.Context, method string, u *url.URL, token string, body []byte) (response, error) {
	client, err := s.httpClient()
	if err != nil {
		return response{}, err
	}
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return response{}, ctx.Err()
	}
	var handshakeFailed atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		TLSHandshakeDone: func(_ tls.ConnectionState, err error) { handshakeFailed.Store(err != nil) },
	})
	req, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return response{}, fmt.Errorf("%w: a link is not a valid URL", ErrNotRedfish)
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("OData-Version", "4.0")
	req.Header.Set("User-Agent", s.pool.options.UserAgent)
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if token != "" {
		req.Header.Set("X-Auth-Token", token)
	}
	resp, err := client.Do(req)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return response{}, fmt.Errorf("%w: %w", ErrSettings, unreadable)
	}
	if err != nil && handshakeFailed.Load() {
		err = probe.BlameUnlessLate(probe.TLS, err)
	}
	if err != nil {
		return response{}, err
	}
	defer resp.Body.Close()
	r := response{header: resp.Header, tls: resp.TLS}
	r.body, err = io.ReadAll(io.LimitReader(resp.Body, maxBody+1))
	switch {
	case resp.StatusCode/100 != 2:
		err = &StatusError{Method: method, Path: u.Path, Code: resp.StatusCode}
	case len(r.body) > maxBody:
		err = fmt.Errorf("%s is %w of 16 MiB", u.Path, ErrLimit)
	}
	return r, err
}

// httpClient makes the client at first use, because that reads files.
func (s *Session) httpClient() (*http.Client, error) {
	if client := s.client.Load(); client != nil {
		return client, nil
	}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return s.pool.options.Net.DialContext(ctx, network, address)
	}
	transport, err := promconfig.NewRoundTripperFromConfig(setting.CloneClient(s.settings.Client), "redfish",
		promconfig.WithDialContextFunc(dial), promconfig.WithIdleConnTimeout(10*time.Second))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrSettings, err)
	}
	s.client.CompareAndSwap(nil, &http.Client{Transport: transport, CheckRedirect: s.checkRedirect})
	return s.client.Load(), nil
}

// checkRedirect keeps the token and the password on the BMC's own host.
func (s *Session) checkRedirect(next *http.Request, via []*http.Request) error {
	if !s.settings.Client.FollowRedirects || len(via) > maxRedirects || origin(next.URL) != origin(s.root) {
		return http.ErrUseLastResponse
	}
	return nil
}

// HangUp closes the connections that no request is using. A BMC has few to spare.
func (s *Session) HangUp() {
	if client := s.client.Load(); client != nil {
		client.CloseIdleConnections()
	}
}
