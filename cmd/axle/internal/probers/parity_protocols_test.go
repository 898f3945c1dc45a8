package probers_test

import (
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/internal/testserver"
)

func byLocalhost(address string) string { return strings.Replace(address, "127.0.0.1", "localhost", 1) }

const dnsModules = `
modules:
  any: {prober: dns, dns: {query_name: web.test}}
  a: {prober: dns, dns: {query_name: web.test, query_type: A, preferred_ip_protocol: ip4}}
  soa: {prober: dns, dns: {query_name: test., query_type: SOA}}
  no_soa: {prober: dns, dns: {query_name: web.test, query_type: SOA}}
  mx: {prober: dns, dns: {query_name: test, query_type: MX, validate_additional_rrs: {fail_if_none_matches_regexp: ['127\.0\.0\.7']}}}
  mx_elsewhere: {prober: dns, dns: {query_name: test, query_type: MX, validate_additional_rrs: {fail_if_matches_regexp: ['127\.0\.0\.7']}}}
  chaos: {prober: dns, dns: {query_name: version.bind, query_type: TXT, query_class: CH}}
  no_recursion: {prober: dns, dns: {query_name: web.test, query_type: A, recursion_desired: false}}
  from_source: {prober: dns, dns: {query_name: web.test, source_ip_address: 127.0.0.1}}
  ip6_only: {prober: dns, dns: {query_name: web.test, ip_protocol_fallback: false}}
  hasty: {prober: dns, timeout: 1s, dns: {query_name: web.test}}
  hasty_tcp: {prober: dns, timeout: 1s, dns: {query_name: web.test, transport_protocol: tcp}}
  missing: {prober: dns, dns: {query_name: none.test}}
  foreign: {prober: dns, dns: {query_name: web.invalid.example}}
  gone: {prober: dns, dns: {query_name: none.test, valid_rcodes: [NXDOMAIN, REFUSED], validate_authority_rrs: {fail_if_not_matches_regexp: [SOA]}}}
  gone_quietly: {prober: dns, dns: {query_name: none.test, valid_rcodes: [NXDOMAIN], validate_authority_rrs: {fail_if_matches_regexp: [SOA]}}}
  tcp: {prober: dns, dns: {query_name: web.test, query_type: A, transport_protocol: tcp, source_ip_address: 127.0.0.1}}
  tls: {prober: dns, dns: {query_name: web.test, query_type: A, transport_protocol: tcp, dns_over_tls: true, tls_config: {ca_file: CA}, preferred_ip_protocol: ip4}}
  tls_untrusted: {prober: dns, dns: {query_name: web.test, transport_protocol: tcp, dns_over_tls: true}}
  long: {prober: dns, dns: {query_name: long.test, query_type: TXT}}
  long_needed: {prober: dns, dns: {query_name: long.test, query_type: TXT, validate_answer_rrs: &text {fail_if_none_matches_regexp: [xxx]}}}
  long_tcp: {prober: dns, dns: {query_name: long.test, query_type: TXT, transport_protocol: tcp, validate_answer_rrs: *text}}
  matches_none: {prober: dns, dns: {query_name: web.test, query_type: A, validate_answer_rrs: {fail_if_matches_regexp: ['\.9$']}}}
  matches_one: {prober: dns, dns: {query_name: web.test, query_type: A, validate_answer_rrs: {fail_if_matches_regexp: ['\.9$', '\.8$']}}}
  each_all: {prober: dns, dns: {query_name: web.test, query_type: A, validate_answer_rrs: {fail_if_not_matches_regexp: ["^web.test.\t300\tIN\tA\t127"]}}}
  each_one: {prober: dns, dns: {query_name: web.test, query_type: A, validate_answer_rrs: {fail_if_not_matches_regexp: ['\.8$']}}}
  each_empty: {prober: dns, dns: {query_name: web.test, query_type: AAAA, validate_answer_rrs: {fail_if_not_matches_regexp: [.]}}}
  some_one: {prober: dns, dns: {query_name: web.test, query_type: A, validate_answer_rrs: {fail_if_none_matches_regexp: ['\.9$', '\.8$']}}}
  some_none: {prober: dns, dns: {query_name: web.test, query_type: A, validate_answer_rrs: {fail_if_none_matches_regexp: ['\.9$']}}}
  all_all: {prober: dns, dns: {query_name: web.test, query_type: A, validate_answer_rrs: {fail_if_all_match_regexp: ['127']}}}
  all_one: {prober: dns, dns: {query_name: web.test, query_type: A, validate_answer_rrs: {fail_if_all_match_regexp: ['\.8$']}}}
  all_empty: {prober: dns, dns: {query_name: web.test, query_type: AAAA, validate_answer_rrs: {fail_if_all_match_regexp: [x]}}}
`

