// These are the command's own settings.

//go:debug x509negativeserial=1
//go:debug rsa1024min=0

package probers_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/internal/testserver"
)

// A tlsUser is one way in which a prober speaks TLS.
type tlsUser struct {
	module, scheme string // the module lacks its tls_config
	beyond         string // the reasons with which it may end once it is past the handshake of an ordinary web server
}

var httpUsers = []tlsUser{
	{`{prober: http, http: {tls_config: %s}}`, "https://", ""},
	{`{prober: http, http: {enable_http2: false, tls_config: %s}}`, "https://", ""},
	{`{prober: json, json: {values: [{metric: sensor_a, value: a}], tls_config: %s}}`, "https://", ""},
	{`{prober: redfish, redfish: {tls_config: %s}}`, "https://", "parse"},
	{`{prober: websocket, websocket: {http_config: {tls_config: %s}}}`, "wss://", "status"},
}

var tlsUsers = append([]tlsUser{
	{`{prober: tcp, tcp: {tls: true, tls_config: %s}}`, "", ""},
	// The length of the first label is a line end, so a web server answers.
	{`{prober: dns, dns: {query_name: ten-letter.test, transport_protocol: tcp, dns_over_tls: true, tls_config: %s}}`, "", "closed parse"},
}, httpUsers...)

func (u tlsUser) probe(r *probetest.Rig, settings, address string) probe.Result {
	return r.Probe(fmt.Sprintf(u.module, settings), u.scheme+address)
}

func (u tlsUser) wantThrough(t *testing.T, result probe.Result) {
	t.Helper()
	if result.Reason != probe.None && !strings.Contains(u.beyond, result.Reason.String()) {
		t.Errorf("%s: %s: %s", u.module, result.Reason, result.Message())
	}
}

func (u tlsUser) wantTLSFailure(t *testing.T, result probe.Result, withExpiry bool) {
	t.Helper()
	if _, has := probetest.Series(t, result)["probe_ssl_earliest_cert_expiry"]; result.Reason != probe.TLS || has != withExpiry {
		t.Errorf("%s: %q, with an expiry: %t: %s", u.module, result.Reason, has, result.Message())
	}
}

func secureWeb(t *testing.T, config *tls.Config) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"a": 1}`) }))
	server.TLS, server.Config.ErrorLog = config, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// selfSigned has OpenSSL make a certificate that Go would not, and returns it with the tls_config that trusts it.
func selfSigned(t *testing.T, options ...string) (config *tls.Config, trust string) {
	cert, key := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	arguments := append([]string{"req", "-x509", "-nodes", "-subj", "/CN=old", "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key}, options...)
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
			r, address := newRig(t), secureWeb(t, config)
			for _, u := range tlsUsers {
				u.wantThrough(t, u.probe(r, "{insecure_skip_verify: true}", address))
				u.wantTLSFailure(t, u.probe(r, trust, address), c.seen)
				if config.MaxVersion != 0 {
					u.wantTLSFailure(t, u.probe(r, "{insecure_skip_verify: true, min_version: TLS13}", address), false)
				}
			}
		})
	}
}

func TestServerThatDemandsACertificateStillGivesItsExpiry(t *testing.T) {
	t.Parallel()
	cert, r := testserver.NewCert(t, testserver.CertOptions{}), newRig(t)
	config := cert.ServerTLS()
	config.MaxVersion, config.ClientAuth, config.NextProtos = tls.VersionTLS12, tls.RequireAnyClientCert, []string{"http/1.1", "h2"}
	address := secureWeb(t, config)
	without, with := fmt.Sprintf("{ca_file: %q}", cert.CAFile), fmt.Sprintf("{ca_file: %q, cert_file: %q, key_file: %q}", cert.CAFile, cert.CertFile, cert.KeyFile)
	for _, u := range tlsUsers {
		u.wantTLSFailure(t, u.probe(r, without, address), true)
		u.wantThrough(t, u.probe(r, with, address))
	}
	grpc := tlsUser{module: `{prober: grpc, grpc: {tls: true, tls_config: %s}}`}
	grpc.wantTLSFailure(t, grpc.probe(r, without, address), true)
}

func TestOnlyTheProbesTimeoutLimitsAHandshake(t *testing.T) {
	t.Parallel()
	cert, r := testserver.NewCert(t, testserver.CertOptions{}), newRig(t)
	address := secureWeb(t, &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		time.Sleep(10500 * time.Millisecond) // Prometheus's transport gives up after ten seconds.
		return cert.ServerTLS(), nil
	}})
	var results []<-chan probe.Result
	for _, u := range tlsUsers {
		module := r.Module(fmt.Sprintf(u.module, fmt.Sprintf("{ca_file: %q}", cert.CAFile)))
		result, _ := r.Begin(probe.Request{Module: module, Target: u.scheme + address, Timeout: time.Minute})
		results = append(results, result)
	}
	for i, u := range tlsUsers {
		u.wantThrough(t, <-results[i])
	}
}

func TestProxysRefusalHasTheReasonOfItsStatus(t *testing.T) {
	r := newRig(t)
	for status, want := range map[int]probe.Reason{407: probe.Auth, 403: probe.Auth, 502: probe.Status} {
		proxy := probetest.Web(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		for _, u := range httpUsers {
			if result := u.probe(r, "{}, proxy_url: '"+proxy+"'", "127.0.0.1:1"); result.Reason != want || !strings.Contains(result.Message(), fmt.Sprint(status)) {
				t.Errorf("%s, %d: %s: %s", u.module, status, result.Reason, result.Message())
			}
		}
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
	for _, u := range httpUsers {
		result := u.probe(r, fmt.Sprintf("{ca_file: %q}", nginx.CAFile), nginx.TLSAddr)
		if sent := requests.Swap(0); result.Reason != probe.Closed || sent != 1 {
			t.Errorf("%s: %d requests, %s: %s", u.module, sent, result.Reason, result.Message())
		}
	}
}

func TestNamesBeyondASCIIAreConverted(t *testing.T) {
	cert, r := testserver.NewCert(t, testserver.CertOptions{Hosts: []string{"localhost", "xn--bcher-kva.test"}}), newRig(t)
	port, trust := testserver.Port(secureWeb(t, cert.ServerTLS())), fmt.Sprintf("{ca_file: %q}", cert.CAFile)
	for _, u := range tlsUsers {
		u.wantThrough(t, u.probe(r, trust, "ｌｏｃａｌｈｏｓｔ:"+port)) // the only such name that needs no name server
	}
	for _, u := range []tlsUser{tlsUsers[0], httpUsers[0], httpUsers[1]} {
		module := r.Module(fmt.Sprintf(u.module, trust))
		u.wantThrough(t, r.Do(probe.Request{Module: module, Target: u.scheme + "127.0.0.1:" + port, Hostname: "Bücher.test", Timeout: probetest.Patient}))
	}
	for _, module := range []string{"{prober: icmp}", "{prober: grpc}", "{prober: tcp}", "{prober: http}", "{prober: redfish}"} {
		target := "Bücher.test:1"
		if module == "{prober: icmp}" {
			target = "Bücher.test"
		}
		if host, _, err := r.Module(module).Kind.Endpoint(target); host != "xn--bcher-kva.test" {
			t.Errorf("%s dials %q: %v", module, host, err)
		}
	}
}
