package probe

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"strings"
	"time"
)

// addTLS adds the samples of a finished handshake.
func (o *outcome) addTLS(state *tls.ConnectionState) {
	var lastChain time.Time // without verification it stays in the year 1, as in blackbox_exporter
	for _, chain := range state.VerifiedChains {
		if expiry := firstExpiry(chain); expiry.After(lastChain) {
			lastChain = expiry
		}
	}
	version, cipher := tls.VersionName(state.Version), tls.CipherSuiteName(state.CipherSuite)
	o.addCertificates(state.PeerCertificates)
	o.add(descChainExpiry, float64(lastChain.Unix()))
	o.samples = append(o.samples, info(descTLSVersion, "version", version), info(descTLSCipher, "cipher", cipher))
	o.log.note(version + " with " + cipher)
}

// addCertificates adds what the peer's certificates say, whether or not they were verified.
func (o *outcome) addCertificates(certificates []*x509.Certificate) {
	if len(certificates) == 0 {
		return
	}
	leaf := certificates[0]
	fingerprint := sha256.Sum256(leaf.Raw)
	valid := func(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }
	o.add(descCertExpiry, float64(firstExpiry(certificates).Unix()))
	o.samples = append(o.samples, info(descChain,
		"fingerprint_sha256", hex.EncodeToString(fingerprint[:]),
		"issuer", valid(leaf.Issuer.String()),
		"serialnumber", hex.EncodeToString(leaf.SerialNumber.Bytes()),
		"subject", valid(leaf.Subject.String()),
		"subjectalternative", valid(strings.Join(leaf.DNSNames, ","))))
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
