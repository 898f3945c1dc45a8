package tcp_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/internal/testserver"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

func newRig(t testing.TB) *probetest.Rig { return probetest.New(t, probers.Table) }

func moduleFor(t testing.TB, module string) *probe.Module {
	return probetest.Module(t, probers.Table, module)
}

func TestDovecotLogInAndRetrievalOfTheLargeMail(t *testing.T) {
	mail, r := testserver.Dovecot(t), newRig(t)
	module := func(password string) string {
		return fmt.Sprintf(`{prober: tcp, tcp: {line_ending: crlf, tls_config: {ca_file: %q}, query_response: [
			{expect: '^\+OK', send: STLS}, {expect: '^\+OK', starttls: true}, {send: USER alice},
			{expect: '^\+OK', send: 'PASS ', send_secret_file: %q},
			{expect: '^\+OK', reject: '^-ERR', send: RETR 2},
			{expect: '^\+OK', read_until: "\r\n.\r\n", send: QUIT}, {expect: '^\+OK Logging out', reject: '^[^+]'}]}}`,
			mail.CAFile, probetest.TempFile(t, "password", password+"\n"))
	}
	result := r.Probe(module(testserver.MailPassword), mail.POP3)
	probetest.WantReason(t, result, probe.None, 0)
	stuffed := strings.ReplaceAll(string(testserver.LargeMail()), "\n.", "\n..") + ".\r\n"
	if lines := probetest.Text(result.Transcript.Lines()); !strings.Contains(lines, fmt.Sprintf("* skipped %d bytes\n", len(stuffed))) {
		t.Errorf("want %d bytes skipped:\n%s", len(stuffed), lines)
	}

	byLines := fmt.Sprintf(`{prober: tcp, tcp: {line_ending: crlf, tls: true, tls_config: {ca_file: %q}, query_response: [
		{expect: '^\+OK', send: USER alice}, {expect: '^\+OK', send: PASS secret}, {expect: '^\+OK', send: RETR 2},
		{expect: '^\.$', send: QUIT}, {expect: '^\+OK Logging out', reject: '^[^+]'}]}}`, mail.CAFile)
	probetest.WantReason(t, r.Probe(byLines, mail.POP3S), probe.None, 0)
	probetest.WantReason(t, r.Probe(module("wrong"), mail.POP3), probe.Rejected, 5)
}

func TestTargetFollowsAServerThatStopsAndStarts(t *testing.T) {
	redis, r := testserver.Redis(t), newRig(t)
	target := r.NewTarget(probe.Request{Module: moduleFor(t, redisPing), Target: redis.Addr, Timeout: probetest.Patient})
	probetest.WantReason(t, r.Again(target), probe.None, 0)
	redis.Stop()
	probetest.WantSeries(t, r.Again(target), map[string]float64{"probe_success": 0, "probe_failure_info{reason=refused,step=0}": 1})
	redis.Start()
	probetest.WantSeries(t, r.Again(target), map[string]float64{"probe_success": 1})
}

func TestChangedSecretIsUsedWithoutAReload(t *testing.T) {
	redis, r := testserver.RedisWithPassword(t, "new"), newRig(t)
	path := probetest.TempFile(t, "password", "old")
	m := moduleFor(t, probetest.TCP(fmt.Sprintf(`{send: 'AUTH ', send_secret_file: %q}, {expect: OK, reject: '^-'}`, path)))
	target := r.NewTarget(probe.Request{Module: m, Target: redis.Addr, Timeout: probetest.Patient})
	probetest.WantReason(t, r.Again(target), probe.Rejected, 2)
	probetest.WriteFile(t, path, "new")
	probetest.Eventually(t, "the new secret is sent", func() bool { return r.Again(target).Reason == probe.None })
}

