package web

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/internal/testserver"
)

func TestProbeAnswers200WhateverTheTargetDid(t *testing.T) {
	r := newRig(t, greeting)
	has(t, r.get("/probe?module=greeting&target="+saying(t, "+OK"), http.StatusOK), "\nprobe_success 1\n", "\nprobe_timeout_seconds 50\n")
	has(t, r.get("/probe?module=greeting&target="+saying(t, "-ERR"), http.StatusOK), "\nprobe_success 0\n", `probe_failure_info{reason="rejected",step="1"} 1`)
	has(t, r.get("/probe?module=greeting&target="+testserver.ClosedAddr(t), http.StatusOK), `reason="refused"`)
}

func TestProbeDefaultsToHTTPAndPassesTheHostname(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "shop.example" {
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer site.Close()
	r := newRig(t, "modules: {http_2xx: {prober: http}}")
	has(t, r.get("/probe?target="+site.URL, http.StatusOK), "\nprobe_http_status_code 404\n")
	twiceEncoded := url.QueryEscape(url.QueryEscape(site.URL))
	has(t, r.get("/probe?hostname=shop.example&target="+twiceEncoded, http.StatusOK), "\nprobe_success 1\n")
}

func TestTargetIsDecodedAgainOnlyIfItWasEncodedTwice(t *testing.T) {
	asked := make(chan string, 1)
	site := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { asked <- r.RequestURI }))
	defer site.Close()
	r := newRig(t, "modules: {http_2xx: {prober: http}}")
	for target, want := range map[string]string{
		site.URL + "/a%2Fb?q=c%20d%26e+f":              "/a%2Fb?q=c%20d%26e+f",
		site.URL + "/100%25":                           "/100%25",
		site.URL + "/a%2520b":                          "/a%20b",
		url.QueryEscape(site.URL + "/a%2Fb"):           "/a%2Fb",
		site.Listener.Addr().String() + "%2Fa%3Fq%3D1": "/a?q=1",
	} {
		has(t, r.get("/probe?target="+url.QueryEscape(target), http.StatusOK), "\nprobe_success 1\n")
		if got := <-asked; got != want {
			t.Errorf("%s: the server was asked for %s", target, got)
		}
	}
}

func TestProbeRefusesWhatItMustNotRun(t *testing.T) {
	var visits atomic.Int32
	stranger := serve(t, func(net.Conn) { visits.Add(1) })
	known, secret := saying(t, "+OK"), writeFile(t, "secret", "7")
	r := newRig(t, greeting+fmt.Sprintf(`
  ping: {prober: icmp, icmp: {ttl: 256}}
  board: {prober: hwmon}
  number: {prober: file, file: {metric: n}}
  fenced: {prober: tcp, allow_targets: ['%s']}
  bmc: {prober: redfish, redfish: {username: u, password: p}}
  login: {prober: tcp, tcp: {query_response: [{send: 'PASS ', send_secret_file: '%s'}]}}
checks: [{module: login, targets: ['%[1]s']}]
`, known, secret))
	for query, message := range map[string]string{
		"module=greeting":                      "target parameter is missing",
		"target=" + stranger:                   `unknown module "http_2xx"`,
		"module=ping&target=127.0.0.1":         `module "ping"`,
		"module=board&target=" + t.TempDir():   "only a check may use it",
		"module=number&target=" + secret:       "only a check may use it",
		"module=fenced&target=" + stranger:     "allow_targets",
		"module=bmc&target=http://" + stranger: "allow_targets",
		"module=login&target=" + stranger:      "allow_targets",

		"module=greeting&target=" + strings.Repeat("x", maxTargetLength+1): "longer than",
	} {
		has(t, r.get("/probe?"+query, http.StatusBadRequest), message)
	}
	if n := visits.Load(); n > 0 {
		t.Errorf("a refused target was visited %d times", n)
	}
	has(t, r.get("/probe?module=login&target="+known, http.StatusOK), "\nprobe_success 1\n")
	has(t, r.get("/probe?module=fenced&target="+known, http.StatusOK), "\nprobe_success 1\n")
	has(t, r.get("/metrics", http.StatusOK), "\nblackbox_module_unknown_total 1\n")
}