func TestDNSSamplesAreThoseOfBlackboxExporter(t *testing.T) {
	t.Parallel()
	s := testserver.Unbound(t, "web.test. A 127.0.0.7", "web.test. A 127.0.0.8", "test. MX 10 web.test.",
		"long.test. TXT"+strings.Repeat(" "+strings.Repeat("x", 250), 3))
	quiet, _, _ := probetest.Silent(t)
	cases := []parityCase{
		{"a", byLocalhost(s.Addr), "", probe.None}, {"a", closedUDP(t), "", probe.Refused}, {"a", "a..b", "", probe.DNS},
		{"hasty", silentUDP(t), "", probe.Timeout}, {"hasty_tcp", quiet, "", probe.Timeout}, {"tcp", testserver.ClosedAddr(t), "", probe.Refused},
		{"tls", s.TLSAddr, "", probe.None}, {"tls", byLocalhost(s.TLSAddr), "other.example", probe.None}, {"tls_untrusted", s.TLSAddr, "", probe.TLS},
	}
	for reason, modules := range map[probe.Reason]string{
		probe.None:     "any a soa no_soa mx chaos no_recursion from_source gone tcp long long_tcp matches_none each_all some_one all_all all_empty",
		probe.DNS:      "ip6_only",
		probe.Status:   "missing foreign",
		probe.Rejected: "mx_elsewhere gone_quietly matches_one",
		probe.Mismatch: "each_one each_empty some_none all_one",
		probe.Limit:    "long_needed",
	} {
		for module := range strings.FieldsSeq(modules) {
			cases = append(cases, parityCase{module, s.Addr, "", reason})
		}
	}
	compareWithPeer(t, strings.ReplaceAll(dnsModules, " CA", " "+s.CAFile), cases)
}

const grpcModules = `
modules:
  plain: {prober: grpc, grpc: {preferred_ip_protocol: ip4}}
  ip6_only: {prober: grpc, grpc: {ip_protocol_fallback: false}}
  down: {prober: grpc, grpc: {service: down}}
  unknown: {prober: grpc, grpc: {service: other}}
  busy: {prober: grpc, grpc: {service: busy}}
  hung: {prober: grpc, timeout: 1s, grpc: {service: hung}}
  stranger: {prober: grpc, grpc: {service: private}}
  member: {prober: grpc, grpc: {service: private, metadata: {authorization: [Bearer right-token]}}}
  tls: {prober: grpc, grpc: {tls: true, tls_config: {ca_file: CA}, preferred_ip_protocol: ip4}}
  tls_down: {prober: grpc, grpc: {tls: true, tls_config: {ca_file: CA}, service: down}}
  tls_unknown: {prober: grpc, grpc: {tls: true, tls_config: {ca_file: CA}, service: other}}
  tls_misnamed: {prober: grpc, grpc: {tls: true, tls_config: {ca_file: CA, server_name: other.example}}}
  tls_untrusted: {prober: grpc, grpc: {tls: true}}
`

