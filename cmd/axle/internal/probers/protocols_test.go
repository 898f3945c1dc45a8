package probers_test

import (
	"compress/gzip"
	"compress/zlib"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/internal/testserver"
)

func loadModule(t *testing.T, module string) (*config.Module, string) {
	t.Helper()
	c, err := config.Parse("axle.yml", []byte("modules: {m: "+module+"}"), probers.Table)
	if err != nil {
		t.Fatal(err)
	}
	return c.Modules["m"], c.Warnings.Error()
}

func TestMistakeInALenientBlockDisablesItsModule(t *testing.T) {
	for module, want := range map[string]string{
		`{prober: icmp, icmp: {ttl: 256}}`:                                   "from 0 to 255",
		`{prober: icmp, icmp: {count: 0}}`:                                   "from 1 to 1000",
		`{prober: icmp, icmp: {payload_size: -1}}`:                           "from 0 to 65507",
		`{prober: icmp, icmp: {count: 2, interval: 0s}}`:                     "at least 1ms",
		`{prober: icmp, icmp: {source_ip_address: eth0}}`:                    "source_ip_address",
		`{prober: http, http: {fail_if_body_json_matches_cel: 'body.a =='}}`: "Syntax error",
		`{prober: http, http: {fail_if_body_json_not_matches_cel: '1 + 1'}}`: "not true or false",
		`{prober: dns}`:                                                                             "needs query_name",
		`{prober: dns, dns: {query_name: a..b}}`:                                                    "not a domain name",
		`{prober: dns, dns: {query_name: a, query_class: XX}}`:                                      "unknown query_class",
		`{prober: dns, dns: {query_name: a, valid_rcodes: [NXDOMAN]}}`:                              "NXDOMAIN",
		`{prober: dns, dns: {query_name: a, transport_protocol: quic}}`:                             "udp or tcp",
		`{prober: dns, dns: {query_name: a, dns_over_tls: true}}`:                                   "needs transport_protocol: tcp",
		`{prober: dns, dns: {query_name: a, validate_answer_rrs: {fail_if_matches_regexp: ['(']}}}`: "not a valid pattern",
		`{prober: dns, dns: [a]}`:                                                                   "must be",
		`{prober: grpc, grpc: {servce: a}}`:                                                         `"service"`,
		`{prober: grpc, grpc: {check_revoked: true}}`:                                               "needs tls: true",
		`{prober: grpc, grpc: {metadata: {a b: [c]}}}`:                                              "a key of metadata",
		`{prober: grpc, grpc: {metadata: {a: ["b\n"]}}}`:                                            "gRPC forbids",
		`{prober: websocket, websocket: {headers: {a: "b\n"}}}`:                                     "HTTP forbids",
		`{prober: websocket, websocket: {headers: {a: {value: b}}}}`:                                `"values"`,
	} {
		if m, warnings := loadModule(t, module); m.Disabled == "" || !strings.Contains(warnings, want) {
			t.Errorf("%s: disabled %q, and want %q in:\n%s", module, m.Disabled, want, warnings)
		}
	}
}

func TestAllowTargetsJudgesWhatIsDialled(t *testing.T) {
	for _, tc := range []struct{ module, allowed, refused string }{
		{"prober: icmp", "10.0.0.1 ::ffff:10.0.0.1 ::1 [::1]", "a.test 10.0.0.1:53 11.0.0.1 10.0.0.1.b.test"},
		{"prober: dns, dns: {query_name: a}", "a.test:53 A.TEST 10.0.0.1 10.0.0.1:99 ::1 [::1]:5", "a.test:54 b.test a.test@b.test 11.0.0.1"},
		{"prober: dns, dns: {query_name: a, transport_protocol: tcp, dns_over_tls: true}", "a.test:53", "a.test"},
		{"prober: grpc", "a.test:53 http://a.test:53/x 10.0.0.1", "a.test a.test:53@b.test dns:///a.test:53 unix:/a.test"},
		{"prober: grpc, grpc: {tls: true}", "a.test http://a.test", "a.test:80"},
		{"prober: websocket", "wss://a.test/x WSS://a.test ws://a.test:53 10.0.0.1", "ws://a.test ws://a.test:53@b.test ftp://10.0.0.1"},
	} {
		m, _ := loadModule(t, "{allow_targets: ['a.test:53', 'a.test:443', 10.0.0.0/8, '::1'], "+tc.module+"}")
		for want, targets := range map[bool]string{true: tc.allowed, false: tc.refused} {
			for target := range strings.FieldsSeq(targets) {
				if err := m.Admit(target, "", nil); (err == nil) != want {
					t.Errorf("%s: %s: got %v, want it allowed: %t", tc.module, target, err, want)
				}
			}
		}
	}
}