func TestProbeTimeoutIsTheSmallerOfScraperAndModule(t *testing.T) {
	const ms, s = time.Millisecond, time.Second
	for _, tc := range []struct {
		header       string
		module, want time.Duration
	}{
		{"", 0, 119500 * ms}, {"0", 0, 119500 * ms}, {"10", 0, 9500 * ms}, {"10", 5 * s, 5 * s}, {"2.3", 5 * s, 1800 * ms},
		{"0.3", 0, 300 * ms}, {"0.5", 5 * s, 500 * ms}, {"+Inf", 0, 24*time.Hour - 500*ms},
	} {
		if got, err := probeTimeout(tc.header, 500*ms, tc.module); got != tc.want || err != nil {
			t.Errorf("header %q, module %v: %v, %v; want %v", tc.header, tc.module, got, err, tc.want)
		}
	}
	r, path := newRig(t, greeting), "/probe?module=greeting&target="+saying(t, "wait")
	has(t, r.get(path, http.StatusOK, timeoutHeader, "0.55"), `reason="timeout"`, "\nprobe_timeout_seconds 0.05\n")
	for _, header := range []string{"soon", "-1", "NaN"} {
		has(t, r.get(path, http.StatusInternalServerError, timeoutHeader, header), "not a number of seconds")
	}
}

func TestFullPollerRefusesAndAScraperThatHangsUpFreesItsProbe(t *testing.T) {
	connected, ended := make(chan struct{}), make(chan struct{})
	silent := serve(t, func(conn net.Conn) {
		close(connected)
		_, _ = io.Copy(io.Discard, conn)
		close(ended)
	})
	good := "/probe?module=greeting&target=" + saying(t, "+OK")
	r := newRig(t, greeting, func(_ *Options, o *engine.Options) { o.InFlight = 2 })
	site := httptest.NewServer(r.handler)
	defer site.Close()
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	go func() {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, site.URL+"/probe?module=greeting&target="+silent, nil)
		if response, err := site.Client().Do(request); err == nil {
			response.Body.Close()
		}
	}()

	<-connected
	refusal := r.get(good, http.StatusServiceUnavailable)
	has(t, refusal, "too many probes in flight")
	lacks(t, refusal, "probe_success")
	has(t, r.get("/", http.StatusOK), "The poller has skipped probes", `<b id="down">0</b>`)

	hangUp()
	select {
	case <-ended:
	case <-time.After(patience):
		t.Fatal("the probe outlived its scraper")
	}
	for deadline := time.Now().Add(patience); r.engine.Stats().InFlight > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	has(t, r.get(good, http.StatusOK), "\nprobe_success 1\n")
}

func TestDebugGivesTranscriptMetricsAndModuleAsText(t *testing.T) {
	response := newRig(t, greeting).do(http.MethodGet, "/probe?debug=true&module=greeting&target="+saying(t, "-ERR <html>"))
	has(t, response.Header().Get("Content-Type"), "text/plain")
	has(t, response.Body.String(), "Logs for the probe:", "< -ERR <html>", "Probe failed: rejected at step 1",
		"Metrics that would have been returned:", "probe_success 0", "Module configuration:", "prober: tcp")
}

func TestRejectionQuotesItsLineEvenWhenTheTranscriptIsFull(t *testing.T) {
	r := newRig(t, "modules: {m: {prober: tcp, tcp: {query_response: ["+strings.Repeat("{expect: fine},", 20)+"{expect: fine, reject: ERR}]}}}")
	target := saying(t, strings.Repeat(strings.Repeat("fine", 60)+"\n", 20)+"ERR")
	has(t, r.get("/probe?debug=true&module=m&target="+target, http.StatusOK), "rejected at step 21: ERR (a line matches")
}

func TestWalkOfNoModuleListsNoTarget(t *testing.T) {
	r := newRig(t, "modules: {m: {prober: tcp}}")
	lacks(t, r.get("/snmp?module=,&target=127.0.0.77", http.StatusOK), "{")
	lacks(t, r.get("/", http.StatusOK), "127.0.0.77")
}
