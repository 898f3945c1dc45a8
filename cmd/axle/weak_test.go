package main

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"
	"time"

	"github.com/axle/axle/internal/testserver"
)

// selfSigned returns a certificate for 127.0.0.1 with an RSA key of that size, and its PEM text.
func selfSigned(t *testing.T, bits int) (tls.Certificate, string) {
	key, err := rsa.GenerateKey(rand.Reader, bits)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	template.Subject.CommonName = fmt.Sprint(bits)
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func TestWebPortRefusesAWeakClientCertificate(t *testing.T) {
	t.Parallel()
	own := testserver.NewCert(t, testserver.CertOptions{})
	weak, weakText := selfSigned(t, 768)
	strong, strongText := selfSigned(t, 1024)
	p := start(t, newFile(t, "a.yml", greeting), "--web.config.file", newFile(t, "web.yml", fmt.Sprintf(
		"tls_server_config: {cert_file: '%s', key_file: '%s', client_auth_type: RequireAndVerifyClientCert, client_ca_file: '%s'}",
		own.CertFile, own.KeyFile, newFile(t, "ca.pem", weakText+strongText))))
	for want, certificate := range map[int]tls.Certificate{http.StatusForbidden: weak, http.StatusOK: strong} {
		config := testserver.ClientTLS()
		config.Certificates = []tls.Certificate{certificate}
		response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}).Get(p.url + "/config")
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("got %s, want %d", response.Status, want)
		}
	}
}

func TestEveryClientRefusesAWeakServerCertificate(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux does SSL_CERT_FILE give the system's authorities")
	}
	weak, text := selfSigned(t, 768)
	t.Setenv("SSL_CERT_FILE", newFile(t, "ca.pem", text))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Error("it asked for", r.URL) }))
	server.TLS, server.EnableHTTP2, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{weak}}, true, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	plain, _ := newSource(t, "[]")
	oauth := fmt.Sprintf("oauth2: {client_id: a, client_secret: b, token_url: '%s'}", server.URL)
	const why = "RSA key of only 768 bits"
	for _, file := range []string{
		fmt.Sprintf("modules: {m: {prober: http}}\nchecks: [{module: m, http_sd_configs: [{url: '%s'}]}]", server.URL),
		fmt.Sprintf("modules: {m: {prober: http}}\nchecks: [{module: m, http_sd_configs: [{url: '%s', %s}]}]", plain, oauth),
		fmt.Sprintf("modules: {m: {prober: http, http: {%s}}}\nchecks: [{module: m, targets: ['%s']}]", oauth, plain),
	} {
		stdout, stderr := finish(t, exitFailed, "check", newFile(t, "axle.yml", file))
		has(t, stdout+stderr, why)
	}
	start(t, newFile(t, "axle.yml", greeting), "--cluster.etcd="+server.URL, "--cluster.ttl=3s").prints(why)
}
