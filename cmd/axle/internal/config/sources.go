package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/discovery"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// A source is one key of a check that gives targets.
type source struct {
	key string
	discovery.Kind
}

func (s source) local() bool {
	_, local := s.Kind.(discovery.Local)
	return local
}

// OtherKeys implements setting.Open: each kind of source has a key.
func (*Check) OtherKeys() (keys []string) {
	for _, kind := range discovery.Kinds {
		keys = append(keys, kind.Key)
	}
	return keys
}

func (c *Check) decodeSources(b setting.Block) {
	c.SourceSettings = map[string]any{}
	for _, kind := range discovery.Kinds {
		if b.Has(kind.Key) {
			s := source{kind.Key, kind.New()}
			b.Decode(s.key, s.Settings())
			c.sources, c.SourceSettings[s.key] = append(c.sources, s), s.Settings()
		}
	}
	if c.sources == nil && !b.Faulty() {
		b.Errorf("", `a check needs "%s"`, strings.Join(c.OtherKeys(), `" or "`))
	}
}

// bindSources applies the rules that depend on the check's modules.
func (c *Check) bindSources(b setting.Block, reserved []string) {
	_, port, err := c.Module.Kind.Endpoint("192.0.2.1")
	c.discovery = &discovery.Check{
		Name: c.Name, Portless: err == nil && port == "",
		Rules: discovery.Rules{
			Labels: c.Written.Labels, Reserved: reserved, Relabel: c.Relabel, Judge: judge{c},
			Defaults: discovery.Params{Hostname: c.Hostname, Module: c.Module.Name},
		},
	}
	for _, s := range c.sources {
		s.Bind(b, s.key, c.discovery)
		if !s.local() && len(s.Origins(discovery.Env{})) > 0 {
			c.verifyDiscovery(b, s.key)
		}
	}
}

func (c *Check) verifyDiscovery(b setting.Block, key string) {
	for _, m := range c.modules {
		switch {
		case m.Kind.Reach() != probe.Network:
			b.Errorf(key, "module %q reaches into this machine, so its targets cannot come from %s", m.Name, key)
		case m.needsOwnList() && m.AllowTargets == nil:
			b.Errorf(key, "module %q sends a secret, so it needs allow_targets to take targets from %s", m.Name, key)
		}
	}
}

// discovers reports whether some targets come from a source on the network.
func (c *Check) discovers() bool {
	return slices.ContainsFunc(c.sources, func(s source) bool { return !s.local() })
}

// loadTargets reads the local sources of the checks.
func (c *Config) loadTargets(r *setting.Report) {
	total := 0
	for _, check := range c.Checks {
		if check.discovery == nil {
			continue // it has an error
		}
		loading := discovery.Loading{Report: r}
		for _, s := range check.sources {
			if local, ok := s.Kind.(discovery.Local); ok {
				local.Load(&loading)
			}
		}
		check.Targets = loading.Targets
		total += len(check.Targets)
		if total > discovery.MaxTargets {
			r.Errorf(c.Path, check.line, "with check %q there are more than %d targets, which is the limit", check.Name, discovery.MaxTargets)
			return
		}
	}
}

// Origins returns the sources of the check, with names that differ.
func (c *Check) Origins(env discovery.Env) (origins []discovery.Origin) {
	for _, s := range c.sources {
		origins = append(origins, s.Origins(env)...)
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

// Rules returns what turns the findings of a source into the check's targets.
func (c *Check) Rules() *discovery.Rules { return &c.discovery.Rules }
