package probers_test

import (
	"cmp"
	"compress/gzip"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/internal/testserver"
)

// parityModules is the one file that both programs load.
const parityModules = `
modules:
  connect: {prober: tcp}
  ip6_only: {prober: tcp, tcp: {ip_protocol_fallback: false}}
  from_source: {prober: tcp, tcp: {source_ip_address: 127.0.0.1, preferred_ip_protocol: ip4}}
  redis: {prober: tcp, tcp: {preferred_ip_protocol: ip4, query_response: &ping [{send: "PING\r"}, {expect: '^\+PONG$'}]}}
  redis_socket: {prober: unix, unix: {query_response: *ping}}
  redis_bytes: {prober: tcp, tcp: {query_response: [{send: "PING\r"}, {expect_bytes: "+PONG"}]}}
  redis_other_bytes: {prober: tcp, tcp: {query_response: [{send: "PING\r"}, {expect_bytes: "-ERR"}]}}
  redis_quit: {prober: tcp, tcp: {query_response: [{send: "QUIT\r"}, {expect: '^\+PONG'}]}}
  memcached:
    prober: tcp
    tcp:
      query_response:
        - send: "version\r"
        - {expect: '^VERSION (\d+)\.(?P<minor>\d+)', labels: [{name: major, value: '${1}'}, {name: minor, value: 'v${minor}'}], send: "get k${1}\r"}
        - expect: '^END'
  pop3:
    prober: tcp
    tcp:
      tls_config: &trust {ca_file: CA}
      query_response: &stls
        - {expect: '^\+OK', send: "STLS\r"}
        - {expect: '^\+OK', starttls: true}
        - send: "USER alice\r"
        - {expect: '^\+OK', send: "PASS secret\r"}
        - {expect: '^\+OK', send: "QUIT\r"}
        - expect: '^\+OK'
  pop3_untrusted: {prober: tcp, tcp: {query_response: *stls}}
  imap:
    prober: tcp
    tcp:
      tls_config: *trust
      query_response:
        - {expect: '^\* OK.*STARTTLS', send: "a STARTTLS\r"}
        - {expect: '^a OK', starttls: true}
        - send: "b LOGOUT\r"
        - expect: '^b OK'
  tls: {prober: tcp, tcp: {tls: true, tls_config: *trust, preferred_ip_protocol: ip4}}
  tls_12: {prober: tcp, tcp: {tls: true, tls_config: {ca_file: CA, max_version: TLS12}, query_response: [{expect: '^\+OK'}]}}
  tls_insecure: {prober: tcp, tcp: {tls: true, tls_config: {insecure_skip_verify: true}}}
  hang: {prober: tcp, timeout: 1s, tcp: {query_response: [{expect: never}]}}

  http: {prober: http, http: {tls_config: *trust, preferred_ip_protocol: ip4}}
  http_untrusted: {prober: http}
  http_ip6_only: {prober: http, http: {ip_protocol_fallback: false}}
  http_hang: {prober: http, timeout: 1s}
  http_1: {prober: http, http: {tls_config: *trust, enable_http2: false}}
  http_2_only: {prober: http, http: {tls_config: *trust, valid_http_versions: [HTTP/2.0]}}
  http_head: {prober: http, http: {method: HEAD}}
  http_post: {prober: http, http: {method: POST, body: x, valid_status_codes: [405]}}
  http_stay: {prober: http, http: {follow_redirects: false, valid_status_codes: [302]}}
  http_stay_old: {prober: http, http: {no_follow_redirects: true}}
  http_no_tls: {prober: http, http: {tls_config: *trust, fail_if_ssl: true}}
  http_need_tls: {prober: http, http: {tls_config: *trust, fail_if_not_ssl: true}}
  http_body: {prober: http, http: {fail_if_body_not_matches_regexp: ['^ok'], fail_if_body_matches_regexp: [broken]}}
  http_small: {prober: http, http: {body_size_limit: 2B}}
  http_header: {prober: http, http: {fail_if_header_not_matches: [{header: server, regexp: nginx}]}}
  http_no_cookie: {prober: http, http: {fail_if_header_matches: [{header: Set-Cookie, regexp: ., allow_missing: true}]}}
  http_gzip: {prober: http, http: {compression: gzip, fail_if_body_not_matches_regexp: ['^ok']}}
  http_br: {prober: http, http: {compression: br}}
  http_auth: {prober: http, http: {basic_auth: {username: a, password: b}}}
  http_vhost: {prober: http, http: {tls_config: *trust, headers: {Host: localhost}}}
  http_proxy: {prober: http, http: {proxy_url: 'http://NGINX', skip_resolve_phase_with_proxy: true}}
  http_proxy_ip: {prober: http, http: {proxy_url: 'http://NGINX', preferred_ip_protocol: ip4}}
  http_tunnel: {prober: http, http: {proxy_url: 'http://a:b@TUNNEL', tls_config: *trust, preferred_ip_protocol: ip4}}
  http_tunnel_name: {prober: http, http: {proxy_url: 'http://a:b@TUNNEL', tls_config: *trust, skip_resolve_phase_with_proxy: true}}
  http_tunnel_shut: {prober: http, http: {proxy_url: 'http://TUNNEL', tls_config: *trust}}
  http_auth_ip4: {prober: http, http: {basic_auth: {username: a, password: b}, preferred_ip_protocol: ip4}}
`

