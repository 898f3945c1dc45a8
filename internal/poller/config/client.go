package config

import (
	"slices"
	"strings"

	promconfig "github.com/prometheus/common/config"
)

// CloneClient returns client settings for one transport, which writes to those that it is given.
func CloneClient(c promconfig.HTTPClientConfig) promconfig.HTTPClientConfig {
	if c.OAuth2 != nil {
		c.OAuth2 = new(*c.OAuth2)
	}
	return c
}

func verifyClient(c *promconfig.HTTPClientConfig, b block) {
	err := c.Validate()
	if err == nil {
		return
	}
	// The library's messages name the keys, which gives the line.
	for _, e := range b.entries {
		if strings.Contains(err.Error(), e.key) {
			b.errorf(e.key, "%v", err)
			return
		}
	}
	b.errorf("http_headers", "%v", err)
}

func verifyTLS(c *promconfig.TLSConfig, b block) {
	if err := c.Validate(); err != nil && !b.faulty() {
		b.errorf("", "%v", err)
	}
	if c.MaxVersion != 0 && c.MaxVersion < c.MinVersion {
		b.errorf("max_version", "max_version is below min_version")
	}
	if b.faulty() {
		return
	}
	if err := usableTLS(c); err != nil {
		b.warnf("", "tls_config cannot be used, so its probes will be skipped: %v", err)
	}
}

// usableTLS loads the certificates and the key as a probe will. A file that
// cannot be read has a warning of its own.
func usableTLS(c *promconfig.TLSConfig) error {
	unreadable := func(path string) bool {
		_, err := readRegularFile(path)
		return path != "" && err != nil
	}
	if c.CARef+c.CertRef+c.KeyRef != "" || slices.ContainsFunc([]string{c.CAFile, c.CertFile, c.KeyFile}, unreadable) {
		return nil
	}
	_, err := promconfig.NewTLSConfig(c)
	return err
}

const jwtGrant = "urn:ietf:params:oauth:grant-type:jwt-bearer"

func verifyOAuth2(c *promconfig.OAuth2, b block) {
	if err := c.Validate(); err != nil {
		b.errorf("", "%v", err)
	}
	if !slices.Contains([]string{"", "client_credentials", jwtGrant}, c.GrantType) {
		b.warnf("grant_type", "grant_type %q counts as client_credentials; the only other is %s", c.GrantType, jwtGrant)
	}
	unused := []string{
		"client_certificate_key", "client_certificate_key_file", "client_certificate_key_id", "signature_algorithm", "iss", "audience", "claims",
	}
	if c.GrantType == jwtGrant {
		unused = []string{"client_secret", "client_secret_file"}
	}
	for _, key := range unused {
		if b.has(key) {
			b.warnf(key, "%s has no effect with this grant_type", key)
		}
	}
}
