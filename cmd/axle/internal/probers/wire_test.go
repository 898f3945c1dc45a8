package probers_test

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/ipv4"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/internal/testserver"
)

// A wireCase is a probe that both programs make. Words in capitals stand for servers and files.
type wireCase struct {
	settings, target, hostname string
	differs                    difference
}

// A difference is deliberate. Replacing ours with theirs in what axle sent gives what blackbox_exporter sent.
type difference struct {
	ours, theirs string
	documented   string // in blackbox.md
}

const (
	trustCA   = "tls_config: {ca_file: CA}"
	talk      = `query_response: [{expect: 'hello (\d)', send: 'I am ${1}'}, {send: "two\r"}, {send: "\0é"}, {send: end}, {expect: bye}]`
	dnsOverIP = "transport_protocol: tcp, query_name: Web.test, query_type: A"
)

var wireCases = map[string][]wireCase{
	"tcp": {
		{settings: talk, target: "LINES"},
		{settings: talk + ", tls: true, " + trustCA, target: "localhost:SAFELINES"},
		{settings: talk + ", tls: true, " + trustCA, target: "127.0.0.1:SAFELINES", hostname: "shop.test"},
		{settings: talk + ", tls: true, tls_config: {ca_file: CA, server_name: shop.test, max_version: TLS12}", target: "127.0.0.1:SAFELINES"},
		{
			settings: talk + ", tls: true, tls_config: {insecure_skip_verify: true}", target: "127.0.0.1:SAFELINES",
			differs: difference{"304 303 302 301", "304 303", "An old device, with `insecure_skip_verify`"},
		},
	},
	"unix": {{settings: talk, target: "SOCKET"}},
	"dns": {
		{settings: "query_name: Web.Test", target: "NAMES"},
		{settings: "query_name: version.bind., query_type: TXT, query_class: CH, recursion_desired: false", target: "NAMES"},
		{settings: "query_name: _sip._tcp.test, query_type: SRV", target: "NAMES"},
		{settings: dnsOverIP, target: "QUERIES"},
		{settings: dnsOverIP + ", dns_over_tls: true, " + trustCA, target: "localhost:SAFEQUERIES"},
		{
			settings: "query_name: bücher.test", target: "NAMES",
			differs: difference{`\rxn--bcher-kva`, `\abücher`, "A host name or `query_name` beyond ASCII"},
		},
	},
	"grpc": {
		{target: "127.0.0.1:WEB", differs: grpcAgent},
		{settings: "service: shop.Cart, metadata: {x-key: [a, b], x-raw-bin: [c]}", target: "localhost:WEB", differs: grpcAgent},
		{settings: "tls: true, " + trustCA, target: "localhost:SAFEWEB", differs: grpcAgent},
		{settings: "tls: true, " + trustCA, target: "127.0.0.1:SAFEWEB", differs: grpcAgent},
		{settings: "tls: true, tls_config: {ca_file: CA, server_name: shop.test}", target: "127.0.0.1:SAFEWEB", differs: grpcAgent},
	},
	"websocket": {
		{settings: `query_response: [{expect: 'visitor (\d)', send: 'I am ${1}'}, {expect: am}]`, target: "ws://localhost:WEB/a%20b?c=d", differs: websocketAgent},
		{settings: "http_config: {" + trustCA + ", bearer_token: a}", target: "wss://localhost:SAFEWEB", differs: websocketAgent},
		{settings: "http_config: {basic_auth: {username: a, password_file: FILE}}", target: "ws://127.0.0.1:WEB", differs: websocketAgent},
		{
			settings: "headers: {user-agent: {values: [mine]}, host: {values: [shop.test]}, x-API-key: {values: [a], files: [FILE]}, Sec-WebSocket-Protocol: {values: ['other, chat']}}",
			target:   "ws://127.0.0.1:WEB",
		},
	},
	"http": {
		{target: "localhost:WEB"},
		{target: "http://LocalHost:WEB/A/../b//c?D=e&f#g"},
		{target: "http://127.0.0.1:WEB/", hostname: "Shop.test"},
		{target: "http://a:b@127.0.0.1:WEB"},
		{target: "http://127.0.0.1:WEB/found"},
		{settings: "method: POST, body: tea, headers: {content-type: text/plain}", target: "127.0.0.1:WEB/found"},
		{settings: "method: PUT, body: tea, basic_auth: {username: a, password: b}", target: "127.0.0.1:WEB/again"},
		{settings: "method: POST", target: "127.0.0.1:WEB"},
		{settings: "method: HEAD, compression: gzip, headers: {accept-encoding: gzip, x-API-key: a, user-agent: mine, host: shop.test:81, x-empty: ''}", target: "127.0.0.1:WEB"},
		{settings: "headers: {Connection: keep-alive}", target: "127.0.0.1:WEB"},
		{settings: "headers: {x-b: a}, http_headers: {x-B: {values: [b], secrets: [c], files: [FILE]}}", target: "127.0.0.1:WEB"},
		{settings: "bearer_token_file: FILE", target: "127.0.0.1:WEB"},
		{settings: "authorization: {type: token, credentials: a}", target: "127.0.0.1:WEB"},
		{settings: "basic_auth: {username: a}", target: "127.0.0.1:WEB"},
		{settings: "basic_auth: {username: a, password: b}, headers: {Authorization: mine}", target: "127.0.0.1:WEB"},
		{settings: "basic_auth: {username: a, password: b}", target: "http://c:d@127.0.0.1:WEB"},
		{
			settings: "oauth2: {client_id: a, client_secret: b, scopes: [c, d], endpoint_params: {e: f}, token_url: 'http://127.0.0.1:WEB/token'}", target: "127.0.0.1:WEB",
			differs: difference{"urlencoded\n", "urlencoded\nAccept-Encoding: gzip\n", "`Accept-Encoding` in a request for an OAuth 2 token"},
		},
		{settings: "proxy_url: 'http://a:b@127.0.0.1:WEB', skip_resolve_phase_with_proxy: true", target: "http://shop.test/a"},
		{settings: "proxy_url: 'http://127.0.0.1:WEB'", target: "http://localhost:81/a"},
		{settings: "proxy_url: 'http://127.0.0.1:WEB', proxy_connect_header: {x-a: [b]}, skip_resolve_phase_with_proxy: true, " + trustCA, target: "https://shop.test/a"},
		{settings: trustCA + ", method: POST, body: tea, headers: {X-A: b}", target: "https://localhost:SAFEWEB/a?b"},
		{settings: trustCA + ", enable_http2: false", target: "https://localhost:SAFEWEB"},
		{settings: trustCA + ", headers: {Host: shop.test}", target: "https://127.0.0.1:SAFEWEB/"},
		{
			settings: "headers: {Host: shop.test}", target: "127.0.0.1:WEB/again",
			differs: difference{"Referer: http://shop.test/", "Referer: http://127.0.0.1:WEB/", "`Referer` after a redirect"},
		},
		{settings: trustCA, target: "https://127.0.0.1:SAFEWEB", hostname: "shop.test"},
		{
			settings: "method: POST, body_file: FILE", target: "127.0.0.1:WEB",
			differs: difference{"Content-Length: 4\nConnection: close\n\nkey\\n\n", "Transfer-Encoding: chunked\nConnection: close\n\n4\nkey\\n\n0\n\n\n", "`body_file`"},
		},
		{target: "http://127.0.0.1:WEB/a%2Fb", differs: difference{"/a%2Fb", "/a/b", "A target with escapes"}},
		{
			settings: trustCA + ", enable_http3: true, enable_http2: false, method: POST, body: tea, headers: {X-A: b}", target: "https://localhost:QUIC/a?b",
			differs: difference{"Content-Length", "Accept-Encoding: gzip\nContent-Length", "`Accept-Encoding` with HTTP/3"},
		},
	},
}