type parityCase struct {
	module, target, hostname string
	reason                   probe.Reason
}

func parityCases(t *testing.T) (modules string, cases []parityCase) {
	redis, memcached, mail := testserver.Redis(t), testserver.Memcached(t), testserver.Dovecot(t)
	nginx := testserver.Nginx(t,
		`location /moved { return 302 /; }`, `location /loop { return 302 /loop; }`, `location /broken { return 200 "ok but broken"; }`,
		`location /other { return 200 "other"; }`, `location /cookie { add_header Set-Cookie a=b; return 204; }`,
		`location /private { if ($http_authorization != "Basic YTpi") { return 401; } return 200; }`,
		`location /named { return 302 http://localhost:$server_port/; }`, `location /inside { absolute_redirect off; return 307 /private; }`,
		`location /vhost { if ($host != localhost) { return 404; } return 200; }`)
	packed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/gzip":
			z := gzip.NewWriter(w)
			fmt.Fprint(z, strings.Repeat("ok", 500))
			_ = z.Close()
		case "/br":
			z := brotli.NewWriter(w)
			fmt.Fprint(z, strings.Repeat("ok", 500))
			_ = z.Close()
		default:
			http.Redirect(w, r, "https://"+nginx.TLSAddr, http.StatusMovedPermanently)
		}
	}))
	t.Cleanup(packed.Close)
	closed, web, secure := testserver.ClosedAddr(t), nginx.Addr, "https://"+nginx.TLSAddr
	quiet, _, _ := probetest.Silent(t)
	tunnel := tunnelTo(t, nginx.TLSAddr)
	byName := func(address string) string { return strings.Replace(address, "127.0.0.1", "localhost", 1) }

	return strings.NewReplacer(" CA", " "+mail.CAFile, "NGINX", web, "TUNNEL", tunnel).Replace(parityModules), []parityCase{
		{"connect", redis.Addr, "", probe.None}, {"connect", closed, "", probe.Refused}, {"connect", "no-port", "", probe.Parse},
		{"connect", "a..b:1", "", probe.DNS}, {"ip6_only", redis.Addr, "", probe.DNS}, {"from_source", redis.Addr, "", probe.None},
		{"redis", redis.Addr, "", probe.None}, {"redis", byName(redis.Addr), "", probe.None},
		{"redis_socket", redis.Socket, "", probe.None}, {"redis_socket", redis.Socket + ".gone", "", probe.Unreachable},
		{"redis_bytes", redis.Addr, "", probe.None}, {"redis_other_bytes", redis.Addr, "", probe.Mismatch}, {"redis_quit", redis.Addr, "", probe.Mismatch},
		{"memcached", memcached.Addr, "", probe.None}, {"hang", redis.Addr, "", probe.Timeout},
		{"pop3", mail.POP3, "", probe.None}, {"pop3_untrusted", mail.POP3, "", probe.TLS}, {"imap", mail.IMAP, "", probe.None},
		{"tls", mail.POP3S, "", probe.None}, {"tls", byName(mail.POP3S), "", probe.None}, {"tls", mail.POP3S, "localhost", probe.None},
		{"tls", mail.POP3S, "other.example", probe.TLS}, {"tls", mail.POP3, "", probe.TLS},
		{"tls_12", mail.POP3S, "", probe.None}, {"tls_insecure", mail.POP3S, "", probe.None},

		{"http", web, "", probe.None}, {"http", "HTTP://" + byName(web), "", probe.None}, {"http", secure, "", probe.None}, {"http", byName(secure), "", probe.None},
		{"http", web + "/none", "", probe.Status}, {"http", secure + "/none", "", probe.Status}, {"http", closed, "", probe.Refused},
		{"http", "a..b", "", probe.DNS}, {"http", "http://[", "", probe.Parse}, {"http", "https://" + web, "", probe.TLS},
		{"http", web + "/moved", "", probe.None}, {"http", web + "/loop", "", probe.Limit}, {"http", packed.URL, "", probe.None},
		{"http", web + "/private", "", probe.Auth}, {"http", "http://a:b@" + web + "/private", "", probe.None}, {"http_auth", web + "/private", "", probe.None},
		{"http", secure + "/vhost", "localhost", probe.None}, {"http", secure, "other.example", probe.TLS}, {"http_vhost", secure + "/vhost", "", probe.None},
		{"http_untrusted", secure, "", probe.TLS}, {"http_ip6_only", web, "", probe.DNS}, {"http_hang", quiet, "", probe.Timeout},
		{"http_1", secure, "", probe.None}, {"http_2_only", secure, "", probe.None}, {"http_2_only", web, "", probe.Status},
		{"http_head", web, "", probe.None}, {"http_post", web + "/index.html", "", probe.None},
		{"http_stay", web + "/moved", "", probe.None}, {"http_stay_old", web + "/moved", "", probe.Status},
		{"http_no_tls", web, "", probe.None}, {"http_no_tls", secure, "", probe.TLS}, {"http_need_tls", web, "", probe.TLS}, {"http_need_tls", secure, "", probe.None},
		{"http_body", web, "", probe.None}, {"http_body", web + "/broken", "", probe.Rejected}, {"http_body", web + "/other", "", probe.Mismatch},
		{"http_small", web, "", probe.Limit}, {"http_header", web, "", probe.None}, {"http_header", packed.URL + "/gzip", "", probe.Mismatch},
		{"http_no_cookie", web, "", probe.None}, {"http_no_cookie", web + "/cookie", "", probe.Rejected},
		{"http_gzip", packed.URL + "/gzip", "", probe.None}, {"http_gzip", packed.URL + "/br", "", probe.Parse}, {"http_br", packed.URL + "/br", "", probe.None},
		{"http", byName(web) + "/moved", "", probe.None}, {"http", byName(secure) + "/moved", "", probe.None}, {"http", web + "/named", "", probe.None},
		{"http", byName(web) + "/loop", "", probe.Limit}, {"http", byName(packed.URL), "", probe.None}, {"http", byName(web) + "/inside", "", probe.Auth},
		{"http_auth_ip4", byName(web) + "/inside", "", probe.None}, {"http_untrusted", packed.URL, "", probe.TLS},
		{"http_proxy", "http://localhost/vhost", "", probe.None}, {"http_proxy", "http://localhost/inside", "", probe.Auth},
		{"http_proxy_ip", "http://localhost/vhost", "", probe.None}, {"http_tunnel", byName(secure) + "/vhost", "", probe.None},
		{"http_tunnel", secure + "/moved", "", probe.None}, {"http_tunnel_name", byName(secure), "", probe.None},
		{"http_tunnel", "https://" + closed, "", probe.Status}, {"http_tunnel_shut", secure, "", probe.Auth},
	}
}

