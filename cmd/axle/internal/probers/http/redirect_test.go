package http_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/internal/testserver"
)

// onBothPaths calls test with a function that writes a module: once so that its trips are made on the loop where they
// can be, and once with a proxy that no host uses, which leaves all of them to net/http.
func onBothPaths(t *testing.T, test func(t *testing.T, module func(settings string, args ...any) string)) {
	for name, path := range map[string]string{"loop": "enable_http2: false", "net/http": "proxy_url: 'http://127.0.0.1:1', no_proxy: '*'"} {
		t.Run(name, func(t *testing.T) {
			test(t, func(settings string, args ...any) string {
				return "{prober: http, http: {preferred_ip_protocol: ip4, " + path + ", " + fmt.Sprintf(settings, args...) + "}}"
			})
		})
	}
}

// relay redirects to the "to" of the query, with its "status", and otherwise tells of the request.
func relay(seen chan<- string, describe func(*http.Request) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query, status := r.URL.Query(), http.StatusFound
		_, _ = fmt.Sscan(query.Get("status"), &status)
		if query.Has("to") {
			w.Header().Set("Location", query.Get("to"))
			w.WriteHeader(status)
			return
		}
		seen <- describe(r)
	}
}

func byName(url string) string { return strings.Replace(url, "127.0.0.1", "localhost", 1) }

func wantSeen(t *testing.T, result probe.Result, seen <-chan string, want string) {
	t.Helper()
	probetest.WantReason(t, result, probe.None, 0)
	if got := <-seen; got != want {
		t.Errorf("got  %s\nwant %s\n%s", got, want, probetest.Text(result.Transcript.Lines()))
	}
}

func TestCredentialsFollowARedirectOnlyOnTheSameHost(t *testing.T) {
	seen := make(chan string, 1)
	handler := relay(seen, func(r *http.Request) string {
		return strings.Join([]string{r.Header.Get("Authorization"), r.Header.Get("X-Key"), r.Header.Get("X-Other"), r.Header.Get("Cookie"), r.Header.Get("Accept"), r.Referer()}, "|")
	})
	byIP, otherPort := probetest.Web(t, handler), probetest.Web(t, handler)
	named := byName(byIP)
	tokens := probetest.Web(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token": "t"}`)
	})
	onBothPaths(t, func(t *testing.T, module func(string, ...any) string) {
		r := newRig(t)
		for credentials, authorization := range map[string]string{
			"basic_auth: {username: a, password: b}": "Basic YTpi", "authorization: {credentials: k}": "Bearer k",
			"oauth2: {client_id: a, client_secret: b, token_url: '" + tokens + "'}": "Bearer t",
		} {
			m := module("%s, headers: {X-Key: k, Cookie: c=d, Accept: a/b}, http_headers: {X-Other: {secrets: [o]}}", credentials)
			for _, to := range []string{"/new", named + "/new", strings.ToUpper(named), byName(otherPort), byIP} {
				from := named + "/old?to=" + to
				wantSeen(t, r.Probe(m, from), seen, authorization+"|k|o|c=d|a/b|"+from)
			}
			wantSeen(t, r.Probe(m, byIP+"/old?token=t&to="+named), seen, "||||a/b|"+byIP+"/")
		}
		wantSeen(t, r.Probe(module(""), strings.Replace(named, "//", "//a:b@", 1)+"?to="+named), seen, "Basic YTpi|||||"+named+"?to="+named)
		wantSeen(t, r.Probe(module(""), strings.Replace(byIP, "//", "//a:b@", 1)+"?to="+named), seen, "|||||"+byIP+"/")
		asked := probe.Request{Module: r.Module(module("bearer_token: k")), Target: byIP + "?to=" + named, Hostname: "localhost", Timeout: probetest.Patient}
		wantSeen(t, r.Do(asked), seen, "|||||http://localhost/")
	})
}

