package probers_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/quic-go/quic-go/http3"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/internal/testserver"
)

// shop is served over each version of HTTP.
func shop(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	switch name, password, _ := r.BasicAuth(); {
	case r.URL.Path == "/moved":
		http.Redirect(w, r, "/", http.StatusFound)
	case r.URL.Path == "/none", r.URL.Path == "/order" && string(body) != "tea":
		http.NotFound(w, r)
	case r.URL.Path == "/private" && name+password != "ab":
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == "/text":
		fmt.Fprint(w, "open")
	default:
		fmt.Fprint(w, `{"state": "open", "queue": [3, 4]}`)
	}
}

const celModules = `
modules:
  required: {prober: http, http: {fail_if_body_json_not_matches_cel: "body.state.startsWith('o') && body.queue.all(n, n < 5)"}}
  unmet: {prober: http, http: {fail_if_body_json_not_matches_cel: "body.state == 'shut'"}}
  forbidden: {prober: http, http: {fail_if_body_json_matches_cel: "body.state == 'shut'"}}
  met: {prober: http, http: {fail_if_body_json_matches_cel: 'size(body.queue) == 2'}}
  both: {prober: http, http: {fail_if_body_json_matches_cel: 'has(body.error)', fail_if_body_json_not_matches_cel: 'body.queue[0] == 3'}}
  no_key: {prober: http, http: {fail_if_body_json_matches_cel: 'body.error == 1'}}
  no_truth: {prober: http, http: {fail_if_body_json_matches_cel: body.state}}
  after_pattern: {prober: http, http: {fail_if_body_matches_regexp: [open], fail_if_body_json_matches_cel: 'true'}}
`

func TestCELSamplesAreThoseOfBlackboxExporter(t *testing.T) {
	t.Parallel()
	web := probetest.Web(t, shop)
	compareWithPeer(t, celModules, []parityCase{
		{"required", web, "", probe.None}, {"required", web + "/text", "", probe.Parse}, {"required", web + "/none", "", probe.Status},
		{"required", testserver.ClosedAddr(t), "", probe.Refused}, {"required", "a..b", "", probe.DNS},
		{"unmet", web, "", probe.Mismatch}, {"forbidden", web, "", probe.None}, {"met", web, "", probe.Rejected}, {"both", web, "", probe.None},
		{"no_key", web, "", probe.Mismatch}, {"no_truth", web, "", probe.Mismatch}, {"after_pattern", web, "", probe.Rejected},
	})
}

const http3Modules = `
modules:
  get: {prober: http, http: &h3 {enable_http3: true, enable_http2: false, preferred_ip_protocol: ip4, tls_config: {ca_file: CA}, valid_http_versions: [HTTP/3.0]}}
  post: {prober: http, http: {<<: *h3, method: POST, body: tea}}
  pattern: {prober: http, http: {<<: *h3, fail_if_body_matches_regexp: [queue]}}
  cel: {prober: http, http: {<<: *h3, fail_if_body_json_matches_cel: has(body.error)}}
  untrusted: {prober: http, http: {<<: *h3, tls_config: {}}}
  hasty: {prober: http, timeout: 1s, http: *h3}
`

func TestHTTP3SamplesAreThoseOfBlackboxExporter(t *testing.T) {
	t.Parallel()
	cert := testserver.NewCert(t, testserver.CertOptions{})
	address := serveHTTP3(t, cert.ServerTLS(), http.HandlerFunc(shop))
	web := "https://" + address
	compareWithPeer(t, strings.ReplaceAll(http3Modules, " CA", " "+cert.CAFile), []parityCase{
		{"get", web, "", probe.None}, {"get", "http://" + address, "", probe.None}, {"get", byLocalhost(web), "", probe.None},
		{"get", web, "localhost", probe.None}, {"get", web, "other.example", probe.TLS}, {"untrusted", web, "", probe.TLS},
		{"get", web + "/moved", "", probe.None}, {"get", web + "/none", "", probe.Status}, {"get", web + "/private", "", probe.Auth},
		{"get", web + "/order", "", probe.Status}, {"post", web + "/order", "", probe.None},
		{"pattern", web + "/text", "", probe.None}, {"pattern", web, "", probe.Rejected}, {"cel", web, "", probe.None},
		{"hasty", "https://" + silentUDP(t), "", probe.Timeout}, {"hasty", "https://" + closedUDP(t), "", probe.Refused},
	})
}

// serveHTTP3 returns the host and port of a server that speaks nothing else.
func serveHTTP3(t *testing.T, secure *tls.Config, h http.Handler) string {
	t.Helper()
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := &http3.Server{Handler: h, TLSConfig: http3.ConfigureTLSConfig(secure)}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(socket) })
	t.Cleanup(func() {
		_ = server.Close()
		socket.Close()
		serving.Wait()
	})
	return socket.LocalAddr().String()
}
