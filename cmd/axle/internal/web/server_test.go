package web

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/engine"
)

func TestRoutesAreKeptForGood(t *testing.T) {
	got := strings.Join(slices.Sorted(maps.Keys(new(server).routes())), ", ")
	const want = "GET /-/healthy, GET /-/ready, GET /api/v1/members, GET /api/v1/targets, GET /assets/{name}, GET /config, GET /fleet, GET /metrics, GET /probe, GET /snmp, GET /target, GET /{$}, POST /-/forget, POST /-/reload, POST /-/run"
	if got != want {
		t.Errorf("the routes are %s\nwant           %s", got, want)
	}
}

func TestReadyOnlyOnceEveryTargetHasAnswered(t *testing.T) {
	answer := make(chan struct{})
	slow := serve(t, func(conn net.Conn) {
		<-answer
		_, _ = io.WriteString(conn, "+OK\n")
	})
	r := newRig(t, greeting+fmt.Sprintf("checks: [{module: greeting, targets: ['%s']}]", slow))
	r.get("/-/healthy", http.StatusOK)
	r.get("/-/ready", http.StatusServiceUnavailable)
	lacks(t, r.get("/metrics", http.StatusOK), "probe_success", "axle_check_up{")
	has(t, r.get("/", http.StatusOK), "waiting for its first run")
	has(t, r.get("/target?check=greeting&target="+slow, http.StatusOK), "no result yet")
	close(answer)
	r.polled().get("/-/ready", http.StatusOK)
}

func TestReloadIsAPostFromNoOtherSite(t *testing.T) {
	r := newRig(t, greeting)
	r.get("/-/reload", http.StatusMethodNotAllowed)
	if code := r.do(http.MethodPost, "/-/reload", "Sec-Fetch-Site", "cross-site").Code; code != http.StatusForbidden {
		t.Errorf("a post from another site gave %d", code)
	}
	if code := r.do(http.MethodPost, "/-/reload").Code; code != http.StatusOK {
		t.Errorf("a post gave %d", code)
	}
}

func TestFailedReloadShowsEverywhere(t *testing.T) {
	r := newRig(t, greeting)
	if err := os.WriteFile(r.file, []byte("modules:\n  x:\n    probr: tcp\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	response := r.do(http.MethodPost, "/-/reload")
	if response.Code != http.StatusInternalServerError {
		t.Errorf("the reload gave %d", response.Code)
	}
	has(t, response.Body.String(), "axle.yml:3")
	has(t, r.get("/", http.StatusOK), "The last reload failed", "axle.yml:3")
	has(t, r.get("/metrics", http.StatusOK), "\naxle_config_last_reload_successful 0\n", "\nblackbox_exporter_config_last_reload_successful 0\n")
	has(t, r.get("/config", http.StatusOK), "greeting:")
}

func TestPrefixMovesEveryRoute(t *testing.T) {
	for external, home := range map[string]string{"": "/a/b/", "https://me:hunter2@proxy.example/x": "https://proxy.example/x/"} {
		r := newRig(t, greeting, func(o *Options, _ *engine.Options) { o.Prefix, o.ExternalURL = "a/b/", external })
		for _, path := range []string{"/", "/metrics", "/config", "/-/healthy", "/assets/style.css"} {
			r.get("/a/b"+path, http.StatusOK)
		}
		r.get("/metrics", http.StatusNotFound)
		r.get("/a/bc/metrics", http.StatusNotFound)
		for _, path := range []string{"/", "/a/b"} {
			if got := r.do(http.MethodGet, path).Header().Get("Location"); got != home {
				t.Errorf("%s leads to %q, want %q", path, got, home)
			}
		}
		lacks(t, r.get("/a/b/", http.StatusOK), `href="/`, `src="/`, `action="/`)
	}
}

func TestSecretsAppearOnNoRoute(t *testing.T) {
	echo := serve(t, func(conn net.Conn) {
		_, _ = io.WriteString(conn, "+OK\n")
		_, _ = io.Copy(conn, conn)
	})
	web := strings.Replace("http://"+saying(t, "not HTTP"), "//", "//alice:hunter2@", 1)
	r := newRig(t, fmt.Sprintf(`
modules:
  http_2xx: {prober: http, http: {basic_auth: {username: alice, password: hunter2}}}
  login:
    prober: tcp
    tcp:
      query_response:
        - {expect: OK, send: 'PASS ', send_secret_file: '%s'}
        - {expect: never, reject: PASS}
  inline: {prober: tcp, tcp: {query_response: [{send: AUTH hunter2}]}}
checks:
  - {module: login, targets: ['%[2]s']}
  - {module: inline, targets: ['%[2]s']}
  - {module: http_2xx, targets: ['%s']}
`, writeFile(t, "secret", "hunter2\n"), echo, web)).polled()
	paths := []string{
		"/probe?debug=true&module=login&target=" + echo, "/probe?debug=true&module=inline&target=" + echo,
		"/probe?debug=true&target=" + web, "/", "/metrics", "/config", "/api/v1/targets",
	}
	for entry := range r.engine.Table().All() {
		paths = append(paths, "/"+newRow(newStatus(entry), place{}, time.Now()).Link)
	}
	for _, path := range paths {
		lacks(t, r.get(path, http.StatusOK), "hunter2")
	}
	has(t, r.get("/?q=hunter2", http.StatusOK), "No target matches")
}