func TestNameAndCertificateFollowARedirectOnlyOnTheSameHost(t *testing.T) {
	seen, cert := make(chan string, 1), testserver.NewCert(t, testserver.CertOptions{Hosts: []string{"shop.test", "localhost"}})
	handler := relay(seen, func(r *http.Request) string {
		return fmt.Sprint(r.Host, " ", r.TLS.ServerName, " ", len(r.TLS.PeerCertificates))
	})
	plain, secure := probetest.Web(t, handler), httptest.NewUnstartedServer(handler)
	secure.TLS = cert.ServerTLS()
	secure.TLS.ClientAuth = tls.RequestClientCert
	secure.StartTLS()
	defer secure.Close()
	port := testserver.Port(secure.Listener.Addr().String())
	onBothPaths(t, func(t *testing.T, module func(string, ...any) string) {
		r, m := newRig(t), module("headers: {Host: shop.test}, tls_config: {ca_file: %q, cert_file: %q, key_file: %q}", cert.CAFile, cert.CertFile, cert.KeyFile)
		wantSeen(t, r.Probe(m, secure.URL+"?to="+secure.URL), seen, "shop.test shop.test 1")
		wantSeen(t, r.Probe(m, plain+"?to="+secure.URL), seen, "shop.test:"+port+" shop.test 1")
		wantSeen(t, r.Probe(m, plain+"?to="+byName(secure.URL)), seen, "localhost:"+port+" localhost 0")
	})
}

func TestRedirectsChangeTheMethodAsInNetHTTP(t *testing.T) {
	seen := make(chan string, 1)
	target := probetest.Web(t, relay(seen, func(r *http.Request) string {
		body, _ := io.ReadAll(r.Body)
		return fmt.Sprint(r.Method, " ", r.Header.Get("Content-Type"), " ", string(body))
	}))
	onBothPaths(t, func(t *testing.T, module func(string, ...any) string) {
		r := newRig(t)
		for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodHead, http.MethodGet} {
			for _, status := range []int{301, 302, 303, 307, 308} {
				url := fmt.Sprint(target, "?to=/new&status=", status)
				request, _ := http.NewRequest(method, url, strings.NewReader("text"))
				request.Header.Set("Content-Type", "a/b")
				request.Close = true
				response, err := http.DefaultClient.Do(request)
				if err != nil {
					t.Fatal(err)
				}
				response.Body.Close()
				want := <-seen
				wantSeen(t, r.Probe(module("method: %s, body: text, headers: {Content-Type: a/b}", method), url), seen, want)
			}
		}
		http.DefaultClient.CloseIdleConnections()
	})
}

func TestURLsAreSentAsWritten(t *testing.T) {
	seen := make(chan string, 1)
	target := probetest.Web(t, relay(seen, func(r *http.Request) string { return r.RequestURI }))
	onBothPaths(t, func(t *testing.T, module func(string, ...any) string) {
		r := newRig(t)
		wantSeen(t, r.Probe(module(""), target+"/a%2Fb?q=c%20d%26e"), seen, "/a%2Fb?q=c%20d%26e")
		wantSeen(t, r.Probe(module(""), target+"/é %2F?a b#c"), seen, "/%C3%A9%20%2F?a%20b")
		wantSeen(t, r.Probe(module(""), target+"/a/b?to=c%252F%20d?e%20f"), seen, "/a/c%2F%20d?e%20f")
		for _, location := range []string{"ftp://localhost/", "http://[", "http:///"} {
			probetest.WantReason(t, r.Probe(module(""), target+"?to="+location), probe.Parse, 0)
		}
	})
}

func TestCookieThatAServerSetsReplacesTheModules(t *testing.T) {
	seen := make(chan string, 1)
	next := relay(seen, func(r *http.Request) string { return r.Header.Get("Cookie") })
	target := probetest.Web(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "a=new")
		next(w, r)
	})
	wantSeen(t, newRig(t).Probe(`{prober: http, http: {headers: {Cookie: "a=old; b=kept"}}}`, byName(target)+"?to="+byName(target)), seen, "b=kept; a=new")
}