// TestSamplesAreThoseOfBlackboxExporter compares every series, with its labels and, but for timings, its value.
func TestSamplesAreThoseOfBlackboxExporter(t *testing.T) {
	t.Parallel()
	modules, cases := parityCases(t)
	modules, cases = onBothPaths(modules, cases)
	compareWithPeer(t, modules, cases)
}

func compareWithPeer(t *testing.T, modules string, cases []parityCase) {
	t.Helper()
	peer, c, r := startPeer(t, modules), loadFile(t, modules), newRig(t)
	var waiting sync.WaitGroup // The cases that time out wait side by side, however few cores there are.
	defer waiting.Wait()
	for i, tc := range cases {
		name, compare := fmt.Sprint(i, " ", tc.module), func(t *testing.T) {
			m := c.Modules[tc.module]
			ours, _ := r.Begin(probe.Request{Module: &m.Module, Target: tc.target, Hostname: tc.hostname, Timeout: cmp.Or(m.Timeout, 119500*time.Millisecond)})
			want := askPeer(t, peer, tc)
			result := <-ours
			probetest.WantReason(t, result, tc.reason, result.Step)
			compareSeries(t, probetest.Series(t, result), want, tc.reason)
		}
		if tc.reason == probe.Timeout {
			waiting.Go(func() { t.Run(name, compare) })
		} else {
			t.Run(name, compare)
		}
	}
}