func TestRepeatedCredentialsAreHidden(t *testing.T) {
	r := probetest.New(t, probers.Table)
	key, indiscreet := probetest.TempFile(t, "key", "hunter2-hunter2\n"), serveWebSockets(t, nil)+"/indiscreet?token=hunter2"
	socket := func(settings string) string {
		return "{prober: websocket, websocket: {query_response: [{expect: never}], " + settings + "}}"
	}
	for module, target := range map[string]string{
		"{prober: grpc, grpc: {service: private, metadata: {Authorization: [Bearer hunter2]}}}": serveGRPC(t, nil),
		socket("headers: {X-Key: hunter2}"):                                                     indiscreet,
		socket("headers: {X-Key: {files: ['" + key + "']}}"):                                    indiscreet,
		socket("http_config: {authorization: {credentials_file: '" + key + "'}}"):               indiscreet,
	} {
		result := r.Probe(module, target)
		if text := probetest.Text(result.Transcript.Lines()) + result.Why(); strings.Contains(text, "hunter2") || !strings.Contains(text, "<secret>") {
			t.Errorf("%s:\n%s", module, text)
		}
	}
}

func TestOddPeersGiveTheirReasons(t *testing.T) {
	r := probetest.New(t, probers.Table)
	const listens = "{prober: websocket, websocket: {query_response: [{expect: Hello}, {expect: more}]}}"
	ws := serveWebSockets(t, nil)
	babbler := probetest.Serve(t, func(conn net.Conn) {
		_, _ = conn.Write([]byte("SSH-2.0-babbler\r\n\r\n"))
		<-t.Context().Done()
	})
	for _, tc := range []struct {
		module, target string
		reason         probe.Reason
		step           uint16
	}{
		{listens, ws + "/huge", probe.Limit, 1},
		{listens, "ws://" + babbler, probe.Parse, 0},
		{"{prober: websocket}", strings.TrimPrefix(ws, "ws://"), probe.None, 0},
		{"{prober: websocket, websocket: {headers: {X-Key: {files: [/none]}}}}", ws, probe.Local, 0},
		{"{prober: websocket, websocket: {headers: {X-Key: {files: ['" + probetest.TempFile(t, "key", "two\nlines") + "']}}}}", ws, probe.Local, 0},
		{"{prober: websocket, websocket: {http_config: {bearer_token_file: /none}}}", ws, probe.Local, 0},
		{"{prober: grpc}", serveGRPC(t, nil), probe.None, 0},
		{"{prober: grpc}", babbler, probe.Parse, 0},
		{"{prober: grpc, grpc: {service: wordy}}", serveGRPC(t, nil), probe.Status, 0},
		{"{prober: grpc, grpc: {tls: true, tls_config: {ca_file: /none}}}", babbler, probe.Local, 0},
		{"{prober: dns, dns: {query_name: a, transport_protocol: tcp, dns_over_tls: true}}", babbler, probe.TLS, 0},
		{"{prober: dns, dns: {query_name: a, transport_protocol: tcp, dns_over_tls: true, tls_config: {ca_file: /none}}}", babbler, probe.Local, 0},
	} {
		t.Run(tc.module, func(t *testing.T) { probetest.WantReason(t, r.Probe(tc.module, tc.target), tc.reason, tc.step) })
	}
}

