package grpc

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	promconfig "github.com/prometheus/common/config"
	"google.golang.org/grpc/metadata"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/revocation"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

var (
	errTarget = errors.New("the target must be the host or host:port of a gRPC server")

	metadataKey  = regexp.MustCompile(`^[0-9a-z_.-]+$`)
	metadataText = regexp.MustCompile(`^[ -~]*$`)
)

type settings struct {
	Family       probe.Family                   `yaml:",inline"`
	Service      string                         `yaml:"service,omitempty"`
	Metadata     map[string][]promconfig.Secret `yaml:"metadata,omitempty"`
	UseTLS       bool                           `yaml:"tls,omitempty"`
	TLS          promconfig.TLSConfig           `yaml:"tls_config,omitempty"`
	CheckRevoked bool                           `yaml:"check_revoked,omitempty"`

	metadata metadata.MD
}

// New returns the settings of a grpc module.
func New() probe.Kind { return new(settings) }

func (*settings) SetDefaults() {}

func (s *settings) Verify(b setting.Block) {
	if !s.UseTLS && s.CheckRevoked {
		b.Errorf("check_revoked", "check_revoked needs tls: true")
	}
	if !s.UseTLS && b.Has("tls_config") {
		b.Warnf("tls_config", "tls_config has no effect without tls: true")
	}
	s.metadata = metadata.MD{}
	lines := b.Child("metadata")
	for _, name := range slices.Sorted(maps.Keys(s.Metadata)) {
		key := strings.ToLower(name)
		if !metadataKey.MatchString(key) {
			lines.Errorf(name, `a key of metadata may hold only letters, digits, "_", "-" and "."`)
			continue
		}
		for _, value := range s.Metadata[name] {
			if !strings.HasSuffix(key, "-bin") && !metadataText.MatchString(string(value)) {
				lines.Errorf(name, "metadata %q has a character that gRPC forbids, such as a line end", key)
			}
			s.metadata.Append(key, string(value))
		}
	}
}

func (*settings) Lenient()            {}
func (*settings) Reach() probe.Reach  { return probe.Network }
func (s *settings) HoldsSecret() bool { return len(s.metadata) > 0 }

func (s *settings) Labels() []string {
	labels := []string{"phase", "serving_status"}
	if s.UseTLS {
		labels = append(labels, probe.TLSLabels...)
	}
	if s.CheckRevoked {
		labels = append(labels, revocation.Labels...)
	}
	return labels
}

func (*settings) AdmitHostname(string, func(string) bool) error { return nil }
func (*settings) IgnoresHostname()                              {}

// Endpoint takes a URL too, whose scheme says nothing about TLS.
func (s *settings) Endpoint(target string) (host, port string, err error) {
	u, err := probe.URL(target, "http")
	if err != nil {
		return "", "", errTarget
	}
	u.Scheme = "http"
	if s.UseTLS {
		u.Scheme = "https"
	}
	_, port = probe.URLEndpoint(u)
	return u.Hostname(), port, nil
}

func (s *settings) Open(*probe.Env, *probe.Module) probe.Prober {
	return &checker{settings: s, tls: probe.TLSConfig(&s.TLS)}
}