func compareSeries(t *testing.T, got, want map[string]float64, reason probe.Reason) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(want)) {
		value, there := got[name]
		timing := strings.Contains(name, "_duration_seconds") || strings.HasSuffix(name, "_time_seconds")
		if !there || value != want[name] && !timing {
			t.Errorf("%s = %v (there: %t), and blackbox_exporter has %v", name, value, there, want[name])
		}
		// A phase that took place takes some time. A look-up of an IP address does not take place.
		passed := reason == probe.None && strings.Contains(name, "phase=") && !strings.Contains(name, "phase=resolve")
		if (passed || strings.Contains(name, "phase=tls") && reason != probe.Timeout) && (value == 0) != (want[name] == 0) {
			t.Errorf("%s = %v, and blackbox_exporter has %v", name, value, want[name])
		}
	}
	for name := range got {
		_, shared := want[name]
		certificate := name == "probe_ssl_earliest_cert_expiry" || strings.HasPrefix(name, "probe_ssl_last_chain_info") // given wherever there is TLS
		if !shared && !strings.HasPrefix(name, "probe_failure_info") && !certificate {
			t.Errorf("blackbox_exporter has no %s", name)
		}
	}
}

func askPeer(t *testing.T, peer string, tc parityCase) map[string]float64 {
	t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	query := url.Values{"module": {tc.module}, "target": {tc.target}, "hostname": {tc.hostname}}
	response, err := client.Get("http://" + peer + "/probe?" + query.Encode())
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil || families["probe_success"] == nil {
		t.Fatalf("blackbox_exporter answered %s: %v", response.Status, err)
	}
	values := map[string]float64{}
	for name, family := range families {
		for _, m := range family.GetMetric() {
			var labels []string
			for _, l := range m.GetLabel() {
				labels = append(labels, l.GetName()+"="+l.GetValue())
			}
			values[probetest.SeriesName(name, labels)] = m.GetGauge().GetValue()
		}
	}
	return values
}