func TestUnverifiedCertificateStillGivesItsExpiry(t *testing.T) {
	expiry := time.Now().Add(-time.Hour).Truncate(time.Second)
	cert := testserver.NewCert(t, testserver.CertOptions{NotAfter: expiry})
	address := probetest.Serve(t, func(conn net.Conn) { _ = tls.Server(conn, cert.ServerTLS()).Handshake() })
	r := newRig(t)
	for module, target := range map[string]string{
		`{prober: tcp, tcp: {tls: true, tls_config: {ca_file: %q}}}`: address,
		`{prober: http, http: {tls_config: {ca_file: %q}}}`:          "https://" + address,
		`{prober: redfish, redfish: {tls_config: {ca_file: %q}}}`:    address,
	} {
		result := r.Probe(fmt.Sprintf(module, cert.CAFile), target)
		probetest.WantReason(t, result, probe.TLS, result.Step)
		probetest.WantSeries(t, result, map[string]float64{"probe_ssl_earliest_cert_expiry": float64(expiry.Unix())})
	}
}

func TestClientCertificateIsPresented(t *testing.T) {
	cert := testserver.NewCert(t, testserver.CertOptions{})
	settings := cert.ServerTLS()
	settings.ClientAuth = tls.RequireAnyClientCert
	address := probetest.Serve(t, func(conn net.Conn) {
		secured := tls.Server(conn, settings)
		_, _ = io.WriteString(secured, "welcome\n")
		_, _ = io.Copy(io.Discard, conn)
	})
	r := newRig(t)
	const module = `{prober: tcp, tcp: {tls: true, tls_config: {ca_file: %q, %s}, query_response: [{expect: welcome}]}}`
	probetest.WantReason(t, r.Probe(fmt.Sprintf(module, cert.CAFile, fmt.Sprintf("cert_file: %q, key_file: %q", cert.CertFile, cert.KeyFile)), address), probe.None, 0)
	probetest.WantReason(t, r.Probe(fmt.Sprintf(module, cert.CAFile, ""), address), probe.TLS, 1)
}

func TestPlainTextBeforeStartTLSFailsTheProbe(t *testing.T) {
	probetest.WantReason(t, newRig(t).Probe(probetest.TCP(`{expect: go, starttls: true}`), probetest.Saying(t, "go\ninjected\n")), probe.TLS, 1)
}

func TestEndlessTalkerIsCutOffAtTheDeadline(t *testing.T) {
	address := probetest.Serve(t, func(conn net.Conn) {
		for words, err := []byte(strings.Repeat("more\n", 10_000)), error(nil); err == nil; {
			_, err = conn.Write(words)
		}
	})
	r := newRig(t)
	for _, step := range []string{`{expect: never}`, `{read_until: never}`} {
		result := r.Do(probe.Request{Module: moduleFor(t, probetest.TCP(step)), Target: address, Timeout: probetest.Hasty})
		probetest.WantReasonOrStall(t, result, probe.Timeout, "timed out")
	}
}

func TestLastSendArrives(t *testing.T) {
	heard := make(chan []byte, 1)
	address := probetest.Serve(t, func(conn net.Conn) {
		words, _ := io.ReadAll(conn)
		heard <- words
	})
	probetest.WantReason(t, newRig(t).Probe(probetest.TCP(`{send: QUIT}`), address), probe.None, 0)
	if got := string(<-heard); got != "QUIT\n" {
		t.Errorf("the peer heard %q", got)
	}
}

func TestUnknownNameFailsAsDNS(t *testing.T) {
	r := newRig(t)
	for _, module := range []string{`{prober: tcp}`, `{prober: http}`, `{prober: redfish}`} {
		result := r.Probe(module, "nowhere.invalid:1")
		probetest.WantReason(t, result, probe.DNS, result.Step)
	}
}

var redisPing = probetest.TCP(`{send: "PING\r"}, {expect: '^\+PONG$'}`)

