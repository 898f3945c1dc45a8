package probe

import (
	"bufio"
	"compress/flate"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/axle/axle/internal/poller/config"
)

func web(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answering(t *testing.T, body string) string {
	return web(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
}

func TestRequestCarriesTheModulesSettingsOnANewConnectionEachTime(t *testing.T) {
	requests, peers := make(chan string, 2), make(chan string, 2)
	target := web(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- strings.Join([]string{r.Method, r.Host, r.RequestURI, r.UserAgent(), r.Header.Get("X-A"), r.Header.Get("Authorization"), string(body)}, "|")
		peers <- r.RemoteAddr
	})
	module := fmt.Sprintf(`{prober: http, http: {method: PUT, headers: {x-a: b, host: c}, body_file: %q, bearer_token_file: %q}}`,
		tempFile(t, "body", "words"), tempFile(t, "token", "key\n"))
	r := newRig(t)
	for range 2 {
		wantReason(t, r.probe(module, target+"/p?q=1"), None, 0)
		if got := <-requests; got != "PUT|c|/p?q=1|axle|b|Bearer key|words" {
			t.Error(got)
		}
	}
	if first, second := <-peers, <-peers; first == second {
		t.Error("a connection was used twice")
	}
}

func TestCookiesLastOverRedirects(t *testing.T) {
	target := web(t, func(w http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie("a"); err != nil {
			http.SetCookie(w, &http.Cookie{Name: "a", Value: "b"})
			http.Redirect(w, r, "/", http.StatusFound)
		}
	})
	wantSeries(t, newRig(t).probe(`{prober: http}`, target), map[string]float64{"probe_success": 1, "probe_http_redirects": 1})
}

func TestOAuth2TokenIsFetchedAndItsRefusalQuotesNothing(t *testing.T) {
	target := web(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch _, secret, _ := r.BasicAuth(); {
		case r.URL.Path == "/token" && secret == "right":
			fmt.Fprint(w, `{"access_token": "t", "token_type": "Bearer"}`)
		case r.Header.Get("Authorization") != "Bearer t":
			http.Error(w, "hunter2 is wrong", http.StatusUnauthorized)
		}
	})
	const module = `{prober: http, http: {oauth2: {client_id: a, client_secret: %s, token_url: '%s/token'}}}`
	r := newRig(t)
	wantReason(t, r.probe(fmt.Sprintf(module, "right", target), target), None, 0)
	result := r.probe(fmt.Sprintf(module, "hunter2", target), target)
	if wantReason(t, result, Auth, 0); strings.Contains(text(result.Transcript.Lines()), "hunter2") {
		t.Error(result.Message())
	}
}

func TestCredentialsInAURLStayOutOfTheTranscript(t *testing.T) {
	r := newRig(t)
	for _, host := range []string{strings.TrimPrefix(answering(t, ""), "http://"), saying(t, ""), "a b"} {
		for _, module := range []string{`{prober: http}`, `{prober: redfish}`} {
			result := r.probe(module, "http://me:hunter2@"+host+"/?token=hunter2")
			if lines := text(result.Transcript.Lines()); strings.Contains(lines, "hunter2") || lines == "" {
				t.Errorf("%s: %s", module, lines)
			}
		}
	}
}

func TestBrokenResponses(t *testing.T) {
	r := newRig(t)
	for response, want := range map[string]Reason{
		"": Closed, "SSH-2.0-x\r\n": Parse, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort": Closed,
	} {
		address := serve(t, func(conn net.Conn) {
			if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
				fmt.Fprint(conn, response)
			}
		})
		wantReason(t, r.probe(`{prober: http}`, address), want, 0)
	}
}

func readings(t *testing.T, r Result) map[string]float64 {
	t.Helper()
	all := series(t, r)
	maps.DeleteFunc(all, func(name string, _ float64) bool { return strings.HasPrefix(name, "probe_") })
	if len(all) != len(r.Readings()) {
		t.Errorf("%d samples of sensors, and %d readings", len(all), len(r.Readings()))
	}
	return all
}

