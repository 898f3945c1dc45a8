package probe

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/netip"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/internal/testserver"
)

func TestDovecotLogInAndRetrievalOfTheLargeMail(t *testing.T) {
	mail, r := testserver.Dovecot(t), newRig(t)
	module := func(password string) string {
		return fmt.Sprintf(`{prober: tcp, tcp: {line_ending: crlf, tls_config: {ca_file: %q}, query_response: [
			{expect: '^\+OK', send: STLS}, {expect: '^\+OK', starttls: true}, {send: USER alice},
			{expect: '^\+OK', send: 'PASS ', send_secret_file: %q},
			{expect: '^\+OK', reject: '^-ERR', send: RETR 2},
			{expect: '^\+OK', read_until: "\r\n.\r\n", send: QUIT}, {expect: '^\+OK Logging out', reject: '^[^+]'}]}}`,
			mail.CAFile, tempFile(t, "password", password+"\n"))
	}
	result := r.probe(module(testserver.MailPassword), mail.POP3)
	wantReason(t, result, None, 0)
	stuffed := strings.ReplaceAll(string(testserver.LargeMail()), "\n.", "\n..") + ".\r\n"
	if lines := text(result.Transcript.Lines()); !strings.Contains(lines, fmt.Sprintf("* skipped %d bytes\n", len(stuffed))) {
		t.Errorf("want %d bytes skipped:\n%s", len(stuffed), lines)
	}

	byLines := fmt.Sprintf(`{prober: tcp, tcp: {line_ending: crlf, tls: true, tls_config: {ca_file: %q}, query_response: [
		{expect: '^\+OK', send: USER alice}, {expect: '^\+OK', send: PASS secret}, {expect: '^\+OK', send: RETR 2},
		{expect: '^\.$', send: QUIT}, {expect: '^\+OK Logging out', reject: '^[^+]'}]}}`, mail.CAFile)
	wantReason(t, r.probe(byLines, mail.POP3S), None, 0)
	wantReason(t, r.probe(module("wrong"), mail.POP3), Rejected, 5)
}

func TestTargetFollowsAServerThatStopsAndStarts(t *testing.T) {
	redis, r := testserver.Redis(t), newRig(t)
	target := r.prober.NewTarget(r.loop, Request{Module: moduleFor(t, redisPing), Target: redis.Addr, Timeout: patient})
	wantReason(t, r.again(target), None, 0)
	redis.Stop()
	wantSeries(t, r.again(target), map[string]float64{"probe_success": 0, "probe_failure_info{reason=refused,step=0}": 1})
	redis.Start()
	wantSeries(t, r.again(target), map[string]float64{"probe_success": 1})
}

func TestChangedSecretIsUsedWithoutAReload(t *testing.T) {
	redis, r := testserver.RedisWithPassword(t, "new"), newRig(t)
	path := tempFile(t, "password", "old")
	m := moduleFor(t, tcp(fmt.Sprintf(`{send: 'AUTH ', send_secret_file: %q}, {expect: OK, reject: '^-'}`, path)))
	target := r.prober.NewTarget(r.loop, Request{Module: m, Target: redis.Addr, Timeout: patient})
	wantReason(t, r.again(target), Rejected, 2)
	writeFile(t, path, "new")
	r.on(func() { target.module.kit.expires = target.module.kit.expires.Add(-kitLife) })
	wantReason(t, r.again(target), None, 0)
}

func TestUnverifiedCertificateStillGivesItsExpiry(t *testing.T) {
	expiry := time.Now().Add(-time.Hour).Truncate(time.Second)
	cert := testserver.NewCert(t, testserver.CertOptions{NotAfter: expiry})
	address := serve(t, func(conn net.Conn) { _ = tls.Server(conn, cert.ServerTLS()).Handshake() })
	r := newRig(t)
	for module, target := range map[string]string{
		`{prober: tcp, tcp: {tls: true, tls_config: {ca_file: %q}}}`: address,
		`{prober: http, http: {tls_config: {ca_file: %q}}}`:          "https://" + address,
		`{prober: redfish, redfish: {tls_config: {ca_file: %q}}}`:    address,
	} {
		result := r.probe(fmt.Sprintf(module, cert.CAFile), target)
		wantReason(t, result, TLS, result.Step)
		wantSeries(t, result, map[string]float64{"probe_ssl_earliest_cert_expiry": float64(expiry.Unix())})
	}
}

