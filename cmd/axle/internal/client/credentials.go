package client

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	promconfig "github.com/prometheus/common/config"
	"golang.org/x/net/http/httpguts"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// HoldsSecret reports whether the settings send a target a credential. Those for a proxy go only to the proxy.
func HoldsSecret(c *promconfig.HTTPClientConfig) bool {
	if c.HTTPHeaders != nil {
		for name := range c.HTTPHeaders.Headers {
			if IsSecretHeader(c, name) {
				return true
			}
		}
	}
	return c.BasicAuth != nil || c.Authorization != nil || c.OAuth2 != nil
}

// IsSecretHeader reports whether a header may hold a credential: by its name, or because http_headers gives it secrets or files.
func IsSecretHeader(c *promconfig.HTTPClientConfig, name string) bool {
	if c.HTTPHeaders != nil {
		for written, h := range c.HTTPHeaders.Headers {
			if strings.EqualFold(written, name) && len(h.Secrets)+len(h.Files) > 0 {
				return true
			}
		}
	}
	return !setting.IsPublicHeader(name)
}

// ReadsFiles reports whether Header does.
func ReadsFiles(c *promconfig.HTTPClientConfig) bool {
	if c.HTTPHeaders != nil {
		for _, h := range c.HTTPHeaders.Headers {
			if len(h.Files) > 0 {
				return true
			}
		}
	}
	return c.Authorization != nil && c.Authorization.CredentialsFile != "" ||
		c.BasicAuth != nil && c.BasicAuth.UsernameFile+c.BasicAuth.PasswordFile != ""
}

// Header returns the fields that come from basic_auth, authorization and http_headers. Its error is no fault of a target's.
func Header(c *promconfig.HTTPClientConfig) (http.Header, error) {
	var secrets secretReader
	carrier := http.Request{Header: http.Header{}}
	if a := c.Authorization; a != nil {
		carrier.Header.Set("Authorization", a.Type+" "+secrets.read(a.Credentials, a.CredentialsFile, a.CredentialsRef))
	}
	if a := c.BasicAuth; a != nil {
		carrier.SetBasicAuth(
			secrets.read(promconfig.Secret(a.Username), a.UsernameFile, a.UsernameRef), secrets.read(a.Password, a.PasswordFile, a.PasswordRef))
	}
	if c.HTTPHeaders != nil {
		for name, h := range c.HTTPHeaders.Headers {
			values := slices.Clone(h.Values)
			for _, secret := range h.Secrets {
				values = append(values, string(secret))
			}
			for _, file := range h.Files {
				values = append(values, secrets.read("", file, ""))
			}
			name = http.CanonicalHeaderKey(name)
			carrier.Header[name] = append(carrier.Header[name], values...)
		}
	}
	for name, values := range carrier.Header {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(strings.Join(values, "")) {
			return nil, probe.Failf(probe.Local, "header %q has a character that HTTP forbids, such as a line end", name)
		}
	}
	return carrier.Header, secrets.err
}

// secretReader reads secrets in any of their forms, and keeps the first error.
type secretReader struct{ err error }

func (r *secretReader) read(text promconfig.Secret, file, ref string) string {
	var contents string
	var err error
	switch {
	case file != "":
		contents, err = setting.ReadText(file)
	case ref != "":
		err = errors.New("axle has no store of secrets to refer to")
	default:
		return string(text)
	}
	if err != nil && r.err == nil {
		r.err = probe.NoSecret(fmt.Errorf("reading a secret: %w", err))
	}
	return strings.TrimSpace(contents)
}

// Secrets returns what a server may repeat of the credentials in a header, for probe.Report.HideLong.
func Secrets(c *promconfig.HTTPClientConfig, header http.Header) (secrets []string) {
	for name, values := range header {
		for _, value := range values {
			if _, credentials, found := strings.Cut(value, " "); found && strings.HasSuffix(name, "Authorization") {
				value = credentials
			}
			if IsSecretHeader(c, name) {
				secrets = append(secrets, value)
			}
		}
	}
	if _, password, ok := (&http.Request{Header: header}).BasicAuth(); ok {
		secrets = append(secrets, password)
	}
	return secrets
}
