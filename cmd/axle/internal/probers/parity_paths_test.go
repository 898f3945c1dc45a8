package probers_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/internal/testserver"
)

var httpModule = regexp.MustCompile(`(?m)^  (http\w*): \{prober: http(, timeout: \w+)?(?:, http: \{(.*)\})?\}$`)

// onBothPaths adds a twin for each HTTP case without a proxy. As written, plain HTTP runs on the loop and HTTPS
// through net/http. So one twin has a proxy that no host uses, and the other does without HTTP/2.
func onBothPaths(modules string, cases []parityCase) (string, []parityCase) {
	twins := map[string][]string{}
	for _, m := range httpModule.FindAllStringSubmatch(modules, -1) {
		name, timeout, settings := m[1], m[2], m[3]
		for suffix, path := range map[string]string{"_off_loop": "proxy_url: 'http://127.0.0.1:1', no_proxy: '*'", "_on_loop": "enable_http2: false"} {
			if !strings.Contains(settings, "proxy_url") && !strings.Contains(settings, "HTTP/2") && !strings.Contains(settings, "enable_http2") {
				modules += fmt.Sprintf("  %s%s: {prober: http%s, http: {%s, %s}}\n", name, suffix, timeout, path, settings)
				twins[name] = append(twins[name], name+suffix)
			}
		}
	}
	for _, c := range cases {
		for _, twin := range twins[c.module] {
			cases = append(cases, parityCase{twin, c.target, c.hostname, c.reason})
		}
	}
	return modules, cases
}

// tunnelTo returns a proxy for the user a with the password b, which connects to one address and no other.
func tunnelTo(t *testing.T, address string) string {
	return strings.TrimPrefix(probetest.Web(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic YTpi" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		if r.URL.Port() != testserver.Port(address) {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		server, err := net.Dial("tcp", address)
		if err != nil {
			t.Error(err)
			return
		}
		client, _, _ := w.(http.Hijacker).Hijack()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		var relays sync.WaitGroup
		for from, to := range map[net.Conn]net.Conn{client: server, server: client} {
			relays.Go(func() {
				defer to.Close()
				_, _ = io.Copy(to, from)
			})
		}
		relays.Wait()
	}), "http://")
}

// blackbox_exporter decodes a target twice, and takes a redirect to the target's own name for a foreign one.
func TestDifferencesFromBlackboxExporterAreStillThere(t *testing.T) {
	const module = "{prober: http, http: {preferred_ip_protocol: ip4, basic_auth: {username: a, password: b}}}"
	peer := startPeer(t, "modules: {m: "+module+"}")
	site := strings.Replace(probetest.Web(t, func(w http.ResponseWriter, r *http.Request) {
		switch _, _, signedIn := r.BasicAuth(); {
		case r.RequestURI == "/old":
			http.Redirect(w, r, "http://"+r.Host+"/new", http.StatusFound)
		case !signedIn:
			w.WriteHeader(http.StatusUnauthorized)
		case r.RequestURI != "/new" && r.RequestURI != "/a%2Fb?q=c%26e":
			w.WriteHeader(http.StatusNotFound)
		}
	}), "127.0.0.1", "localhost", 1)
	r := newRig(t)
	for path, theirs := range map[string]float64{"/new": 200, "/a%2Fb?q=c%26e": 404, "/old": 401} {
		probetest.WantReason(t, r.Probe(module, site+path), probe.None, 0)
		if got := askPeer(t, peer, parityCase{module: "m", target: site + path})["probe_http_status_code"]; got != theirs {
			t.Errorf("%s: blackbox_exporter gets status %v", path, got)
		}
	}
}
