// Package fakebmc is a small Redfish service for tests and the demo. It
// enforces sessions as a real BMC does, and shows on request the quirks that
// real ones are known for.
package fakebmc

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	rootPath     = "/redfish/v1"
	sessionsPath = rootPath + "/SessionService/Sessions"
)

// Options configure a BMC.
type Options struct {
	Username, Password string // without a user name, no session is asked for
	MaxSessions        int    // default 8

	AddressInBody bool          // give a new session's address in the body, not in Location
	Delay         time.Duration // before each answer

	// Resources are JSON documents by path and query, without a final slash.
	// They replace the built-in rack server, whose readings drift.
	Resources map[string]string
}

// Stats count what a BMC has seen.
type Stats struct {
	Sessions        int // open now
	LogIns, LogOuts int
	Refused         int // log-ins with bad credentials
	MostAtOnce      int // requests
}

// BMC is an http.Handler. Any goroutine may use it.
type BMC struct {
	options Options

	mu       sync.Mutex
	sessions map[string]string // the path of each, by token
	busy     int
	stats    Stats
}

// New returns a BMC without sessions.
func New(o Options) *BMC {
	if o.MaxSessions == 0 {
		o.MaxSessions = 8
	}
	return &BMC{options: o, sessions: map[string]string{}}
}

// Stats returns the counts so far.
func (b *BMC) Stats() Stats {
	b.mu.Lock()
	defer b.mu.Unlock()
	stats := b.stats
	stats.Sessions = len(b.sessions)
	return stats
}

// Restart forgets every session.
func (b *BMC) Restart() {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.sessions)
}

// ServeHTTP answers one request.
func (b *BMC) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var credentials struct{ UserName, Password string }
	readable := json.NewDecoder(io.LimitReader(r.Body, 4096)).Decode(&credentials) == nil
	b.dawdle(r)

	b.mu.Lock()
	path, token := strings.TrimSuffix(r.URL.Path, "/"), r.Header.Get("X-Auth-Token")
	status, body := http.StatusMethodNotAllowed, ""
	switch {
	case r.Method == http.MethodPost && path == sessionsPath && !readable:
		status = http.StatusBadRequest
	case r.Method == http.MethodPost && path == sessionsPath:
		status, body = b.logIn(w.Header(), credentials.UserName, credentials.Password)
	case path != rootPath && b.options.Username != "" && b.sessions[token] == "":
		status = http.StatusUnauthorized
	case r.Method == http.MethodDelete && b.sessions[token] == path:
		delete(b.sessions, token)
		b.stats.LogOuts++
		status = http.StatusNoContent
	case r.Method == http.MethodGet:
		status, body = b.get(strings.TrimSuffix(path+"?"+r.URL.RawQuery, "?"))
	}
	b.mu.Unlock()

	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // a client that has gone needs no answer
}

func (b *BMC) dawdle(r *http.Request) {
	b.mu.Lock()
	b.busy++
	b.stats.MostAtOnce = max(b.stats.MostAtOnce, b.busy)
	b.mu.Unlock()
	select {
	case <-time.After(b.options.Delay):
	case <-r.Context().Done():
	}
	b.mu.Lock()
	b.busy--
	b.mu.Unlock()
}

func (b *BMC) logIn(header http.Header, username, password string) (status int, body string) {
	switch {
	case username != b.options.Username || password != b.options.Password:
		b.stats.Refused++
		return http.StatusUnauthorized, ""
	case len(b.sessions) >= b.options.MaxSessions:
		return http.StatusServiceUnavailable, `{"error": {"code": "Base.1.8.SessionLimitExceeded"}}`
	}
	b.stats.LogIns++
	token, path := rand.Text(), sessionsPath+"/"+strconv.Itoa(b.stats.LogIns)
	b.sessions[token] = path
	header.Set("X-Auth-Token", token)
	if b.options.AddressInBody {
		return http.StatusOK, `{"@odata.id": "` + path + `"}`
	}
	header.Set("Location", path)
	return http.StatusCreated, "{}"
}

func (b *BMC) get(address string) (status int, body string) {
	resources := b.options.Resources
	if resources == nil {
		resources = Rack(time.Now())
	}
	body, found := resources[address]
	if !found {
		return http.StatusNotFound, ""
	}
	return http.StatusOK, body
}