func BenchmarkRedisPing(b *testing.B) {
	redis, r := testserver.Redis(b), newRig(b)
	m, left, ended := moduleFor(b, redisPing), b.N, make(chan struct{})
	const atOnce = 16
	b.ReportAllocs()
	b.ResetTimer()
	for range atOnce {
		target := r.NewTarget(probe.Request{Module: m, Target: redis.Addr, Timeout: probetest.Patient})
		var next func(probe.Result)
		next = func(result probe.Result) {
			if !result.Success() {
				b.Error(result.Message())
			}
			left--
			if left >= 0 && result.Success() {
				target.Start(next)
			} else {
				go func() { ended <- struct{}{} }()
			}
		}
		r.On(func() { next(probe.Result{}) })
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
	q := probe.Request{Module: moduleFor(b, probetest.TCP(`{send: hello}, {expect: never}`)), Target: listener.Addr().String(), Timeout: probetest.Patient}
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
			r.On(func() { cancels = append(cancels, r.Start(q, func(probe.Result) {})) })
		}
		probetest.WantReason(b, r.Do(probe.Request{Module: q.Module, Target: q.Target, Timeout: probetest.Hasty}), probe.Timeout, 2)
		heap, stack := inUse()
		b.ReportMetric(heap-heapBefore, "heap-B/probe")
		b.ReportMetric(stack-stackBefore, "stack-B/probe")
		for _, cancel := range cancels {
			r.On(cancel)
		}
	}
}

func TestSecretIsHiddenWhenThePeerRepeatsItInParts(t *testing.T) {
	const secret = "correct-horse-battery staple"
	module := probetest.TCP(fmt.Sprintf(`{send: 'FOO ', send_secret_file: %q}, {expect: '.+', labels: [{name: said, value: $0}]}`, probetest.TempFile(t, "secret", secret)))
	r := newRig(t)
	// Redis quotes each argument of a command that it does not know, and cuts long ones.
	for _, echo := range []string{"'correct-horse-battery' 'staple' ", "'correct-horse-b' "} {
		result := r.Probe(module, probetest.Serve(t, func(conn net.Conn) {
			_, _ = io.WriteString(conn, echo+"\n")
			_, _ = io.Copy(io.Discard, conn)
		}))
		probetest.WantReason(t, result, probe.None, 0)
		if shown := fmt.Sprint(probetest.Text(result.Transcript.Lines()), probetest.Series(t, result)); strings.Contains(shown, "horse") || strings.Contains(shown, "staple") {
			t.Errorf("the secret shows in %s", shown)
		}
	}
}

func TestServerNameComesFromTheModuleThenTheHostnameThenTheTarget(t *testing.T) {
	names := make(chan string, 1)
	address := strings.Replace(probetest.Serve(t, func(conn net.Conn) {
		secured := tls.Server(conn, testserver.ServerTLS())
		_ = secured.Handshake()
		names <- secured.ConnectionState().ServerName
	}), "127.0.0.1", "localhost", 1)
	r := newRig(t)
	for module, target := range map[string]string{`{prober: tcp, tcp: {tls: true, %s}}`: address, `{prober: http, http: {%s}}`: "https://" + address} {
		for _, tc := range []struct{ configured, hostname, want string }{{"a.example", "b.example", "a.example"}, {"", "b.example", "b.example"}, {"", "", "localhost"}} {
			settings := fmt.Sprintf("preferred_ip_protocol: ip4, tls_config: {insecure_skip_verify: true, server_name: %q}", tc.configured)
			r.Do(probe.Request{Module: moduleFor(t, fmt.Sprintf(module, settings)), Target: target, Hostname: tc.hostname, Timeout: probetest.Patient})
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
	address := probetest.Serve(t, func(conn net.Conn) { peers <- conn.RemoteAddr().String() })
	probetest.WantReason(t, newRig(t).Probe(`{prober: tcp, tcp: {source_ip_address: 127.0.0.7}}`, address), probe.None, 0)
	if peer := <-peers; !strings.HasPrefix(peer, "127.0.0.7:") {
		t.Errorf("the connection came from %s", peer)
	}
}
