package probers_test

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
)

const revokedSerial = 666

// An authority issues certificates, and serves revocation lists for them.
type authority struct {
	t           *testing.T
	certificate *x509.Certificate
	key         ed25519.PrivateKey
	file, url   string

	fetches, withCredentials atomic.Int64
}

func newAuthority(t *testing.T) *authority {
	t.Helper()
	a := &authority{t: t}
	a.certificate, a.key = a.sign(&x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "authority"},
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	})
	a.file = probetest.TempFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.certificate.Raw})))
	_, stranger, _ := ed25519.GenerateKey(nil)
	lists := map[string][]byte{
		"/current": a.list(-time.Hour, time.Hour, a.key),
		"/stale":   a.list(-2*time.Hour, -time.Hour, a.key),
		"/future":  a.list(time.Hour, 2*time.Hour, a.key),
		"/forged":  a.list(-time.Hour, time.Hour, stranger),
		"/garbled": []byte("no list"),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.fetches.Add(1)
		if r.Header.Get("Authorization")+r.Header.Get("X-Key") != "" {
			a.withCredentials.Add(1)
		}
		switch list, ok := lists[r.URL.Path]; {
		case ok:
			_, _ = w.Write(list)
		case r.URL.Path == "/hung":
			<-r.Context().Done()
		case r.URL.Path == "/endless":
			for err, chunk := error(nil), make([]byte, 1<<16); err == nil; {
				_, err = w.Write(chunk)
			}
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	a.url = server.URL
	return a
}

// sign has the authority sign template, or the new key itself if there is no authority yet.
func (a *authority) sign(template *x509.Certificate) (*x509.Certificate, ed25519.PrivateKey) {
	public, key, _ := ed25519.GenerateKey(nil)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	parent, signer := a.certificate, a.key
	if parent == nil {
		parent, signer = template, key
	}
	der, err := x509.CreateCertificate(nil, template, parent, public, signer)
	if err == nil {
		template, err = x509.ParseCertificate(der)
	}
	if err != nil {
		a.t.Fatal(err)
	}
	return template, key
}

func (a *authority) list(from, until time.Duration, key ed25519.PrivateKey) []byte {
	now := time.Now()
	der, err := x509.CreateRevocationList(nil, &x509.RevocationList{
		Number: big.NewInt(1), ThisUpdate: now.Add(from), NextUpdate: now.Add(until),
		RevokedCertificateEntries: []x509.RevocationListEntry{{SerialNumber: big.NewInt(revokedSerial), RevocationTime: now}},
	}, a.certificate, key)
	if err != nil {
		a.t.Fatal(err)
	}
	return der
}

// issue returns a server's settings, with a certificate that names the lists at these paths.
func (a *authority) issue(serial int64, paths ...string) *tls.Config {
	template := &x509.Certificate{
		SerialNumber: big.NewInt(serial), Subject: pkix.Name{CommonName: "server"},
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	for _, path := range paths {
		template.CRLDistributionPoints = append(template.CRLDistributionPoints, a.url+path)
	}
	certificate, key := a.sign(template)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate.Raw}, PrivateKey: key}}}
}

// serve returns the host and port of a web server with a certificate from issue.
func (a *authority) serve(serial int64, paths ...string) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.TLS = a.issue(serial, paths...)
	server.StartTLS()
	a.t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// serveSocket is serve for a unix socket.
func (a *authority) serveSocket(serial int64, paths ...string) string {
	listener, err := net.Listen("unix", filepath.Join(a.t.TempDir(), "s"))
	if err != nil {
		a.t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{ReadHeaderTimeout: time.Minute}, TLS: a.issue(serial, paths...)}
	server.StartTLS()
	a.t.Cleanup(server.Close)
	return listener.Addr().String()
}
