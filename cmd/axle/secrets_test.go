package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

// newListener returns a web server that counts the requests with credentials.
func newListener(t *testing.T) (target string, withCredentials *atomic.Int32) {
	withCredentials = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			withCredentials.Add(1)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, withCredentials
}

func TestPasswordGoesOnlyToListedAndAllowedTargets(t *testing.T) {
	t.Parallel()
	listed, _ := newListener(t)
	discovered, leaks := newListener(t)
	source, _ := newSource(t, fmt.Sprintf(`[{"targets": [%q]}]`, discovered))
	file := newFile(t, "axle.yml", fmt.Sprintf(`
modules:
  open: {prober: http}
  private: {prober: http, timeout: 30s, http: {basic_auth: {username: a, password: hunter2}}}
checks: [{module: private, every: 100ms, targets: [%q], http_sd_configs: [{url: %q}]}]`, listed, source))
	probeOf := func(module, target string) string {
		return "/probe?module=" + module + "&target=" + url.QueryEscape(target)
	}

	p := start(t, file)
	p.prints(`module \\"private\\" sends a secret.*--allow-targets`)
	p.shows("/metrics", sample("axle_check_up", "private", listed, "1"))
	p.shows("/api/v1/targets", discovered, "none of its checks lists this target")
	p.shows(probeOf("private", listed), "probe_success 1")
	p.shows(probeOf("private", discovered), "is refused", "allow_targets", "--allow-targets")
	p.shows(probeOf("open", discovered), "probe_success 1")
	out, _ := finish(t, exitFailed, "check", file)
	has(t, out, "not_allowed", "1 passed, 0 failed, 1 not run")
	finish(t, exitBadInput, "--config.check", "--config.strict", file)
	if n := leaks.Load(); n > 0 {
		t.Errorf("the password was sent %d times to a target that the file does not list", n)
	}

	p = start(t, file, "--allow-targets=other.test", "--allow-targets=127.0.0.0/8")
	p.shows("/metrics", sample("axle_check_up", "private", discovered, "1"))
	p.shows(probeOf("private", discovered+"/other"), "probe_success 1")
	p.shows(probeOf("private", "localhost:1"), "is refused")
	p.shows(probeOf("open", "localhost:1"), "probe_success 0")
	lacks(t, p.log(), "sends a secret")
}

func TestTokenInATargetIsShownNowhereAndKeepsItApart(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("api_key") != "hunter2a" {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	query, user := server.URL+"/?api_key=", strings.Replace(server.URL, "//", "//hunter2c@", 1)
	source, _ := newSource(t, fmt.Sprintf(`[{"targets": [%q]}]`, query+"hunter2d"))
	file := newFile(t, "axle.yml", fmt.Sprintf(`
modules: {web: {prober: http, timeout: 30s}}
checks: [{module: web, every: 100ms, targets: [%q, %q, %q], http_sd_configs: [{url: %q}]}]`, query+"hunter2b", query+"hunter2a", user, source))

	p := start(t, file)
	p.shows("/metrics", sample("axle_check_up", "web", query+"xxxxx", "1"), sample("axle_check_up", "web", query+"xxxxx#2", "0"),
		sample("axle_check_up", "web", query+"xxxxx#3", "0"), sample("axle_check_up", "web", strings.Replace(user, "hunter2c", "xxxxx", 1), "0"))
	p.shows("/probe?module=web&debug=true&target="+url.QueryEscape(query+"hunter2e"), "probe_success 0")
	for _, path := range []string{
		"/", "/metrics", "/config", "/api/v1/targets", "/target?check=web&target=" + url.QueryEscape(query+"xxxxx#2"),
		"/probe?module=web&debug=true&target=" + url.QueryEscape(query+"hunter2e"), "/",
	} {
		page := fetch(p.url + path)
		has(t, page, "http")
		lacks(t, page, "hunter2")
	}
	lacks(t, p.stdout.String()+p.log(), "hunter2")
	for _, format := range [][]string{{}, {"--json"}} {
		stdout, stderr := finish(t, exitFailed, append([]string{"check", "--verbose", file}, format...)...)
		has(t, stdout, "xxxxx#2", "xxxxx#3")
		lacks(t, stdout+stderr, "hunter2")
	}
}
