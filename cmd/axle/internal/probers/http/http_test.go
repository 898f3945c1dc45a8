package http_test

import (
	"bufio"
	"compress/flate"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

func newRig(t testing.TB) *probetest.Rig { return probetest.New(t, probers.Table) }

func moduleFor(t testing.TB, module string) *probe.Module {
	return probetest.Module(t, probers.Table, module)
}

func TestRequestCarriesTheModulesSettingsOnANewConnectionEachTime(t *testing.T) {
	requests, peers := make(chan string, 2), make(chan string, 2)
	target := probetest.Web(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- strings.Join([]string{r.Method, r.Host, r.RequestURI, r.UserAgent(), r.Header.Get("X-A"), r.Header.Get("Authorization"), string(body)}, "|")
		peers <- r.RemoteAddr
	})
	module := fmt.Sprintf(`{prober: http, http: {method: PUT, headers: {x-a: b, host: c}, body_file: %q, bearer_token_file: %q}}`,
		probetest.TempFile(t, "body", "words"), probetest.TempFile(t, "token", "key\n"))
	r := newRig(t)
	for range 2 {
		probetest.WantReason(t, r.Probe(module, target+"/p?q=1"), probe.None, 0)
		if got := <-requests; got != "PUT|c|/p?q=1|axle|b|Bearer key|words" {
			t.Error(got)
		}
	}
	if first, second := <-peers, <-peers; first == second {
		t.Error("a connection was used twice")
	}
}

func TestCookiesLastOverRedirects(t *testing.T) {
	target := probetest.Web(t, func(w http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie("a"); err != nil {
			http.SetCookie(w, &http.Cookie{Name: "a", Value: "b"})
			http.Redirect(w, r, "/", http.StatusFound)
		}
	})
	probetest.WantSeries(t, newRig(t).Probe(`{prober: http}`, target), map[string]float64{"probe_success": 1, "probe_http_redirects": 1})
}

func TestOAuth2TokenIsFetchedAndItsRefusalQuotesNothing(t *testing.T) {
	target := probetest.Web(t, func(w http.ResponseWriter, r *http.Request) {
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
	probetest.WantReason(t, r.Probe(fmt.Sprintf(module, "right", target), target), probe.None, 0)
	result := r.Probe(fmt.Sprintf(module, "hunter2", target), target)
	probetest.WantReason(t, result, probe.Auth, 0)
	if strings.Contains(probetest.Text(result.Transcript.Lines()), "hunter2") {
		t.Error(result.Message())
	}
}

func TestCredentialsInAURLStayOutOfTheTranscript(t *testing.T) {
	r := newRig(t)
	for _, host := range []string{strings.TrimPrefix(probetest.Answering(t, ""), "http://"), probetest.Saying(t, ""), "a b"} {
		for _, module := range []string{`{prober: http}`, `{prober: redfish}`} {
			result := r.Probe(module, "http://me:hunter2@"+host+"/?token=hunter2")
			if lines := probetest.Text(result.Transcript.Lines()); strings.Contains(lines, "hunter2") || lines == "" {
				t.Errorf("%s: %s", module, lines)
			}
		}
	}
}

func TestBrokenResponses(t *testing.T) {
	r := newRig(t)
	for response, want := range map[string]probe.Reason{
		"": probe.Closed, "SSH-2.0-x\r\n": probe.Parse, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort": probe.Closed,
	} {
		address := probetest.Serve(t, func(conn net.Conn) {
			if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
				fmt.Fprint(conn, response)
			}
		})
		probetest.WantReason(t, r.Probe(`{prober: http}`, address), want, 0)
	}
}

func TestResetOfAnHTTP2StreamIsAClosedConnection(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	probetest.WantReason(t, newRig(t).Probe(`{prober: http, http: {tls_config: {insecure_skip_verify: true}}}`, server.URL), probe.Closed, 0)
}

// Admit relies on this: a proxy goes where the hostname parameter says, whatever the target.
func TestProxyIsAskedForTheHostnameAndResolvesItOnRequest(t *testing.T) {
	asked := make(chan string, 1)
	proxy := probetest.Web(t, func(_ http.ResponseWriter, r *http.Request) { asked <- r.RequestURI })
	r := newRig(t)
	const module = `{prober: http, http: {proxy_url: %q, skip_resolve_phase_with_proxy: %t}}`
	q := probe.Request{Module: moduleFor(t, fmt.Sprintf(module, proxy, true)), Target: "a.invalid", Hostname: "b.invalid", Timeout: probetest.Patient}
	probetest.WantReason(t, r.Do(q), probe.None, 0)
	if got := <-asked; got != "http://b.invalid/" {
		t.Errorf("the proxy was asked for %s", got)
	}
	probetest.WantReason(t, r.Probe(fmt.Sprintf(module, proxy, false), "a.invalid"), probe.DNS, 0)
}

func TestDeflateBodyIsUnpackedAndThenLimited(t *testing.T) {
	target := probetest.Web(t, func(w http.ResponseWriter, _ *http.Request) {
		z, _ := flate.NewWriter(w, flate.BestSpeed)
		fmt.Fprint(z, strings.Repeat("a", 2000))
		_ = z.Close()
	})
	r := newRig(t)
	probetest.WantSeries(t, r.Probe(`{prober: http, http: {compression: deflate}}`, target), map[string]float64{"probe_http_uncompressed_body_length": 2000})
	probetest.WantReason(t, r.Probe(`{prober: http, http: {compression: deflate, body_size_limit: 1KB}}`, target), probe.Limit, 0)
}