var (
	grpcAgent      = difference{"user-agent: axle grpc-go/", "user-agent: grpc-go/", "`User-Agent`"}
	websocketAgent = difference{"User-Agent: …", "User-Agent: Go-http-client/1.1", "`User-Agent`"}
)

// startWiretap returns the tap, and what puts its servers in the place of the words of a wireCase.
func startWiretap(t *testing.T) (*wiretap, *strings.Replacer) {
	cert := testserver.NewCert(t, testserver.CertOptions{Hosts: []string{"localhost", "127.0.0.1", "shop.test"}})
	w, port := &wiretap{t: t, secure: cert.ServerTLS()}, testserver.Port
	const endOfQuery = "\x00\x01\x00\x01"
	quic := serveHTTP3(t, cert.ServerTLS(), http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var text strings.Builder
		fmt.Fprintf(&text, "%s %s %s\r\n", r.Method, r.Host, r.RequestURI)
		_ = r.Header.Write(&text)
		_, _ = io.Copy(&text, r.Body)
		w.add(&recording{bytes: []byte(text.String()), ended: true})
	}))
	return w, strings.NewReplacer(
		"CA}", cert.CAFile+"}", "CA,", cert.CAFile+",", "FILE", probetest.TempFile(t, "key", "key\n"), "NAMES", w.names(), "QUIC", port(quic),
		"SAFEWEB", port(w.web("127.0.0.1:0", true)), "WEB", port(w.web("127.0.0.1:0", false)),
		"SAFELINES", port(w.lines("tcp", true, "end\n")), "LINES", w.lines("tcp", false, "end\n"), "SOCKET", w.lines("unix", false, "end\n"),
		"SAFEQUERIES", port(w.lines("tcp", true, endOfQuery)), "QUERIES", w.lines("tcp", false, endOfQuery))
}

func startPeer(t *testing.T, modules string) (address string) {
	program, address := testserver.Program(t, "blackbox_exporter"), testserver.ClosedAddr(t)
	testserver.Command(t, address, program, "--config.file", probetest.TempFile(t, "modules.yml", modules), "--web.listen-address", address)
	return address
}

