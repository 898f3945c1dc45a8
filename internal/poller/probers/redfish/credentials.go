package redfish

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/internal/poller/setting"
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
}

// admit returns nil if password may be tried now.
func (b *backOff) admit(password string) error {
	if password != b.password {
		b.wait = 0
	} else if time.Now().Before(b.retryAt) {
		return fmt.Errorf("%w; the next try is at %s", ErrAuth, b.retryAt.UTC().Format("15:04:05 MST"))
	}
	return nil
}

func (b *backOff) refused(password string) {
	b.wait = min(max(2*b.wait, firstBackOff), lastBackOff)
	b.password, b.retryAt = password, time.Now().Add(b.wait)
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

// getWithoutToken backs off as a log-in does, where basic_auth stands in for one.
func (s *Session) getWithoutToken(ctx context.Context, u *url.URL) (response, error) {
	basic := s.settings.Client.BasicAuth
	if basic == nil || s.settings.Username != "" {
		return s.get(ctx, u, "")
	}
	password, err := readPassword(basic.Password, basic.PasswordFile)
	if err == nil {
		s.mu.Lock()
		err = s.backOff.admit(password)
		s.mu.Unlock()
	}
	if err != nil {
		return response{}, err
	}
	r, err := s.get(ctx, u, "")
	if hasStatus(err, http.StatusUnauthorized) {
		s.mu.Lock()
		s.backOff.refused(password)
		s.mu.Unlock()
	}
	return r, err
}

var errLogIn = errors.New("logging in again")

// getAuthorized reads what only a known user may. It sends the session's token,
// and logs in again once if that has expired.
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
		r, err := s.get(ctx, u, l.token)
		if !hasStatus(err, http.StatusUnauthorized) {
			if err == nil {
				l.worked.Store(true)
			}
			return r, err
		}
		// If a new token is refused too, more log-ins would only fill the BMC's places.
		s.drop(l, again)
		s.logOut(ctx, l)
		if again {
			return r, err
		}
	}
}
