package redfish

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/internal/poller/config"
)

const (
	serviceRoot    = "/redfish/v1/"
	requestsAtOnce = 2
	maxBody        = 16 << 20
	maxRedirects   = 5
)

// Why a walk fails, beside a StatusError and the errors of the network.
var (
	ErrAuth       = errors.New("the BMC refused the credentials")
	ErrNotRedfish = errors.New("not a Redfish service")
	ErrLimit      = errors.New("over the limit")
	ErrClosed     = errors.New("the session has ended")

	// ErrSettings marks a fault on the poller's side, such as a CA file that cannot be read.
	ErrSettings = errors.New("the module's settings cannot be used")
)

// StatusError is an answer that is not a success.
type StatusError struct {
	_ [0]func()

	Method, Path string
	Code         int
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s %s: status %d", e.Method, e.Path, e.Code)
}

func hasStatus(err error, code int) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == code
}

type response struct {
	header http.Header
	body   []byte
	tls    *tls.ConnectionState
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
	dialer := &net.Dialer{Resolver: s.pool.options.Resolver, Timeout: patience}
	transport, err := promconfig.NewRoundTripperFromConfig(config.CloneClient(s.settings.Client), "redfish",
		promconfig.WithDialContextFunc(dialer.DialContext), promconfig.WithIdleConnTimeout(10*time.Second))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrSettings, err)
	}
	s.client.CompareAndSwap(nil, &http.Client{Transport: transport, CheckRedirect: s.checkRedirect})
	return s.client.Load(), nil
}

// checkRedirect keeps the token and the password on the BMC's own host.
func (s *Session) checkRedirect(next *http.Request, via []*http.Request) error {
	if !s.settings.Client.FollowRedirects || len(via) > maxRedirects || !sameOrigin(next.URL, s.root) {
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

func sameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

// resolve returns where a link leads, or nil if that is nowhere or another host.
func (s *Session) resolve(from *url.URL, link string) *url.URL {
	u, err := from.Parse(link)
	if link == "" || err != nil || !sameOrigin(u, s.root) {
		return nil
	}
	u.User, u.Fragment = s.root.User, ""
	return u
}
