package snmp

import (
	"slices"
	"strings"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// defaultTimeout lets a slow device finish, and a lost request be repeated a few times.
const defaultTimeout = 30 * time.Second

type settings struct {
	Modules []string     `yaml:"modules"`
	Auth    authChoice   `yaml:"auth"`
	Family  probe.Family `yaml:",inline"`

	library *Library
	modules []*module
	auth    *auth

	// Of a request of /snmp.
	exported        bool
	context         string
	contextEngineID []byte
}

// An authChoice is the name of one of the library's auths, or an auth of the module's own.
type authChoice auth

func (c *authChoice) SetDefaults()           { (*auth)(c).SetDefaults() }
func (c *authChoice) SetText(name string)    { *c = authChoice{name: name} }
func (c *authChoice) Verify(b setting.Block) { (*auth)(c).Verify(b) }

// MarshalYAML shows the choice as it was written.
func (c authChoice) MarshalYAML() (any, error) {
	if c.identity == "" {
		return c.name, nil
	}
	return auth(c), nil
}

func (s *settings) SetDefaults() {
	s.Modules, s.Auth.name, s.Family.Preferred = []string{"system", "interfaces"}, defaultAuth, "ip4"
}

func (s *settings) Verify(b setting.Block) {
	if len(s.Modules) == 0 && !b.Faulty() {
		b.Errorf("modules", "modules is empty; without the key it is [system, interfaces]")
	}
	for _, name := range s.Modules {
		if err := s.addModule(name); err != nil {
			b.Errorf("modules", "%v", err)
		}
	}
	s.auth = (*auth)(&s.Auth)
	if s.Auth.identity != "" {
		s.auth.expand(b.Child("auth"), s.library.options.ExpandVariables)
	} else if named, err := s.library.auth(s.Auth.name); err == nil {
		s.auth = named
	} else {
		b.Errorf("auth", "%v", err)
	}
	b.DependOn(s.auth.identity)
	for _, m := range s.modules {
		b.DependOn(m.digest)
		for name := range m.Names() {
			if strings.HasPrefix(name, "probe_") || strings.HasPrefix(name, "axle_") {
				b.Errorf("modules", "the metric %s of SNMP module %q has a name that axle keeps for itself", name, m.labels[0].Value)
			}
		}
	}
}

// addModule ignores a module that it has already.
func (s *settings) addModule(name string) error {
	m, err := s.library.module(name)
	if err == nil && !slices.Contains(s.modules, m) {
		s.modules = append(s.modules, m)
	}
	return err
}

// WithAuth implements probe.AuthChooser.
func (s *settings) WithAuth(name string) (probe.Kind, string, error) {
	chosen, err := s.library.auth(name)
	if err != nil {
		return nil, "", err
	}
	variant := *s
	variant.Auth, variant.auth = authChoice{name: name}, chosen
	return &variant, chosen.identity, nil
}

func (*settings) Reach() probe.Reach            { return probe.Network }
func (*settings) DefaultTimeout() time.Duration { return defaultTimeout }
func (*settings) Timestamped()                  {}
func (s *settings) HoldsSecret() bool           { return s.auth.isSecret() }

func (*settings) AdmitHostname(string, func(string) bool) error { return errHostname }

func (*settings) Endpoint(target string) (host, port string, err error) {
	a, err := parseTarget(target)
	return a.host, a.port, err
}

// Pace implements probe.Costly. It is about twice the CPU time of a walk of a switch.
func (*settings) Pace() time.Duration { return 5 * time.Millisecond }

// Gives implements probe.Predictable.
func (s *settings) Gives(metric string) bool {
	return slices.ContainsFunc(s.modules, func(m *module) bool { return m.Gives(metric) }) ||
		probe.Among(metric, probe.ConnectionMetrics, []*probe.Desc{descDuration, descWalkDuration, descSent, descRetried, descValues, descSkipped})
}

func (s *settings) Labels() []string {
	labels := []string{"module"}
	for _, m := range s.modules {
		labels = append(labels, m.Labels()...)
	}
	return labels
}

func (s *settings) Open(env *probe.Env, _ *probe.Module) probe.Prober {
	return &prober{
		settings: s, network: probe.PerLoop(env, newNetwork),
		credentials: probe.Fresh[*credentials]{Load: s.auth.load, Lasting: !s.auth.readsFiles()},
	}
}
