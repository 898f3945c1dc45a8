package redfish

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
	"github.com/axle/axle/cmd/axle/internal/setting"

	promconfig "github.com/prometheus/common/config"
)

// When a poll reads the parts: storage, memory, processors and cards.
const (
	onFault       = "on_fault" // the default: a few in each poll, and all when the health above them changes
	allComponents = "all"
)

// Settings are those of a redfish module.
type Settings struct {
	Username     string                      `yaml:"username,omitempty"` // empty: no session
	Password     promconfig.Secret           `yaml:"password,omitempty"`
	PasswordFile string                      `yaml:"password_file,omitempty"`
	PasswordEnv  string                      `yaml:"password_env,omitempty"`
	Components   string                      `yaml:"components,omitempty"`
	Client       promconfig.HTTPClientConfig `yaml:",inline"`
}

// New returns the prober's empty settings.
func New() probe.Kind { return new(Settings) }

// SetDefaults implements probe.Kind.
func (*Settings) SetDefaults() {}

// Verify implements probe.Kind.
func (s *Settings) Verify(b setting.Block) {
	b.Exclusive("password", "password_file")
	b.Exclusive("password", "password_env")
	b.Exclusive("password_file", "password_env")
	b.File("password_file", &s.PasswordFile)
	if (s.Username != "") != (s.Password != "" || s.PasswordFile != "" || s.PasswordEnv != "") && !b.Faulty() {
		b.Errorf("username", "a session needs both username and one of password, password_file and password_env")
	}
	if s.PasswordEnv != "" && !variableName.MatchString(s.PasswordEnv) { // which may be the password itself, and so is not quoted
		b.Errorf("password_env", "password_env must be the bare name of a variable, such as BMC_PASSWORD")
	} else if s.PasswordEnv != "" && os.Getenv(s.PasswordEnv) == "" {
		b.Warnf("password_env", "the variable %s is not set", s.PasswordEnv)
	}
	if !slices.Contains([]string{"", onFault, allComponents}, s.Components) {
		b.Errorf("components", "components must be %q or %q, not %q", onFault, allComponents, s.Components)
	}
}

var variableName = regexp.MustCompile(`^[a-zA-Z_]\w*$`)

// password returns the session's password as it is now.
func (s *Settings) password() (string, error) {
	if s.PasswordEnv == "" {
		return readPassword(s.Password, s.PasswordFile)
	}
	if password := os.Getenv(s.PasswordEnv); password != "" {
		return password, nil
	}
	return "", fmt.Errorf("%w: the variable %s is not set", ErrSettings, s.PasswordEnv)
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

// Guarded implements probe.Guarded.
func (*Settings) Guarded() {}

// Labels implements probe.Kind.
func (*Settings) Labels() []string { return slices.Concat(probe.TLSLabels, sensor.Labels) }

// DefaultTimeout implements probe.Slow.
func (*Settings) DefaultTimeout() time.Duration { return 2 * time.Minute }

// Gives implements probe.Predictable.
func (*Settings) Gives(metric string) bool {
	return sensor.IsBuiltIn(metric) || probe.Among(metric, probe.ConnectionMetrics)
}