func TestGRPCSamplesAreThoseOfBlackboxExporter(t *testing.T) {
	t.Parallel()
	cert := testserver.NewCert(t, testserver.CertOptions{})
	plain, secure, etcd := serveGRPC(t, nil), serveGRPC(t, cert.ServerTLS()), testserver.Etcd(t, testserver.EtcdOptions{}).Members[0].Addr
	quiet, _, _ := probetest.Silent(t)
	compareWithPeer(t, strings.ReplaceAll(grpcModules, " CA", " "+cert.CAFile), []parityCase{
		{"plain", etcd, "", probe.None}, {"unknown", etcd, "", probe.Status},
		{"plain", plain, "", probe.None}, {"plain", "https://" + byLocalhost(plain), "", probe.None},
		{"plain", testserver.ClosedAddr(t), "", probe.Refused}, {"plain", "a..b:1", "", probe.DNS}, {"plain", "[", "", probe.Parse},
		{"plain", secure, "", probe.Closed}, {"ip6_only", plain, "", probe.DNS},
		{"down", plain, "", probe.Status}, {"unknown", plain, "", probe.Status}, {"busy", plain, "", probe.Status},
		{"hung", plain, "", probe.Timeout}, {"hung", quiet, "", probe.Timeout},
		{"stranger", plain, "", probe.Auth}, {"member", plain, "", probe.None},
		{"tls", secure, "", probe.None}, {"tls", byLocalhost(secure), "other.example", probe.None}, {"tls", plain, "", probe.TLS},
		{"tls_down", secure, "", probe.Status}, {"tls_unknown", secure, "", probe.Status},
		{"tls_misnamed", secure, "", probe.TLS}, {"tls_untrusted", secure, "", probe.TLS},
	})
}

const websocketModules = `
modules:
  open: {prober: websocket}
  trusting: {prober: websocket, websocket: {http_config: {tls_config: {ca_file: CA}}, preferred_ip_protocol: ip4}}
  ip6_only: {prober: websocket, websocket: {ip_protocol_fallback: false}}
  hasty: {prober: websocket, timeout: 1s}
  chat: {prober: websocket, websocket: {query_response: [{expect: '^Hello, visitor (\d+)', send: 'I am ${1}'}, {expect: '^I am 7$'}, {send: again}, {expect: again}]}}
  other: {prober: websocket, websocket: {query_response: [{expect: '^Goodbye'}]}}
  basic: {prober: websocket, websocket: {http_config: {basic_auth: {username: a, password: b}}}}
  bearer: {prober: websocket, websocket: {http_config: {authorization: {credentials: right-token}}}}
  by_value: {prober: websocket, websocket: {headers: {Authorization: {values: [Bearer right-token]}}}}
  by_secret: {prober: websocket, websocket: {headers: {X-Key: {secrets: [right-key]}}}}
  by_file: {prober: websocket, websocket: {headers: {X-Key: {files: [KEY]}}}}
  protocol: {prober: websocket, websocket: {headers: {Sec-WebSocket-Protocol: {values: ['other, chat']}}}}
`

func TestWebSocketSamplesAreThoseOfBlackboxExporter(t *testing.T) {
	t.Parallel()
	cert := testserver.NewCert(t, testserver.CertOptions{})
	ws, wss := serveWebSockets(t, nil), serveWebSockets(t, cert.ServerTLS())
	quiet, _, _ := probetest.Silent(t)
	files := strings.NewReplacer(" CA", " "+cert.CAFile, "KEY", probetest.TempFile(t, "key", "right-key\n"))
	compareWithPeer(t, files.Replace(websocketModules), []parityCase{
		{"open", ws, "", probe.None}, {"open", ws + "/plain", "", probe.Status}, {"open", ws + "/moved", "", probe.Status},
		{"open", "ws://" + testserver.ClosedAddr(t), "", probe.Refused}, {"open", "ws://a..b", "", probe.DNS}, {"open", "ws://[", "", probe.Parse},
		{"open", wss, "", probe.TLS}, {"trusting", wss, "", probe.None}, {"trusting", byLocalhost(wss), "other.example", probe.None},
		{"ip6_only", ws, "", probe.DNS}, {"hasty", "ws://" + quiet, "", probe.Timeout},
		{"chat", ws, "", probe.None}, {"chat", ws + "/bye", "", probe.Closed}, {"other", ws, "", probe.Mismatch},
		{"open", ws + "/private", "", probe.Auth}, {"basic", ws + "/private", "", probe.None}, {"bearer", ws + "/private", "", probe.None},
		{"by_value", ws + "/private", "", probe.None}, {"by_secret", ws + "/private", "", probe.None}, {"by_file", ws + "/private", "", probe.None},
		{"protocol", ws, "", probe.None},
	})
}
