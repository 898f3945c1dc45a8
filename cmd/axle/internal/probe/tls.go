package probe

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// AddTLS adds the samples of a finished handshake.
func (p *Report) AddTLS(state *tls.ConnectionState) {
	var lastChain time.Time // without verification it stays in the year 1, as in blackbox_exporter
	for _, chain := range state.VerifiedChains {
		if expiry := firstExpiry(chain); expiry.After(lastChain) {
			lastChain = expiry
		}
	}
	version, cipher := tls.VersionName(state.Version), tls.CipherSuiteName(state.CipherSuite)
	p.AddCertificates(state.PeerCertificates)
	p.Add(descChainExpiry, float64(lastChain.Unix()))
	p.AddTLSVersion(state.Version)
	p.Add(descTLSCipher, 1, Label{"cipher", cipher})
	p.Note(version + " with " + cipher)
}

// AddCertificates adds what the peer's certificates say, whether or not they were verified.
func (p *Report) AddCertificates(certificates []*x509.Certificate) {
	if len(certificates) == 0 {
		return
	}
	p.Add(descCertExpiry, float64(firstExpiry(certificates).Unix()))
	p.Add(descChain, 1, CertificateLabels(certificates[0])...)
}

// AddTLSVersion adds probe_tls_version_info, for a prober that gives less than AddTLS.
func (p *Report) AddTLSVersion(version uint16) {
	p.Add(descTLSVersion, 1, Label{"version", tls.VersionName(version)})
}

// CertificateLabels returns the labels that name a certificate.
func CertificateLabels(leaf *x509.Certificate) []Label {
	fingerprint := sha256.Sum256(leaf.Raw)
	valid := func(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }
	return Labels(
		"fingerprint_sha256", hex.EncodeToString(fingerprint[:]),
		"issuer", valid(leaf.Issuer.String()),
		"serialnumber", hex.EncodeToString(leaf.SerialNumber.Bytes()),
		"subject", valid(leaf.Subject.String()),
		"subjectalternative", valid(strings.Join(leaf.DNSNames, ",")))
}

func firstExpiry(certificates []*x509.Certificate) time.Time {
	var first time.Time
	for i, c := range certificates {
		if i == 0 || c.NotAfter.Before(first) {
			first = c.NotAfter
		}
	}
	return first
}

// PeerCertificates keeps what a server showed in a handshake, which is worth reporting
// though the handshake or the request then fails. Any goroutine may use it.
type PeerCertificates struct {
	seen atomic.Pointer[[]*x509.Certificate]
}

// Config returns a copy of a module's TLS settings for one connection. The name counts unless they have their own.
func (w *PeerCertificates) Config(module *tls.Config, serverName string) *tls.Config {
	c := module.Clone()
	c.ServerName = cmp.Or(c.ServerName, ASCIIHost(serverName))
	c.VerifyConnection = func(state tls.ConnectionState) error {
		w.seen.Store(&state.PeerCertificates)
		return nil
	}
	return c
}

// WatchTLS is PeerCertificates.Config for a probe with one connection, which reports the certificates however it ends.
func (r *Run) WatchTLS(module *tls.Config, serverName string) *tls.Config {
	r.ReportCertificates(new(PeerCertificates))
	return r.certificates.Config(module, serverName)
}

// ReportCertificates has the run report what c holds when it ends.
func (r *Run) ReportCertificates(c *PeerCertificates) { r.certificates = c }

// AddTo adds the certificates that were seen since its last call, unless the report has some.
func (w *PeerCertificates) AddTo(p *Report) {
	if seen := w.seen.Swap(nil); seen != nil && !p.hasCertificates() {
		p.AddCertificates(*seen)
	}
}

func (p *Report) hasCertificates() bool {
	return slices.ContainsFunc(p.samples, func(s Sample) bool { return s.Desc == descCertExpiry })
}