func TestSilentWebSocketEndsAtTheDeadline(t *testing.T) {
	r := probetest.New(t, probers.Table)
	q := probe.Request{Module: r.Module("{prober: websocket, websocket: {query_response: [{expect: Hello}, {expect: more}]}}"), Target: serveWebSockets(t, nil)}
	var result probe.Result
	for q.Timeout = probetest.Hasty; result.Step < 2 && q.Timeout < probetest.Patient; q.Timeout *= 2 { // A busy machine may not get so far.
		result = r.Do(q)
	}
	probetest.WantReason(t, result, probe.Timeout, 2)
}

func TestHTTP3AndCELTakeTheModulesOtherSettings(t *testing.T) {
	r, cert := probetest.New(t, probers.Table), testserver.NewCert(t, testserver.CertOptions{})
	module := `{prober: http, http: {enable_http3: true, tls_config: {ca_file: '` + cert.CAFile + `'}, basic_auth: {username: a, password: b},
		fail_if_body_not_matches_regexp: [open], fail_if_body_json_not_matches_cel: has(body.queue)}}`
	result := r.Probe(module, serveHTTP3(t, cert.ServerTLS(), http.HandlerFunc(shop))+"/private")
	probetest.WantReason(t, result, probe.None, 0)
	probetest.WantSeries(t, result, map[string]float64{"probe_http_version": 3, "probe_failed_due_to_cel": 0})
}

func TestEndlessCELEndsAtTheDeadline(t *testing.T) {
	r := probetest.New(t, probers.Table)
	m := r.Module("{prober: http, http: {fail_if_body_json_matches_cel: 'body.exists(a, body.exists(b, body.exists(c, a + b + c < 0.0)))'}}")
	target := probetest.Answering(t, "["+strings.Repeat("1,", 10_000)+"1]")
	probetest.WantReason(t, r.Do(probe.Request{Module: m, Target: target, Timeout: 3 * probetest.Hasty}), probe.Timeout, 0)
}

func TestUnfinishedWebSocketMessageSatisfiesNothing(t *testing.T) {
	r := newRig(t)
	for frames, want := range map[string]probe.Reason{
		"\x81\x02ok":         probe.None,
		"\x01\x01o\x80\x01k": probe.None,
		"\x01\x02ok":         probe.Closed, // The last fragment is missing.
		"\x01\x02ok\x80\x05": probe.Closed, // Its payload is.
		"\x81\x05ok":         probe.Closed,
	} {
		target := probetest.Web(t, func(w http.ResponseWriter, r *http.Request) {
			conn, _, _ := w.(http.Hijacker).Hijack()
			defer conn.Close()
			accept := sha1.Sum([]byte(r.Header.Get("Sec-WebSocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
			fmt.Fprintf(conn, "HTTP/1.1 101 Go on\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n\r\n%s",
				base64.StdEncoding.EncodeToString(accept[:]), frames)
		})
		if result := r.Probe("{prober: websocket, websocket: {query_response: [{expect: ok}]}}", target); result.Reason != want {
			t.Errorf("%q: got %q, want %q: %s", frames, result.Reason, want, result.Message())
		}
	}
}

func TestWronglyPackedBodyIsToldFromOneThatWasCut(t *testing.T) {
	r := newRig(t)
	text := strings.Repeat("some text, ", 100)
	for compression, pack := range map[string]func(io.Writer) io.WriteCloser{
		"gzip":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
		"br":      func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) },
	} {
		var packed strings.Builder
		packer := pack(&packed)
		fmt.Fprint(packer, text)
		packer.Close()
		whole := packed.String()
		half := whole[:len(whole)/2]
		for _, tc := range []struct {
			body   string
			length int
			want   probe.Reason
		}{{whole, len(whole), probe.None}, {"ok", 2, probe.Parse}, {"", 0, probe.Parse}, {half, len(half), probe.Parse}, {half, len(whole), probe.Closed}} {
			target := probetest.Web(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Length", fmt.Sprint(tc.length))
				fmt.Fprint(w, tc.body)
			})
			if result := r.Probe("{prober: http, http: {compression: "+compression+"}}", target); result.Reason != tc.want {
				t.Errorf("%s, %q of %d bytes: got %q, want %q: %s", compression, tc.body, tc.length, result.Reason, tc.want, result.Message())
			}
		}
	}
}
