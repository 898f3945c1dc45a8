package redfish

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/cmd/axle/internal/setting"
)

// BMCs lock an account after a few bad passwords in some minutes.
const (
	firstBackOff = time.Minute
	lastBackOff  = 30 * time.Minute
)

// backOff spaces the tries of a password that was refused.
type backOff struct {
	password string
	wait     time.Duration
	retryAt  time.Time
	why      error
}

// admit returns nil if password may be tried now.
func (b *backOff) admit(password string) error {
	if password != b.password {
		b.wait = 0
	} else if time.Now().Before(b.retryAt) {
		return fmt.Errorf("%w; the next try is at %s", b.why, b.retryAt.UTC().Format("15:04:05 MST"))
	}
	return nil
}

func (b *backOff) refused(password string, why error) {
	b.wait = min(max(2*b.wait, firstBackOff), lastBackOff)
	b.password, b.retryAt, b.why = password, time.Now().Add(b.wait), why
}

func readPassword(inline promconfig.Secret, file string) (string, error) {
	if file == "" {
		return string(inline), nil
	}
	password, err := setting.ReadSecret(file)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrSettings, err)
	}
	return password, nil
}

// asksForNewPassword looks for the standard's message, wherever in an answer a vendor has put it.
func asksForNewPassword(body []byte) bool {
	return bytes.Contains(body, []byte(`.PasswordChangeRequired"`))
}

// admitBasicAuth backs off as a log-in does, where basic_auth stands in for one.
func (s *Session) admitBasicAuth() (password string, inUse bool, err error) {
	basic := s.settings.Client.BasicAuth
	if basic == nil || s.settings.Username != "" {
		return "", false, nil
	}
	password, err = readPassword(basic.Password, basic.PasswordFile)
	if err != nil {
		return "", true, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return password, true, s.backOff.admit(password)
}

// getWithoutToken reads with no more than the client's own credentials.
func (s *Session) getWithoutToken(ctx context.Context, u *url.URL) (response, error) {
	password, inUse, err := s.admitBasicAuth()
	if err != nil {
		return response{}, err
	}
	r, err := s.get(ctx, u, nil)
	if inUse && hasStatus(err, http.StatusUnauthorized) {
		s.mu.Lock()
		s.backOff.refused(password, ErrAuth)
		s.mu.Unlock()
	}
	if status := statusOf(err); status != nil && status.passwordExpired {
		err = errExpired
	}
	return r, err
}

var errLogIn = errors.New("logging in again")

// getAuthorized reads what only a known user may. It sends the session's token,
// and logs in again once if that has expired or there is a new password to try.
func (s *Session) getAuthorized(ctx context.Context, u, sessions *url.URL) (response, error) {
	if s.settings.Username == "" {
		r, err := s.getWithoutToken(ctx, u)
		if err == nil {
			s.mu.Lock()
			s.backOff.wait = 0
			s.mu.Unlock()
		}
		return r, err
	}
	for again := false; ; again = true {
		l, err := s.current(ctx, sessions)
		if err != nil {
			return response{}, fmt.Errorf("%w: %w", errLogIn, err)
		}
		r, err := s.get(ctx, u, l)
		if err == nil {
			l.worked.Store(true)
		}
		if !hasStatus(err, http.StatusUnauthorized, http.StatusForbidden) {
			return r, err
		}
		if retry, err := s.denied(ctx, l, err, again); !retry || again {
			return r, err
		}
	}
}

// denied ends a log-in that is of no more use after a 401 or a 403, and says whether another is worth a try.
func (s *Session) denied(ctx context.Context, l *login, denial error, again bool) (retry bool, err error) {
	password, err := s.settings.password()
	changed := err == nil && password != l.password
	var refusal error
	switch {
	case statusOf(denial).passwordExpired || l.passwordExpired && !l.worked.Load():
		refusal, denial = errExpired, errExpired
	case hasStatus(denial, http.StatusForbidden):
		if !changed {
			return false, denial
		}
	case again || l.basic: // more log-ins would only fill the BMC's places, or lock the account
		refusal = ErrAuth
	}
	s.drop(l, refusal)
	s.logOut(ctx, l)
	return refusal == nil || changed, denial
}

// getOptional reads what a poll can do without. Some BMCs answer 401 for what the account
// may not see, so that costs no log-in unless known, which it could read before, is refused too.
func (s *Session) getOptional(ctx context.Context, u, known, sessions *url.URL) (response, error) {
	l, err := s.credentials(ctx, sessions)
	if err != nil {
		return response{}, err
	}
	r, err := s.get(ctx, u, l)
	if !hasStatus(err, http.StatusUnauthorized) {
		return r, err
	}
	if _, err := s.getAuthorized(ctx, known, sessions); err != nil {
		return response{}, err
	}
	if renewed, err := s.credentials(ctx, sessions); err == nil && renewed != l {
		return s.get(ctx, u, renewed)
	}
	return r, err
}

// credentials returns the log-in to send, which is nil for a module without a user name.
func (s *Session) credentials(ctx context.Context, sessions *url.URL) (*login, error) {
	if s.settings.Username != "" {
		return s.current(ctx, sessions)
	}
	_, _, err := s.admitBasicAuth()
	return nil, err
}
