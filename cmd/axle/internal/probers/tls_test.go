// These are the command's own settings.

//go:debug x509negativeserial=1
//go:debug rsa1024min=0

package probers_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/internal/testserver"
)

// bothVersions has HTTP/2 only for a client that offers nothing else.
var bothVersions = []string{"http/1.1", "h2"}

// wantThrough checks that the probe got past the handshake, and gives the certificate's expiry.
func (u tlsUser) wantThrough(t *testing.T, result probe.Result) {
	t.Helper()
	if !strings.Contains(u.beyond, result.Reason.String()) || !hasExpiry(t, result) {
		t.Errorf("%s: %q, with an expiry: %t: %s", u.settings, result.Reason, hasExpiry(t, result), result.Message())
	}
}

func (u tlsUser) wantTLSFailure(t *testing.T, result probe.Result, withExpiry bool) {
	t.Helper()
	if result.Reason != probe.TLS || hasExpiry(t, result) != withExpiry {
		t.Errorf("%s: %q, with an expiry: %t: %s", u.settings, result.Reason, hasExpiry(t, result), result.Message())
	}
}

func hasExpiry(t *testing.T, result probe.Result) bool {
	_, has := probetest.Series(t, result)["probe_ssl_earliest_cert_expiry"]
	return has
}

// secureWeb returns the address of a web server that u can reach.
func (u tlsUser) secureWeb(t *testing.T, config *tls.Config) string {
	listener, err := net.Listen(u.network(), listenAddress(t, u.network()))
	if err != nil {
		t.Fatal(err)
	}
	answer := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"a": 1}`) })
	server := &httptest.Server{Listener: listener, TLS: config.Clone(), Config: &http.Server{Handler: answer, ErrorLog: log.New(io.Discard, "", 0)}}
	server.TLS.NextProtos = bothVersions
	server.StartTLS()
	t.Cleanup(server.Close)
	return listener.Addr().String()
}

// selfSigned has OpenSSL make a certificate that Go would not, and returns it with the tls_config that trusts it.
func selfSigned(t *testing.T, options ...string) (config *tls.Config, trust string) {
	cert, key := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	arguments := append([]string{"req", "-x509", "-nodes", "-newkey", "rsa:1024", "-subj", "/CN=old", "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key}, options...)
	if out, err := exec.Command(testserver.Program(t, "openssl"), arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	pair, err := tls.LoadX509KeyPair(cert, key)
	if err != nil {
		t.Fatal(err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}}, fmt.Sprintf("{ca_file: %q}", cert)
}

func TestOldDevicesAreReachedOnlyWithoutVerification(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		options []string
		edit    func(*tls.Config)
		seen    bool // the certificate is shown before the handshake fails
	}{
		"RSA key exchange": {edit: func(c *tls.Config) {
			c.MaxVersion, c.CipherSuites = tls.VersionTLS12, []uint16{tls.TLS_RSA_WITH_AES_256_GCM_SHA384}
		}},
		"TLS 1.0":         {edit: func(c *tls.Config) { c.MinVersion, c.MaxVersion = tls.VersionTLS10, tls.VersionTLS10 }},
		"negative serial": {options: []string{"-set_serial", "-5"}, seen: true},
		"short key":       {options: []string{"-newkey", "rsa:768"}, seen: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config, trust := selfSigned(t, c.options...)
			if c.edit != nil {
				c.edit(config)
			}
			r := newRig(t)
			eachTLSUser(t, always, func(t *testing.T, u tlsUser) {
				address := u.secureWeb(t, config)
				u.wantThrough(t, r.Do(u.request(t, "{insecure_skip_verify: true}", address)))
				u.wantTLSFailure(t, r.Do(u.request(t, trust, address)), c.seen)
				if config.MaxVersion != 0 {
					u.wantTLSFailure(t, r.Do(u.request(t, "{insecure_skip_verify: true, min_version: TLS13}", address)), false)
				}
			})
		})
	}
}

func TestServerThatDemandsACertificateStillGivesItsExpiry(t *testing.T) {
	t.Parallel()
	cert, r := testserver.NewCert(t, testserver.CertOptions{}), newRig(t)
	config := cert.ServerTLS()
	config.MaxVersion, config.ClientAuth = tls.VersionTLS12, tls.RequireAnyClientCert
	without, with := fmt.Sprintf("{ca_file: %q}", cert.CAFile), fmt.Sprintf("{ca_file: %q, cert_file: %q, key_file: %q}", cert.CAFile, cert.CertFile, cert.KeyFile)
	eachTLSUser(t, always, func(t *testing.T, u tlsUser) {
		address := u.secureWeb(t, config)
		u.wantTLSFailure(t, r.Do(u.request(t, without, address)), true)
		u.wantThrough(t, r.Do(u.request(t, with, address)))
	})
}

func TestProxysRefusalHasTheReasonOfItsStatus(t *testing.T) {
	r := newRig(t)
	for status, want := range map[int]probe.Reason{407: probe.Auth, 403: probe.Auth, 502: probe.Status} {
		proxy := probetest.Web(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		eachTLSUser(t, subject.speaksHTTP, func(t *testing.T, u tlsUser) {
			if result := r.Do(u.request(t, "{}, proxy_url: '"+proxy+"'", "127.0.0.1:1")); result.Reason != want || !strings.Contains(result.Message(), fmt.Sprint(status)) {
				t.Errorf("%s, %d: %s: %s", u.settings, status, result.Reason, result.Message())
			}
		})
	}
}

func TestRequestThatNginxResetsIsSentOnce(t *testing.T) {
	var requests atomic.Int32
	counter := probetest.Web(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusTeapot)
	})
	nginx := testserver.Nginx(t, "location / { proxy_pass "+counter+"; proxy_intercept_errors on; error_page 418 = @drop; }", "location @drop { return 444; }")
	r := newRig(t)
	eachTLSUser(t, subject.speaksHTTP, func(t *testing.T, u tlsUser) {
		result := r.Do(u.request(t, fmt.Sprintf("{ca_file: %q}", nginx.CAFile), nginx.TLSAddr))
		if sent := requests.Swap(0); result.Reason != probe.Closed || sent != 1 {
			t.Errorf("%s: %d requests, %s: %s", u.settings, sent, result.Reason, result.Message())
		}
	})
}

func TestNamesBeyondASCIIAreConvertedForTLS(t *testing.T) {
	cert, r := testserver.NewCert(t, testserver.CertOptions{Hosts: []string{"localhost", "xn--bcher-kva.test"}}), newRig(t)
	trust := fmt.Sprintf("{ca_file: %q}", cert.CAFile)
	eachTLSUser(t, always, func(t *testing.T, u tlsUser) {
		address := u.secureWeb(t, cert.ServerTLS())
		u.wantThrough(t, r.Do(u.request(t, strings.Replace(trust, "{", "{server_name: Bücher.test, ", 1), address)))
		if u.subject.onNetwork() {
			u.wantThrough(t, r.Do(u.request(t, trust, wideLocalhost+":"+testserver.Port(address))))
		}
		q := u.request(t, trust, address)
		q.Hostname = "Bücher.test"
		if _, ignores := q.Module.Kind.(probe.IgnoresHostname); !ignores && q.Module.Kind.AdmitHostname(q.Hostname, nil) == nil {
			u.wantThrough(t, r.Do(q))
		}
	})
}

const (
	controls        = "a\x1b[2J\u202eb"
	spelledControls = `a\x1b[2J\u202eb`
)

func wantSpelledOut(t *testing.T, result probe.Result) {
	t.Helper()
	if shown := shownOf(t, result); strings.ContainsAny(shown, "\x1b\u202e") || !strings.Contains(fmt.Sprint(probetest.Series(t, result)), spelledControls) {
		t.Errorf("it shows %q", shown)
	}
}

func TestControlCharactersOfACertificateAreSpelledOut(t *testing.T) {
	config, _ := selfSigned(t, "-utf8", "-subj", "/CN="+controls)
	r := newRig(t)
	eachTLSUser(t, always, func(t *testing.T, u tlsUser) {
		for _, trust := range []string{"{insecure_skip_verify: true}", "{}"} {
			wantSpelledOut(t, r.Do(u.request(t, trust, u.secureWeb(t, config))))
		}
	})
}

func TestControlCharactersOfAnAnswerAreSpelledOut(t *testing.T) {
	r := newRig(t)
	eachProber(t, subject.onStreams, func(t *testing.T, s subject) {
		address := probetest.ServeOn(t, s.network, listenAddress(t, s.network), func(conn net.Conn) { fmt.Fprint(conn, controls+"\r\n\r\n") })
		if shown := shownOf(t, r.Probe(s.module(s.waits), s.scheme+address)); strings.ContainsAny(shown, "\x1b\u202e") {
			t.Errorf("it shows %q", shown)
		}
	})
	wantSpelledOut(t, r.Probe(probetest.TCP(`{expect: '.+', labels: [{name: said, value: '${0}'}]}`), probetest.Saying(t, controls+"\n")))
	json := subject{name: "json", example: examples["json"]}
	wantSpelledOut(t, r.Probe(json.module(), probetest.Answering(t, `{"a": 1, "name": "a\u001b[2J\u202eb"}`)))
	chip := filepath.Dir(probetest.TempFile(t, "temp1_input", "1000"))
	probetest.WriteFile(t, filepath.Join(chip, "name"), "chip")
	probetest.WriteFile(t, filepath.Join(chip, "temp1_label"), controls)
	wantSpelledOut(t, r.Probe("{prober: hwmon}", chip))
}
