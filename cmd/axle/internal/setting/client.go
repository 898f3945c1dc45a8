package setting

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	promconfig "github.com/prometheus/common/config"
)

// verifyPrometheus is Verify for the types of prometheus/common, which have none.
func verifyPrometheus(b Block, settings any) {
	switch c := settings.(type) {
	case *promconfig.HTTPClientConfig:
		b.File("bearer_token_file", &c.BearerTokenFile)
		if err := c.Validate(); err != nil {
			b.Errorf("", "%v", err)
		}
	case *promconfig.BasicAuth:
		b.File("username_file", &c.UsernameFile)
		b.File("password_file", &c.PasswordFile)
		b.refuseRefs(c.UsernameRef, c.PasswordRef)
	case *promconfig.Authorization:
		b.File("credentials_file", &c.CredentialsFile)
		b.refuseRefs(c.CredentialsRef)
	case *promconfig.Header:
		for i := range c.Files {
			b.File("files", &c.Files[i])
		}
	case *promconfig.TLSConfig:
		verifyTLS(c, b)
	case *promconfig.OAuth2:
		verifyOAuth2(c, b)
	}
}

func (b Block) refuseRefs(refs ...string) {
	if cmp.Or(refs...) != "" {
		b.Lack("a secret manager (for a key that ends in _ref)")
	}
}

func verifyTLS(c *promconfig.TLSConfig, b Block) {
	b.File("ca_file", &c.CAFile)
	b.File("cert_file", &c.CertFile)
	b.File("key_file", &c.KeyFile)
	b.refuseRefs(c.CARef, c.CertRef, c.KeyRef)
	if err := c.Validate(); err != nil && !b.Faulty() {
		b.Errorf("", "%v", err)
	}
	if c.MaxVersion != 0 && c.MaxVersion < c.MinVersion {
		b.Errorf("max_version", "max_version is below min_version")
	}
	if b.Faulty() {
		return
	}
	if err := Once(b, *c, func() error { return usableTLS(c) }); err != nil {
		b.Warnf("", "tls_config cannot be used, so its probes will be skipped: %v", err)
	}
}

// usableTLS loads the certificates and the key as a probe will. A file that
// cannot be read has a warning of its own.
func usableTLS(c *promconfig.TLSConfig) error {
	unreadable := func(path string) bool {
		_, err := ReadRegularFile(path)
		return path != "" && err != nil
	}
	if c.CARef+c.CertRef+c.KeyRef != "" || slices.ContainsFunc([]string{c.CAFile, c.CertFile, c.KeyFile}, unreadable) {
		return nil
	}
	contents, err := WithContents(*c)
	if err == nil {
		_, err = promconfig.NewTLSConfig(&contents)
	}
	return err
}

// WithContents returns TLS settings that hold the text of their files in place of the files' names. It blocks.
func WithContents(c promconfig.TLSConfig) (promconfig.TLSConfig, error) {
	for _, file := range []struct{ path, text *string }{{&c.CAFile, &c.CA}, {&c.CertFile, &c.Cert}, {&c.KeyFile, (*string)(&c.Key)}} {
		if *file.path == "" {
			continue
		}
		text, err := ReadText(*file.path)
		if err != nil {
			return c, err
		}
		if !strings.Contains(text, "-----BEGIN ") { // An empty file would pass for no file at all.
			return c, fmt.Errorf("%s is not in PEM format", *file.path)
		}
		*file.path, *file.text = "", text
	}
	return c, nil
}

const jwtGrant = "urn:ietf:params:oauth:grant-type:jwt-bearer"

func verifyOAuth2(c *promconfig.OAuth2, b Block) {
	b.File("client_secret_file", &c.ClientSecretFile)
	b.File("client_certificate_key_file", &c.ClientCertificateKeyFile)
	b.refuseRefs(c.ClientSecretRef, c.ClientCertificateKeyRef)
	if err := c.Validate(); err != nil {
		b.Errorf("", "%v", err)
	}
	if !slices.Contains([]string{"", "client_credentials", jwtGrant}, c.GrantType) {
		b.Warnf("grant_type", "grant_type %q counts as client_credentials; the only other is %s", c.GrantType, jwtGrant)
	}
	unused := []string{
		"client_certificate_key", "client_certificate_key_file", "client_certificate_key_id", "signature_algorithm", "iss", "audience", "claims",
	}
	if c.GrantType == jwtGrant {
		unused = []string{"client_secret", "client_secret_file"}
	}
	for _, key := range unused {
		if b.Has(key) {
			b.Warnf(key, "%s has no effect with this grant_type", key)
		}
	}
}