func wantReadings(t *testing.T, r Result, want map[string]float64) {
	t.Helper()
	wantReason(t, r, None, 0)
	if got := readings(t, r); !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestJSONReadings(t *testing.T) {
	target := answering(t, "\uFEFF"+`{
		"queues": [{"name": "a", "depth": 3}, {"name": "b", "depth": " 4.5 "}, {"name": "a", "depth": 9}, {"name": "null", "depth": null},
			{"name": "missing"}, {"name": "nan", "depth": "NaN"}, {"name": "huge", "depth": 1e999}, {"name": "list", "depth": [1]}, 7, {"depth": 0}],
		"disks": {"sda": "Good", "sdb": "failed", "sdc": "Absent"}, "up": true, "inlet": 41300}`)
	wantReadings(t, newRig(t).probe(`{prober: json, json: {values: [
		{metric: queue_depth, each: queues, value: depth, labels: {queue: name}},
		{metric: disk_ok, each: disks, labels: {disk: '@key'}, map: {good: 1, failed: 0}},
		{metric: sensor_temperature_celsius, value: inlet, scale: 0.001, labels: {sensor: '!"inlet"'}},
		{metric: queue_depth, value: 'queues.#(name=="b").depth', scale: 2, labels: {queue: '!"twice"'}},
		{metric: service_up, value: up}, {metric: gone, value: a.b}, {metric: none, each: up, labels: {a: b}}]}}`, target),
		map[string]float64{
			"queue_depth{queue=a}": 3, "queue_depth{queue=b}": 4.5, "queue_depth": 0, "queue_depth{queue=twice}": 9,
			"disk_ok{disk=sda}": 1, "disk_ok{disk=sdb}": 0, "sensor_temperature_celsius{sensor=inlet}": 41.3, "service_up": 1,
		})
}

func TestBadJSONFailsWithoutReadings(t *testing.T) {
	r := newRig(t)
	for body, want := range map[string]Reason{
		"<html>": Parse, "[1, 2": Parse, strings.Repeat("[", 1<<20): Parse,
		"[" + strings.Repeat("1,", 10_000) + "1]": Limit, "[1]" + strings.Repeat(" ", config.MaxKeptBody): Limit,
	} {
		result := r.probe(`{prober: json, json: {values: [{metric: a, each: '@this', labels: {i: '@key'}}]}}`, answering(t, body))
		if wantReason(t, result, want, 0); len(result.Readings()) > 0 {
			t.Errorf("a failed poll has %d readings", len(result.Readings()))
		}
	}
}

func TestResetOfAnHTTP2StreamIsAClosedConnection(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	wantReason(t, newRig(t).probe(`{prober: http, http: {tls_config: {insecure_skip_verify: true}}}`, server.URL), Closed, 0)
}

// Admit relies on this: a proxy goes where the hostname parameter says, whatever the target.
func TestProxyIsAskedForTheHostnameAndResolvesItOnRequest(t *testing.T) {
	asked := make(chan string, 1)
	proxy := web(t, func(_ http.ResponseWriter, r *http.Request) { asked <- r.RequestURI })
	r := newRig(t)
	const module = `{prober: http, http: {proxy_url: %q, skip_resolve_phase_with_proxy: %t}}`
	q := Request{Module: moduleFor(t, fmt.Sprintf(module, proxy, true)), Target: "a.invalid", Hostname: "b.invalid", Timeout: patient}
	wantReason(t, r.do(q), None, 0)
	if got := <-asked; got != "http://b.invalid/" {
		t.Errorf("the proxy was asked for %s", got)
	}
	wantReason(t, r.probe(fmt.Sprintf(module, proxy, false), "a.invalid"), DNS, 0)
}

func TestDeflateBodyIsUnpackedAndThenLimited(t *testing.T) {
	target := web(t, func(w http.ResponseWriter, _ *http.Request) {
		z, _ := flate.NewWriter(w, flate.BestSpeed)
		fmt.Fprint(z, strings.Repeat("a", 2000))
		_ = z.Close()
	})
	r := newRig(t)
	wantSeries(t, r.probe(`{prober: http, http: {compression: deflate}}`, target), map[string]float64{"probe_http_uncompressed_body_length": 2000})
	wantReason(t, r.probe(`{prober: http, http: {compression: deflate, body_size_limit: 1KB}}`, target), Limit, 0)
}
