package probe

import (
	"cmp"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"weak"

	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/cmd/axle/internal/setting"
)

// TLSConfig returns a module's TLS settings. Clone what Get returns before changing it.
func TLSConfig(c *promconfig.TLSConfig) *Fresh[*tls.Config] {
	return &Fresh[*tls.Config]{
		Load:    func() (*tls.Config, error) { return LoadTLS(c) },
		Lasting: c.CAFile+c.CertFile+c.KeyFile == "" && !needsSystemRoots(c),
	}
}

func needsSystemRoots(c *promconfig.TLSConfig) bool {
	return !c.InsecureSkipVerify && c.CA+c.CAFile == ""
}

// built holds TLS settings for as long as something uses them, by their keys and the contents of their files.
var built = struct {
	sync.Mutex
	byContents map[promconfig.TLSConfig]weak.Pointer[tls.Config]
}{byContents: map[promconfig.TLSConfig]weak.Pointer[tls.Config]{}}

// LoadTLS reads the files that c names, and returns the same settings as the last
// time unless one has changed. It blocks. Clone the result before changing it.
func LoadTLS(c *promconfig.TLSConfig) (*tls.Config, error) {
	contents, err := setting.WithContents(*c)
	if err != nil {
		return nil, err
	}
	built.Lock()
	defer built.Unlock()
	if config := built.byContents[contents].Value(); config != nil {
		return config, nil
	}
	config, err := buildTLS(&contents)
	if err != nil {
		return nil, err
	}
	built.byContents[contents] = weak.Make(config)
	runtime.AddCleanup(config, forgetTLS, contents)
	return config, nil
}

// OwnTLS is LoadTLS for a library that writes to the settings.
func OwnTLS(c *promconfig.TLSConfig) (*tls.Config, error) {
	config, err := LoadTLS(c)
	return config.Clone(), err
}

func forgetTLS(contents promconfig.TLSConfig) {
	built.Lock()
	defer built.Unlock()
	if built.byContents[contents].Value() == nil {
		delete(built.byContents, contents)
	}
}

func buildTLS(c *promconfig.TLSConfig) (*tls.Config, error) {
	config, err := promconfig.NewTLSConfig(c)
	if err != nil {
		return nil, err
	}
	config.ServerName = ASCIIHost(config.ServerName)
	if load := config.GetClientCertificate; load != nil { // It would parse the key for each handshake.
		certificate, err := load(nil)
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, err }
	}
	if c.InsecureSkipVerify {
		reachOldDevices(config)
		return config, nil
	}
	config.VerifyPeerCertificate = func(_ [][]byte, chains [][]*x509.Certificate) error { return RefuseWeakChains(chains) }
	if needsSystemRoots(c) {
		// Go remembers a failure to load them, such as a lack of descriptors, for good. This call tries again.
		config.RootCAs, err = x509.SystemCertPool()
		if err != nil {
			return nil, fmt.Errorf("loading the system's root certificates: %w", err)
		}
	}
	return config, nil
}

// reachOldDevices allows what Go has switched off, which can do no harm where the peer is not verified anyway. Go
// still prefers the better choices.
func reachOldDevices(config *tls.Config) {
	config.MinVersion = cmp.Or(config.MinVersion, tls.VersionTLS10)
	config.Renegotiation = tls.RenegotiateFreelyAsClient
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		config.CipherSuites = append(config.CipherSuites, suite.ID)
	}
}

// RefuseWeakChains refuses the verified chains that Go would, were it not for the command's GODEBUG settings.
func RefuseWeakChains(chains [][]*x509.Certificate) error {
	if len(chains) == 0 || slices.ContainsFunc(chains, func(chain []*x509.Certificate) bool { return weaknessOf(chain) == nil }) {
		return nil
	}
	return &tls.CertificateVerificationError{UnverifiedCertificates: chains[0], Err: weaknessOf(chains[0])}
}

func weaknessOf(chain []*x509.Certificate) error {
	for _, c := range chain {
		if key, ok := c.PublicKey.(*rsa.PublicKey); ok && key.N.BitLen() < 1024 {
			return fmt.Errorf("a certificate has an RSA key of only %d bits", key.N.BitLen())
		}
		if c.SerialNumber.Sign() < 0 {
			return errors.New("a certificate has a negative serial number")
		}
	}
	return nil
}
