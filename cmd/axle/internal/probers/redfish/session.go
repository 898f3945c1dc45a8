package redfish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/axle/axle/cmd/axle/internal/probers/pool"
	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
)

// sessionTimeout bounds a log-in or a log-out, and so a connection attempt, which may be theirs.
const sessionTimeout = 2 * time.Minute

// Session is the poller's state for one BMC, logged in or not. Any goroutine may use it.
type Session struct {
	pool     *Pool
	key      sessionKey
	settings *Settings
	root     *url.URL // where the standard has the service root
	bmc      *bmc
	client   atomic.Pointer[http.Client]

	labels    sensor.Memory
	parts     partCache
	presence  presence
	expansion expandRecord
	postponed postponements

	mu      sync.Mutex
	login   *login // the current one, perhaps still under way
	backOff backOff
	ended   bool
}

// login is one attempt to open a session. Its fields are set before done is closed.
type login struct {
	password string
	done     chan struct{}
	err      error
	token    string
	address  *url.URL // nil if the BMC gave none

	basic           bool // the BMC has no sessions, so each request carries the password
	passwordExpired bool // the session may do nothing but change the password

	worked, left atomic.Bool
}

// current returns a valid log-in, and makes one if need be. The request goes on
// when ctx ends: a session that nobody heard of would take one of the BMC's few places.
func (s *Session) current(ctx context.Context, sessions *url.URL) (*login, error) {
	s.mu.Lock()
	l := s.login
	s.mu.Unlock()
	if l == nil {
		var err error
		l, err = s.begin(sessions, deadlineOf(ctx))
		if err != nil {
			return nil, err
		}
	}
	select {
	case <-l.done:
		return l, l.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Session) begin(sessions *url.URL, deadline time.Time) (*login, error) {
	password, err := s.settings.password()
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ended:
		return nil, ErrClosed
	case s.login != nil:
		return s.login, nil
	}
	if err := s.backOff.admit(password); err != nil {
		return nil, err
	}
	l := &login{password: password, done: make(chan struct{})}
	s.login = l
	go func() {
		defer close(l.done)
		l.err = s.post(l, sessions, deadline)
		if l.err != nil {
			s.drop(l, refusalIn(l.err))
		}
	}()
	return l, nil
}

// refusalIn returns why the BMC refused a password, or nil if err is something else.
func refusalIn(err error) error {
	for _, refusal := range []error{errExpired, ErrAuth} {
		if errors.Is(err, refusal) {
			return refusal
		}
	}
	return nil
}

// post logs in. The deadline limits only the waits for a busy BMC.
func (s *Session) post(l *login, sessions *url.URL, deadline time.Time) error {
	ctx, cancel := context.WithTimeout(s.pool.ctx, sessionTimeout)
	defer cancel()
	body, err := json.Marshal(map[string]string{"UserName": s.settings.Username, "Password": l.password})
	if err != nil {
		return err
	}
	r, err := s.requestWithRetries(ctx, call{method: http.MethodPost, address: sessions, body: body}, deadline)
	l.passwordExpired = asksForNewPassword(r.body)
	switch {
	case hasStatus(err, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented):
		l.basic = true
		return nil
	case err != nil && l.passwordExpired:
		return errExpired
	case hasStatus(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusBadRequest):
		return fmt.Errorf("%w: %w", ErrAuth, err)
	case err != nil:
		return err
	}
	l.token = r.header.Get("X-Auth-Token")
	if l.token == "" {
		return fmt.Errorf("%w: the log-in gave no X-Auth-Token", ErrAuth)
	}
	l.address = sessionAddress(r)
	return nil
}

// sessionAddress uses only the path that the BMC gives: behind a proxy or NAT it names a host of its own.
func sessionAddress(r response) *url.URL {
	sessions := r.from
	body, _ := sensor.ParseJSON(r.body) // without one, there is still Location
	for _, link := range []string{r.header.Get("Location"), linkOf(body)} {
		if u, err := sessions.Parse(link); err == nil && link != "" && u.Path != sessions.Path {
			return sessions.ResolveReference(&url.URL{Path: u.Path})
		}
	}
	if id := body.Get("Id").String(); id != "" {
		return sessions.JoinPath(url.PathEscape(id))
	}
	return nil
}

func linkOf(reference gjson.Result) string { return reference.Get(`\@odata\.id`).Str }

// drop forgets a log-in that failed or expired, and backs off if there is a refusal.
func (s *Session) drop(l *login, refusal error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.login != l {
		return
	}
	s.login = nil
	if l.worked.Load() {
		s.backOff.wait = 0
	}
	if refusal != nil {
		s.backOff.refused(l.password, refusal)
	}
}

// KeepFor implements pool.Value. It says how long an unused session is of use, for its token, its waits or its labels.
func (s *Session) KeepFor() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.login == nil && s.backOff.wait == 0 && s.postponed.isEmpty() && s.labels.IsEmpty() {
		return 0
	}
	return pool.Linger + s.backOff.wait
}

// end logs out, after waiting for a log-in that is under way.
func (s *Session) end() {
	defer s.HangUp()
	s.parts.close(&s.pool.cached)
	s.mu.Lock()
	l := s.login
	s.login, s.ended = nil, true
	s.mu.Unlock()
	if l == nil {
		return
	}
	<-l.done
	if l.err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(s.pool.ctx, sessionTimeout)
	defer cancel()
	s.logOut(ctx, l)
}

// logOut deletes a session, once. It is tried after a 401 as well, which may have concerned one resource alone.
func (s *Session) logOut(ctx context.Context, l *login) {
	if l.left.Swap(true) || l.basic {
		return
	}
	err := errors.New("the BMC gave no address for the session")
	if l.address != nil {
		_, err = s.request(ctx, call{method: http.MethodDelete, address: l.address, login: l})
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the URL may hold the token
	}
	if status, ok := errors.AsType[*StatusError](err); ok {
		if status.Code == http.StatusUnauthorized || status.Code == http.StatusNotFound {
			return // it has expired
		}
		err = fmt.Errorf("status %d", status.Code)
	}
	if err != nil {
		s.pool.options.Logger.Warn("Cannot log out of a BMC; the session stays until it expires", "bmc", s.root.Host, "err", err)
	}
}
