package testserver

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"time"
)

// Certificates are valid from before the year 2000, where the clock of a
// synctest bubble starts, until long after today.
var (
	validFrom  = time.Date(1990, time.January, 1, 0, 0, 0, 0, time.UTC)
	validUntil = time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// ServerTLS returns a new server configuration with a certificate for the given
// names and IP addresses; with none, for localhost, 127.0.0.1 and ::1.
//
// Keys and certificates are the same in every run and draw on no randomness, so
// they leave a seeded simulation as it is. They protect nothing.
func ServerTLS(hosts ...string) *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{issue(CertOptions{Hosts: hosts})}}
}

// ClientTLS returns a new client configuration that trusts the test authority
// and no other. It leaves ServerName empty.
func ClientTLS() *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(authority(false).Leaf)
	return &tls.Config{RootCAs: roots}
}

// CertOptions describes a certificate. The zero value is that of ServerTLS().
type CertOptions struct {
	Hosts     []string  // names and IP addresses; none: localhost, 127.0.0.1 and ::1
	NotAfter  time.Time // zero: the year 2100
	Untrusted bool      // signed by an authority that ClientTLS and CAFile lack
}

// A Cert is a certificate for a server or a client, with its PEM files.
type Cert struct {
	tls.Certificate
	CertFile, KeyFile string
	CAFile            string // the authority that ClientTLS trusts
}

// NewCert makes a certificate, and files for it that last until the test ends.
func NewCert(t T, o CertOptions) *Cert {
	t.Helper()
	return writeCert(newFolder(t), o)
}

// ServerTLS returns a new server configuration that presents c.
func (c *Cert) ServerTLS() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{c.Certificate}}
}

func writeCert(f folder, o CertOptions) *Cert {
	f.t.Helper()
	write := func(name, kind string, der []byte) string {
		return f.write(name, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	cert := issue(o)
	return &Cert{
		Certificate: cert,
		CertFile:    write("cert.pem", "CERTIFICATE", cert.Leaf.Raw),
		KeyFile:     write("key.pem", "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(cert.PrivateKey))),
		CAFile:      write("ca.pem", "CERTIFICATE", authority(false).Leaf.Raw),
	}
}

func authority(untrusted bool) *tls.Certificate {
	name := "axle test authority"
	if untrusted {
		name = "axle untrusted authority"
	}
	cert := sign(&x509.Certificate{
		Subject:  pkix.Name{CommonName: name},
		NotAfter: validUntil,
		KeyUsage: x509.KeyUsageCertSign,
		IsCA:     true,
	}, nil)
	return &cert
}

func issue(o CertOptions) tls.Certificate {
	if len(o.Hosts) == 0 {
		o.Hosts = []string{"localhost", "127.0.0.1", "::1"}
	}
	if o.NotAfter.IsZero() {
		o.NotAfter = validUntil
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: o.Hosts[0]},
		NotAfter:    o.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range o.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return sign(template, authority(o.Untrusted))
}

// sign completes template with a key and serial number derived from it, and has
// issuer sign it, or the new key itself if issuer is nil.
func sign(template *x509.Certificate, issuer *tls.Certificate) tls.Certificate {
	seed := sha256.Sum256(fmt.Append(nil, template.Subject, template.DNSNames, template.IPAddresses, template.NotAfter.Unix()))
	key := must(ecdsa.ParseRawPrivateKey(elliptic.P256(), seed[:]))
	template.SerialNumber = new(big.Int).SetBytes(seed[:8])
	template.NotBefore = validFrom
	template.BasicConstraintsValid = true

	parent, signer := template, key
	if issuer != nil {
		parent, signer = issuer.Leaf, issuer.PrivateKey.(*ecdsa.PrivateKey)
	}
	der := must(x509.CreateCertificate(nil, template, parent, key.Public(), repeatableSigner{signer}))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: must(x509.ParseCertificate(der))}
}

// A repeatableSigner signs as RFC 6979 says, without randomness.
type repeatableSigner struct{ *ecdsa.PrivateKey }

func (s repeatableSigner) Sign(_ io.Reader, digest []byte, o crypto.SignerOpts) ([]byte, error) {
	return s.PrivateKey.Sign(nil, digest, o)
}

// must is for steps that only a mistake in a test can make fail.
func must[V any](v V, err error) V {
	if err != nil {
		panic("testserver: make a certificate: " + err.Error())
	}
	return v
}