func TestClientCertificateIsPresented(t *testing.T) {
	cert := testserver.NewCert(t, testserver.CertOptions{})
	settings := cert.ServerTLS()
	settings.ClientAuth = tls.RequireAnyClientCert
	address := serve(t, func(conn net.Conn) {
		secured := tls.Server(conn, settings)
		_, _ = io.WriteString(secured, "welcome\n")
		_, _ = io.Copy(io.Discard, conn)
	})
	r := newRig(t)
	const module = `{prober: tcp, tcp: {tls: true, tls_config: {ca_file: %q, %s}, query_response: [{expect: welcome}]}}`
	wantReason(t, r.probe(fmt.Sprintf(module, cert.CAFile, fmt.Sprintf("cert_file: %q, key_file: %q", cert.CertFile, cert.KeyFile)), address), None, 0)
	wantReason(t, r.probe(fmt.Sprintf(module, cert.CAFile, ""), address), TLS, 1)
}

func TestPlainTextBeforeStartTLSFailsTheProbe(t *testing.T) {
	wantReason(t, newRig(t).probe(tcp(`{expect: go, starttls: true}`), saying(t, "go\ninjected\n")), TLS, 1)
}

func TestEndlessTalkerIsCutOffAtTheDeadline(t *testing.T) {
	address := serve(t, func(conn net.Conn) {
		for words, err := []byte(strings.Repeat("more\n", 10_000)), error(nil); err == nil; {
			_, err = conn.Write(words)
		}
	})
	r := newRig(t)
	for _, step := range []string{`{expect: never}`, `{read_until: never}`} {
		result := r.do(Request{Module: moduleFor(t, tcp(step)), Target: address, Timeout: hasty})
		wantReason(t, result, Timeout, result.Step)
	}
}

func TestLastSendArrives(t *testing.T) {
	heard := make(chan []byte, 1)
	address := serve(t, func(conn net.Conn) {
		words, _ := io.ReadAll(conn)
		heard <- words
	})
	wantReason(t, newRig(t).probe(tcp(`{send: QUIT}`), address), None, 0)
	if got := string(<-heard); got != "QUIT\n" {
		t.Errorf("the peer heard %q", got)
	}
}

func TestUnknownNameFailsAsDNS(t *testing.T) {
	r := newRig(t)
	for _, module := range []string{`{prober: tcp}`, `{prober: http}`, `{prober: redfish}`} {
		result := r.probe(module, "nowhere.invalid:1")
		wantReason(t, result, DNS, result.Step)
	}
}

var redisPing = tcp(`{send: "PING\r"}, {expect: '^\+PONG$'}`)

func BenchmarkRedisPing(b *testing.B) {
	redis, r := testserver.Redis(b), newRig(b)
	m, left, ended := moduleFor(b, redisPing), b.N, make(chan struct{})
	const atOnce = 16
	b.ReportAllocs()
	b.ResetTimer()
	for range atOnce {
		target := r.prober.NewTarget(r.loop, Request{Module: m, Target: redis.Addr, Timeout: patient})
		var next func(Result)
		next = func(result Result) {
			if !result.Success() {
				b.Error(result.Message())
			}
			if left--; left >= 0 && result.Success() {
				target.Start(next)
			} else {
				go func() { ended <- struct{}{} }()
			}
		}
		r.on(func() { next(Result{}) })
	}
	for range atOnce {
		<-ended
	}
}

// BenchmarkHangingProbe reports the heap and stack that a probe holds while its peer is silent.
func BenchmarkHangingProbe(b *testing.B) {
	const probes = 2000
	listener, err := net.Listen("tcp", "127.0.0.1:0") // the kernel accepts, and nobody answers
	if err != nil {
		b.Fatal(err)
	}
	defer listener.Close()
	r := newRig(b)
	q := Request{Module: moduleFor(b, tcp(`{send: hello}, {expect: never}`)), Target: listener.Addr().String(), Timeout: patient}
	inUse := func() (heap, stack float64) {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc) / probes, float64(m.StackInuse) / probes
	}
	for b.Loop() {
		heapBefore, stackBefore := inUse()
		var cancels []func()
		for range probes {
			r.on(func() { cancels = append(cancels, r.prober.Start(r.loop, q, func(Result) {})) })
		}
		wantReason(b, r.do(Request{Module: q.Module, Target: q.Target, Timeout: hasty}), Timeout, 2)
		heap, stack := inUse()
		b.ReportMetric(heap-heapBefore, "heap-B/probe")
		b.ReportMetric(stack-stackBefore, "stack-B/probe")
		for _, cancel := range cancels {
			r.on(cancel)
		}
	}
}

