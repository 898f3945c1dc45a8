package config

import (
	"fmt"

	"github.com/axle/axle/cmd/axle/internal/discovery"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// Discovery is where a check finds targets beyond those of the files.
type Discovery struct {
	HTTP []*discovery.HTTP `yaml:"http_sd_configs,omitempty"`
	DNS  []*discovery.DNS  `yaml:"dns_sd_configs,omitempty"`
}

func (d *Discovery) any() bool { return len(d.HTTP)+len(d.DNS) > 0 }

// bind applies the rules that depend on the check's module.
func (d *Discovery) bind(b setting.Block, m *Module) {
	key := "http_sd_configs"
	if len(d.HTTP) == 0 {
		key = "dns_sd_configs"
	}
	switch {
	case !d.any():
		return
	case m.Kind.Reach() != probe.Network:
		b.Errorf(key, "module %q reaches into this machine, so its targets cannot come from %s", m.Name, key)
	case m.needsOwnList() && m.AllowTargets == nil:
		b.Errorf(key, "module %q sends a secret, so it needs allow_targets to take targets from %s", m.Name, key)
	}
	_, port, err := m.Kind.Endpoint("192.0.2.1")
	for _, dns := range d.DNS {
		dns.Bind(err == nil && port == "")
	}
}

// Origins returns the sources, with names that differ.
func (d *Discovery) Origins(env discovery.Env) (origins []discovery.Origin) {
	for _, http := range d.HTTP {
		origins = append(origins, http.Origin(env))
	}
	for _, dns := range d.DNS {
		origins = append(origins, dns.Origins(env)...)
	}
	seen := map[string]int{}
	for i, o := range origins {
		seen[o.Name]++
		if seen[o.Name] > 1 {
			origins[i].Name = fmt.Sprintf("%s (%d)", o.Name, seen[o.Name])
		}
	}
	return origins
}

// Rules returns what the check asks of discovered targets.
func (c *Check) Rules() *discovery.Rules {
	m := c.Module
	return &discovery.Rules{
		Labels: c.Written.Labels, Reserved: c.Files.Reserved,
		Refusal: m.Refusal,
		AdmitHostname: func(hostname string) error {
			if hostname != "" && !isHostname(hostname) {
				return fmt.Errorf("hostname %.200q is not the name of a host", hostname)
			}
			return m.AdmitHostname(hostname)
		},
	}
}
