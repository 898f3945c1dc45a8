package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/axle/axle/internal/testserver"
)

// newSource serves an answer that the test may change.
func newSource(t *testing.T, first string) (url string, answer *atomic.Value) {
	answer = new(atomic.Value)
	answer.Store(first)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, answer.Load())
	}))
	t.Cleanup(server.Close)
	return server.URL, answer
}

func TestDiscoveredTargetsArePolledAndOutliveTheirSource(t *testing.T) {
	t.Parallel()
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "shop.test" {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(shop.Close)
	good := fmt.Sprintf(`[{"targets": [%q, ""], "labels": {"rack": "7", "__param_hostname": "shop.test"}}]`, shop.URL)
	source, answer := newSource(t, good)
	file := newFile(t, "axle.yml", fmt.Sprintf(`
modules: {web: {prober: http, timeout: 30s, allow_targets: [127.0.0.1]}}
checks: [{module: web, every: 200ms, http_sd_configs: [{url: '%s', refresh_interval: 1s}]}]
`, source))
	up := fmt.Sprintf("\naxle_check_up{check=\"web\",target=%q,param_hostname=\"shop.test\",rack=\"7\"} 1\n", shop.URL)
	metric := func(name string, value int) string {
		return fmt.Sprintf("\naxle_discovery_%s{check=\"web\",source=%q} %d\n", name, source, value)
	}

	p := start(t, file)
	p.shows("/metrics", up, metric("errors", 0), metric("targets", 1), metric("dropped_targets", 1))
	p.shows("/", "drops 1 of the targets", "its address is empty")

	answer.Store(`{"error": "busy"}`)
	p.shows("/metrics", up, metric("errors", 1))
	p.shows("/", "keeps its old targets", "not a JSON list")
	p.prints("Keeping the old targets")

	answer.Store("[]")
	p.shows("/metrics", metric("errors", 0), metric("targets", 0), "\naxle_check_targets{check=\"web\"} 0\n")
	documented(t, fetch(p.url+"/metrics"), "axle_discovery_")
}

// documented checks that the reference has every metric with the prefix.
func documented(t *testing.T, metrics, prefix string) {
	t.Helper()
	reference, err := os.ReadFile("../../docs/poller/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, rest := range strings.Split(metrics, "# TYPE "+prefix)[1:] {
		name, _, _ := strings.Cut(rest, " ")
		has(t, string(reference), "`"+prefix+name)
	}
}

func TestCheckCommandAsksEachSourceOnce(t *testing.T) {
	t.Parallel()
	target := newGreeter(t, "+OK\r\n").address
	source, answer := newSource(t, fmt.Sprintf(`[{"targets": [%q]}]`, target))
	file := newFile(t, "axle.yml", fmt.Sprintf("modules: {tcp: {prober: tcp}}\nchecks: [{module: tcp, http_sd_configs: [{url: '%s'}]}]", source))
	out, _ := finish(t, 0, "check", file)
	has(t, out, target, "1 passed, 0 failed")

	answer.Store("<html>")
	_, complaint := finish(t, 1, "check", file)
	has(t, complaint, `check "tcp", source `+source+": cannot read the answer")
}

func TestMistakesInAFleetsFlagsAreNamed(t *testing.T) {
	t.Parallel()
	file, closed := newFile(t, "axle.yml", "modules: {tcp: {prober: tcp}}"), testserver.ClosedAddr(t)
	etcd := "--cluster.etcd=http://" + closed
	access := func(text string) string { return etcd + " --cluster.config.file=" + newFile(t, "etcd.yml", text) }
	for flags, want := range map[string]string{
		etcd + " --shard=1/2":                              "exclude each other",
		"--cluster.etcd=":                                  "is not a URL such as",
		"--cluster.etcd=" + closed:                         "is not a URL such as",
		"--cluster.etcd=http://me:hunter2@" + closed:       "put the username and password in",
		etcd + ",https://" + closed:                        "all be http, or all https",
		etcd + " --cluster.ttl=2s":                         "from 3s to 1h",
		etcd + " --cluster.name=":                          "--cluster.name: a name must be",
		etcd + " --cluster.config.file=missing.yml":        "missing.yml: no such file",
		access("{username: me, pasword: hunter2}"):         `unknown key "pasword"`,
		access("password: hunter2"):                        "set both username and password",
		access("{username: me, password_file: missing}"):   "does not exist",
		access("tls_config: {insecure_skip_verify: true}"): "must begin with https://",
	} {
		for _, mode := range []string{anyPort, "--config.check"} {
			_, complaint := finish(t, 2, append(strings.Fields(flags), mode, file)...)
			has(t, complaint, want)
			lacks(t, complaint, "hunter2")
		}
	}
}

func TestLongDiscoveredListDoesNotFillTheLog(t *testing.T) {
	t.Parallel()
	web := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(web.Close)
	var targets []string
	for i := range 150 {
		targets = append(targets, fmt.Sprintf(`"%s/%d"`, web.URL, i))
	}
	source, _ := newSource(t, `[{"targets": [`+strings.Join(targets, ",")+`]}]`)
	p := start(t, newFile(t, "axle.yml", fmt.Sprintf("modules: {web: {prober: http, timeout: 30s}}\nchecks: [{module: web, every: 1s, http_sd_configs: [{url: '%s'}]}]", source)))
	p.shows("/-/ready", "Ready")
	p.signal(os.Interrupt)
	p.exits(0)
	if n := strings.Count(p.stdout.String(), "  up  "); n != 100 {
		t.Errorf("%d healthy targets got a line, want 100", n)
	}
}
