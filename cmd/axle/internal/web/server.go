// Package web serves the poller's routes: metrics, probes on demand, the
// dashboard and the controls. TLS and passwords are for the caller to put in front.
package web

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/store"
)

// Options configure the routes.
type Options struct {
	Engine        *engine.Engine
	Fleet         *cluster.Fleet // nil outside a fleet
	Reload        func() error
	StoreStatus   func() store.Status // may be nil
	TimeoutOffset time.Duration       // taken off a scraper's timeout
	Prefix        string              // the path that every route starts with
	ExternalURL   string              // where "/" leads when there is a prefix; empty: to the prefix
	LostLines     *atomic.Uint64      // of the log and the output; may be nil
	Now           func() time.Time    // the dashboard's clock; nil: time.Now
	Demo          bool                // label every page as a demo
}

type server struct {
	Options
	registry      *prometheus.Registry
	unknownModule prometheus.Counter
	scrapes       scrapeTurns
	disabled      disabledRequests
}

// New returns the handler of all routes. Any goroutine may use it.
func New(o Options) http.Handler {
	s := &server{Options: o, scrapes: scrapeTurns{taken: make(chan struct{}, maxScrapes)}}
	if s.Now == nil {
		s.Now = time.Now
	}
	s.register()
	mux := http.NewServeMux()
	for pattern, handler := range s.routes() {
		mux.Handle(pattern, handler)
	}
	if prefix := strings.Trim(o.Prefix, "/"); prefix != "" {
		return s.below("/"+prefix, mux)
	}
	return mux
}

func (s *server) routes() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"GET /{$}":            s.overview,
		"GET /target":         s.target,
		"GET /fleet":          s.fleet,
		"GET /assets/{name}":  serveAsset,
		"GET /metrics":        s.metrics,
		"GET /probe":          s.probe,
		"GET /snmp":           s.snmp,
		"GET /config":         s.config,
		"GET /-/healthy":      s.healthy,
		"GET /-/ready":        s.ready,
		"GET /api/v1/members": s.members,
		"GET /api/v1/targets": s.apiTargets,
		"POST /-/reload":      sameOrigin(s.reload),
		"POST /-/run":         sameOrigin(s.runNow),
		"POST /-/forget":      sameOrigin(s.forget),
	}
}

// sameOrigin guards a control. Without it, any page that the operator opens could post there.
func sameOrigin(control http.HandlerFunc) http.HandlerFunc {
	return http.NewCrossOriginProtection().Handler(control).ServeHTTP
}

// below moves the routes under a prefix. Pages link to each other by relative
// paths, so they work behind any proxy as long as the prefix ends in a slash.
func (s *server) below(prefix string, routes http.Handler) http.Handler {
	routes = http.StripPrefix(prefix, routes)
	home := prefix + "/"
	if external, err := url.Parse(s.ExternalURL); err == nil && s.ExternalURL != "" {
		external.User = nil
		home = strings.TrimRight(external.String(), "/") + "/"
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case strings.HasPrefix(path, prefix+"/"):
			routes.ServeHTTP(w, r)
		case path == "/" || path == prefix:
			http.Redirect(w, r, strings.TrimSuffix(home+"?"+r.URL.RawQuery, "?"), http.StatusFound)
		default:
			http.NotFound(w, r)
		}
	})
}

func (s *server) config(w http.ResponseWriter, _ *http.Request) {
	plain(w, string(s.Engine.Table().Config.Redacted()))
}

func (s *server) healthy(w http.ResponseWriter, _ *http.Request) {
	select {
	case <-s.Engine.Done():
		http.Error(w, "Stopping", http.StatusServiceUnavailable)
	default:
		plain(w, "Healthy")
	}
}

func (s *server) ready(w http.ResponseWriter, _ *http.Request) {
	select {
	case <-s.Engine.Ready():
		plain(w, "Ready")
	default:
		http.Error(w, "Not every target has had its first run", http.StatusServiceUnavailable)
	}
}

func (s *server) reload(w http.ResponseWriter, _ *http.Request) {
	if err := s.Reload(); err != nil {
		http.Error(w, "failed to reload config: "+err.Error(), http.StatusInternalServerError)
	}
}

// plain answers with text that no browser takes for a page.
func plain(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = io.WriteString(w, text) // the caller has gone
}
