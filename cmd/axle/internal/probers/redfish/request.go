package redfish

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/axle/axle/cmd/axle/internal/client"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

const (
	requestsAtOnce = 2
	maxRedirects   = 5
)

// Why a walk fails, beside a StatusError and the errors of the network.
var (
	ErrAuth       = probe.Failf(probe.Auth, "the BMC refused the credentials")
	errExpired    = probe.Failf(probe.Auth, "the BMC wants the account's password changed (PasswordChangeRequired)")
	ErrNotRedfish = probe.Failf(probe.Parse, "not a Redfish service")
	ErrLimit      = probe.Failf(probe.Limit, "over the limit")
	ErrClosed     = probe.Failf(probe.Canceled, "the session has ended")

	// ErrSettings marks a fault on the poller's side, such as a password file that cannot be read.
	ErrSettings = probe.Failf(probe.Local, "the module's settings cannot be used")
)

// StatusError is an answer that is not a success.
type StatusError struct {
	Method, Path string
	Code         int

	passwordExpired bool // the body says that the password must be changed
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s %s: status %d", e.Method, e.Path, e.Code)
}

// Reason returns the reason of a probe that fails with e.
func (e *StatusError) Reason() probe.Reason { return probe.ReasonOfStatus(e.Code) }

// statusOf returns nil for an error that is not an answer.
func statusOf(err error) *StatusError {
	status, _ := errors.AsType[*StatusError](err)
	return status
}

func hasStatus(err error, codes ...int) bool {
	status := statusOf(err)
	return status != nil && slices.Contains(codes, status.Code)
}

// call is a request before it is sent.
type call struct {
	method  string
	address *url.URL
	login   *login // nil for none
	body    []byte
}

type response struct {
	from   *url.URL // after redirects
	status int
	header http.Header
	body   []byte
	tls    *tls.ConnectionState
}

// get is a request that ends when the pool closes.
func (s *Session) get(ctx context.Context, u *url.URL, l *login) (response, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.pool.reading, cancel)()
	return s.requestWithRetries(ctx, call{method: http.MethodGet, address: u, login: l}, deadlineOf(ctx))
}

// request makes one request, once the BMC has room for it. It follows redirects
// itself, because net/http would turn a log-in or a log-out into a GET.
func (s *Session) request(ctx context.Context, c call) (response, error) {
	select {
	case s.bmc.slots <- struct{}{}:
		defer func() { <-s.bmc.slots }()
	case <-ctx.Done():
		return response{}, ctx.Err()
	}
	path := c.address.Path
	for redirects := 0; ; redirects++ {
		r, err := s.exchange(ctx, c)
		if r.status == 0 {
			return r, err
		}
		c.address = s.redirection(r)
		if c.address != nil && redirects < maxRedirects && !isLogIn(c, r) {
			continue
		}
		switch {
		case r.status/100 != 2 && !isLogIn(c, r):
			err = &StatusError{Method: c.method, Path: path, Code: r.status, passwordExpired: asksForNewPassword(r.body)}
		case errors.Is(err, errLongBody):
			err = fmt.Errorf("%s is %w", path, err)
		}
		return r, err
	}
}

// isLogIn reports whether an answer has opened a session, although it may point to that with a redirect.
func isLogIn(c call, r response) bool {
	return c.method == http.MethodPost && r.status < http.StatusBadRequest && r.header.Get("X-Auth-Token") != ""
}

// redirection returns where an answer says to go, or nil. It keeps the token and the password on the BMC's own host.
func (s *Session) redirection(r response) *url.URL {
	redirects := []int{http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect}
	if !s.settings.Client.FollowRedirects || !slices.Contains(redirects, r.status) {
		return nil
	}
	return resolve(r.from, r.header.Get("Location"))
}

// exchange sends c and reads the answer, whose status is 0 if there was none.
func (s *Session) exchange(ctx context.Context, c call) (response, error) {
	var handshakeFailed atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		TLSHandshakeDone: func(_ tls.ConnectionState, err error) { handshakeFailed.Store(err != nil) },
	})
	req, err := s.newRequest(ctx, c)
	if err != nil {
		return response{}, err
	}
	resp, err := s.httpClient().Do(req)
	if err != nil && handshakeFailed.Load() {
		err = probe.BlameUnlessLate(probe.TLS, err)
	}
	if err != nil {
		return response{}, err
	}
	defer resp.Body.Close()
	r := response{from: c.address, status: resp.StatusCode, header: resp.Header, tls: resp.TLS}
	r.body, err = readBody(ctx, resp.StatusCode, resp.Body)
	return r, err
}

func (s *Session) newRequest(ctx context.Context, c call) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, c.method, c.address.String(), bytes.NewReader(c.body))
	if err != nil {
		return nil, fmt.Errorf("%w: a link is not a valid URL", ErrNotRedfish)
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("OData-Version", "4.0")
	req.Header.Set("User-Agent", s.pool.options.UserAgent)
	if c.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if l := c.login; l != nil && l.basic {
		req.SetBasicAuth(s.settings.Username, l.password)
	} else if l != nil {
		req.Header.Set("X-Auth-Token", l.token)
	}
	return req, nil
}

// httpClient makes the client at first use.
func (s *Session) httpClient() *http.Client {
	if s.client.Load() == nil {
		dial := func(ctx context.Context, network, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, sessionTimeout)
			defer cancel()
			return s.pool.options.Net.DialContext(ctx, network, address)
		}
		peer := &client.Peer{Settings: &s.settings.Client, Options: client.Options{
			Dial: dial, HTTP2: s.settings.Client.EnableHTTP2, MaxConns: requestsAtOnce, IdleTimeout: 10 * time.Second, HandshakeTimeout: sessionTimeout,
		}}
		s.client.CompareAndSwap(nil, &http.Client{Transport: peer, CheckRedirect: keepRedirect})
	}
	return s.client.Load()
}

func keepRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// HangUp closes the connections that no request is using. A BMC has few to spare.
func (s *Session) HangUp() {
	s.httpClient().CloseIdleConnections()
}
