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

	restricted             = "restricted-" // begins the token of a session whose password has expired
	passwordChangeRequired = `{"@Message.ExtendedInfo": [{"MessageId": "Base.1.18.PasswordChangeRequired"}]}`
)

// Options configure a BMC.
type Options struct {
	Username, Password string // without a user name, no session is asked for
	MaxSessions        int    // default 8

	AddressInBody   bool          // give a new session's address in the body, not in Location
	Delay           time.Duration // before each answer
	PasswordExpired bool          // open sessions that may read nothing, until SetPassword
	LogInStatus     int           // if not 0, answer every log-in with this, and take Basic authentication
	RefuseExpand    bool          // answer $expand with 400, whatever the root says

	// Resources are JSON documents by path and query, without a final slash.
	// Without them Model gives those of each moment, and by default that is Rack.
	Resources map[string]string
	Model     func(time.Time) map[string]string
}

// Stats count what a BMC has seen.
type Stats struct {
	Sessions        int // open now
	LogIns, LogOuts int
	Refused         int // log-ins with bad credentials
	Reads           int // GET requests
	MostAtOnce      int // requests
}

// BMC is an http.Handler. Any goroutine may use it.
type BMC struct {
	mu       sync.Mutex
	options  Options           // only the password and its expiry change
	sessions map[string]string // the path of each, by token
	busy     int
	stats    Stats
}

// New returns a BMC without sessions.
func New(o Options) *BMC {
	if o.MaxSessions == 0 {
		o.MaxSessions = 8
	}
	if o.Model == nil {
		o.Model = Rack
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

// SetPassword changes the password. Sessions that were opened with an expired one stay as they are.
func (b *BMC) SetPassword(password string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.options.Password, b.options.PasswordExpired = password, false
}

// ServeHTTP answers one request.
func (b *BMC) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var credentials struct{ UserName, Password string }
	readable := json.NewDecoder(io.LimitReader(r.Body, 4096)).Decode(&credentials) == nil
	b.dawdle(r)

	b.mu.Lock()
	path, token := strings.TrimSuffix(r.URL.Path, "/"), r.Header.Get("X-Auth-Token")
	status, body := http.StatusMethodNotAllowed, ""
	if r.Method == http.MethodGet {
		b.stats.Reads++
	}
	switch {
	case r.Method == http.MethodPost && b.options.LogInStatus != 0:
		status = b.options.LogInStatus
	case r.Method == http.MethodPost && path == sessionsPath && !readable:
		status = http.StatusBadRequest
	case r.Method == http.MethodPost && path == sessionsPath:
		status, body = b.logIn(w.Header(), credentials.UserName, credentials.Password)
	case path != rootPath && !b.admits(r):
		status = http.StatusUnauthorized
	case r.Method == http.MethodDelete && b.sessions[token] == path:
		delete(b.sessions, token)
		b.stats.LogOuts++
		status = http.StatusNoContent
	case strings.HasPrefix(token, restricted):
		status, body = http.StatusForbidden, `{"error": `+passwordChangeRequired+`}`
	case r.Method == http.MethodGet:
		status, body = b.get(path, r.URL.RawQuery)
	}
	b.mu.Unlock()

	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // a client that has gone needs no answer
}

func (b *BMC) admits(r *http.Request) bool {
	if username, password, ok := r.BasicAuth(); ok && b.options.LogInStatus != 0 {
		return b.knows(username, password)
	}
	return b.options.Username == "" || b.sessions[r.Header.Get("X-Auth-Token")] != ""
}

func (b *BMC) knows(username, password string) bool {
	known := username == b.options.Username && password == b.options.Password
	if !known {
		b.stats.Refused++
	}
	return known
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
	case !b.knows(username, password):
		return http.StatusUnauthorized, ""
	case len(b.sessions) >= b.options.MaxSessions:
		return http.StatusServiceUnavailable, `{"error": {"code": "Base.1.8.SessionLimitExceeded"}}`
	}
	b.stats.LogIns++
	token, path := rand.Text(), sessionsPath+"/"+strconv.Itoa(b.stats.LogIns)
	body = "{}"
	if b.options.PasswordExpired {
		token, body = restricted+token, passwordChangeRequired
	}
	b.sessions[token] = path
	header.Set("X-Auth-Token", token)
	if b.options.AddressInBody {
		return http.StatusOK, `{"@odata.id": "` + path + `"}`
	}
	header.Set("Location", path)
	return http.StatusCreated, body
}

func (b *BMC) get(path, query string) (status int, body string) {
	resources := b.options.Resources
	if resources == nil {
		resources = b.options.Model(time.Now())
	}
	expand := strings.HasPrefix(query, "$expand=")
	if query != "" && !expand {
		path += "?" + query
	}
	body, found := resources[path]
	switch {
	case expand && b.options.RefuseExpand:
		return http.StatusBadRequest, ""
	case !found:
		return http.StatusNotFound, ""
	case expand:
		body = expanded(body, resources)
	}
	return http.StatusOK, body
}
