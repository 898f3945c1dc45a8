package redfish

import (
	"errors"
	"slices"
	"time"

	"github.com/axle/axle/internal/poller/probe"
	"github.com/axle/axle/internal/poller/probers/sensor"
	"github.com/axle/axle/internal/poller/setting"

	promconfig "github.com/prometheus/common/config"
)

// Settings are those of a redfish module.
type Settings struct {
	Username     string                      `yaml:"username,omitempty"` // empty: no session
	Password     promconfig.Secret           `yaml:"password,omitempty"`
	PasswordFile string                      `yaml:"password_file,omitempty"`
	Client       promconfig.HTTPClientConfig `yaml:",inline"`
}

// New returns the prober's empty settings.
func New() probe.Kind { return new(Settings) }

// SetDefaults implements probe.Kind.
func (*Settings) SetDefaults() {}

// Verify implements probe.Kind.
func (s *Settings) Verify(b setting.Block) {
	b.Exclusive("password", "password_file")
	b.File("password_file", &s.PasswordFile)
	if (s.Username != "") != (s.Password != "" || s.PasswordFile != "") && !b.Faulty() {
		b.Errorf("username", "a session needs both username and one of password and password_file")
	}
}

// Reach implements probe.Kind.
func (*Settings) Reach() probe.Reach { return probe.Network }

// Endpoint implements probe.Kind.
func (*Settings) Endpoint(target string) (host, port string, err error) {
	u, err := probe.URL(target, "https")
	if err == nil {
		host, port = probe.URLEndpoint(u)
	}
	return host, port, err
}

// AdmitHostname implements probe.Kind.
func (*Settings) AdmitHostname(string, func(string) bool) error {
	return errors.New("takes no hostname parameter; set server_name in its tls_config")
}

// HoldsSecret implements probe.Kind.
func (s *Settings) HoldsSecret() bool {
	c := &s.Client
	return s.Username != "" || c.BasicAuth != nil || c.Authorization != nil || c.OAuth2 != nil || c.HTTPHeaders != nil
}

// Labels implements probe.Kind.
func (*Settings) Labels() []string { return slices.Concat(probe.TLSLabels, sensor.Labels) }

// DefaultTimeout implements probe.Slow.
func (*Settings) DefaultTimeout() time.Duration { return 2 * time.Minute }