func TestSecretIsHiddenWhenThePeerRepeatsItInParts(t *testing.T) {
	const secret = "correct-horse-battery staple"
	module := tcp(fmt.Sprintf(`{send: 'FOO ', send_secret_file: %q}, {expect: '.+', labels: [{name: said, value: $0}]}`, tempFile(t, "secret", secret)))
	r := newRig(t)
	// Redis quotes each argument of a command that it does not know, and cuts long ones.
	for _, echo := range []string{"'correct-horse-battery' 'staple' ", "'correct-horse-b' "} {
		result := r.probe(module, serve(t, func(conn net.Conn) {
			_, _ = io.WriteString(conn, echo+"\n")
			_, _ = io.Copy(io.Discard, conn)
		}))
		wantReason(t, result, None, 0)
		if shown := fmt.Sprint(text(result.Transcript.Lines()), series(t, result)); strings.Contains(shown, "horse") || strings.Contains(shown, "staple") {
			t.Errorf("the secret shows in %s", shown)
		}
	}
}

func TestServerNameComesFromTheModuleThenTheHostnameThenTheTarget(t *testing.T) {
	names := make(chan string, 1)
	address := strings.Replace(serve(t, func(conn net.Conn) {
		secured := tls.Server(conn, testserver.ServerTLS())
		_ = secured.Handshake()
		names <- secured.ConnectionState().ServerName
	}), "127.0.0.1", "localhost", 1)
	r := newRig(t)
	for module, target := range map[string]string{`{prober: tcp, tcp: {tls: true, %s}}`: address, `{prober: http, http: {%s}}`: "https://" + address} {
		for _, tc := range []struct{ configured, hostname, want string }{{"a.example", "b.example", "a.example"}, {"", "b.example", "b.example"}, {"", "", "localhost"}} {
			settings := fmt.Sprintf("preferred_ip_protocol: ip4, tls_config: {insecure_skip_verify: true, server_name: %q}", tc.configured)
			r.do(Request{Module: moduleFor(t, fmt.Sprintf(module, settings)), Target: target, Hostname: tc.hostname, Timeout: patient})
			if got := <-names; got != tc.want {
				t.Errorf("%s with %+v asked for %q", module, tc, got)
			}
		}
	}
}

func TestConnectionComesFromTheSourceAddress(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has all of 127.0.0.0/8 on loopback")
	}
	peers := make(chan string, 1)
	address := serve(t, func(conn net.Conn) { peers <- conn.RemoteAddr().String() })
	wantReason(t, newRig(t).probe(`{prober: tcp, tcp: {source_ip_address: 127.0.0.7}}`, address), None, 0)
	if peer := <-peers; !strings.HasPrefix(peer, "127.0.0.7:") {
		t.Errorf("the connection came from %s", peer)
	}
}

func TestPreferredFamilyIsChosenAndTheOtherOnlyAsAFallback(t *testing.T) {
	four, six := netip.MustParseAddr("127.0.0.1"), netip.IPv6Loopback()
	for _, tc := range []struct {
		settings string
		found    []netip.Addr
		want     netip.Addr
	}{
		{"", []netip.Addr{four, six}, six}, {"preferred_ip_protocol: ip4", []netip.Addr{six, four}, four},
		{"", []netip.Addr{four}, four}, {"ip_protocol_fallback: false", []netip.Addr{four}, netip.Addr{}},
	} {
		got, err := choose("host", &moduleFor(t, "{prober: tcp, tcp: {"+tc.settings+"}}").TCP.Family, tc.found...)
		if got != tc.want || (err == nil) != tc.want.IsValid() {
			t.Errorf("%+v: got %v, %v", tc, got, err)
		}
	}
}