func TestRequestsAreThoseOfBlackboxExporter(t *testing.T) {
	t.Parallel()
	tap, fill := startWiretap(t)
	moduleOf := func(prober string, c wireCase) string {
		family := map[bool]string{true: "preferred_ip_protocol: ip4"}[prober != "unix"]
		return subject{name: prober}.module(family, fill.Replace(c.settings))
	}
	modules := "modules:\n"
	for _, prober := range slices.Sorted(maps.Keys(wireCases)) {
		for i, c := range wireCases[prober] {
			modules += fmt.Sprintf("  %s%d: %s\n", prober, i, moduleOf(prober, c))
		}
	}
	peer, r := startPeer(t, modules), newRig(t)
	eachProber(t, func(s subject) bool { return s.name != "icmp" }, func(t *testing.T, s subject) {
		if wireCases[s.name] == nil {
			wantUnknownToPeer(t, s)
		}
		for i, c := range wireCases[s.name] {
			target := fill.Replace(c.target)
			askPeer(t, peer, parityCase{module: fmt.Sprint(s.name, i), target: target, hostname: c.hostname})
			theirs := tap.take(t)
			r.Do(probe.Request{Module: r.Module(moduleOf(s.name, c)), Target: target, Hostname: c.hostname, Timeout: probetest.Patient})
			c.differs.theirs = fill.Replace(c.differs.theirs)
			c.differs.compare(t, c.settings+" "+c.target, tap.take(t), theirs)
		}
	})
}

func wantUnknownToPeer(t *testing.T, s subject) {
	file := probetest.TempFile(t, "modules.yml", "modules: {m: {prober: "+s.name+"}}")
	if out, _ := exec.Command(testserver.Program(t, "blackbox_exporter"), "--config.check", "--config.file", file).CombinedOutput(); !strings.Contains(string(out), "is not valid") {
		t.Errorf("blackbox_exporter has this prober, so it needs cases: %s", out)
	}
}

func (d difference) compare(t *testing.T, what, ours, theirs string) {
	t.Helper()
	ours, theirs = libraryVersion.ReplaceAllString(ours, "grpc-go/"), libraryVersion.ReplaceAllString(theirs, "grpc-go/")
	if !strings.Contains(ours, d.ours) || strings.Replace(ours, d.ours, d.theirs, 1) != theirs {
		t.Errorf("%s\naxle sent:\n%s\nblackbox_exporter sent:\n%s", what, ours, theirs)
	}
	page, err := os.ReadFile("../../../../docs/poller/blackbox.md")
	if d.documented != "" && !strings.Contains(string(page), "| "+d.documented) {
		t.Errorf("blackbox.md has no row for %s: %v", d.documented, err)
	}
}

var libraryVersion = regexp.MustCompile(`grpc-go/\S+`)

// A ping's payload is each program's own.
func TestPingsAreThoseOfBlackboxExporter(t *testing.T) {
	t.Parallel()
	if testserver.InNamespace(t) == nil {
		return
	}
	socket, err := net.ListenPacket("ip4:icmp", "0.0.0.0")
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	raw, err := ipv4.NewRawConn(socket)
	nextRequest := func() string {
		for packet := make([]byte, 1<<16); err == nil; {
			h, message, _, failure := raw.ReadFrom(packet)
			err = cmp.Or(failure, raw.SetDeadline(time.Now().Add(probetest.Patient)))
			if err == nil && message[0] == byte(ipv4.ICMPTypeEcho) {
				return fmt.Sprintln("from", h.Src, "TTL", h.TTL, "TOS", h.TOS, "flags", h.Flags, "code", message[1], "length", len(message))
			}
		}
		t.Fatal(err)
		return ""
	}
	all := []string{"", "ttl: 7, payload_size: 100", "source_ip_address: 127.0.0.9", "dont_fragment: true"}
	modules, ping := "modules:\n", subject{name: "icmp"}
	for i, settings := range all {
		modules += fmt.Sprintf("  m%d: %s\n", i, ping.module(settings))
	}
	peer, r := startPeer(t, modules), newRig(t)
	for i, settings := range all {
		askPeer(t, peer, parityCase{module: fmt.Sprint("m", i), target: "127.0.0.1"})
		theirs := nextRequest()
		r.Probe(ping.module(settings), "127.0.0.1")
		difference{}.compare(t, settings, nextRequest(), theirs)
	}
}

// blackbox_exporter cannot dial such a target.
func TestGRPCAuthorityOfAnIPv6TargetHasBracketsAndPort(t *testing.T) {
	if listener, err := net.Listen("tcp", "[::1]:0"); err != nil {
		t.Skip("this machine has no IPv6")
	} else {
		listener.Close()
	}
	cert := testserver.NewCert(t, testserver.CertOptions{Hosts: []string{"::1"}})
	tap := &wiretap{t: t, secure: cert.ServerTLS()}
	target := tap.web("[::1]:0", true)
	probetest.WantReason(t, newRig(t).Probe(fmt.Sprintf("{prober: grpc, grpc: {tls: true, tls_config: {ca_file: %q}}}", cert.CAFile), target), probe.None, 0)
	if sent := tap.take(t); !strings.Contains(sent, ":authority: "+target+"\n") {
		t.Errorf("it sent:\n%s", sent)
	}
}
