package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/axle/axle/cmd/axle/internal/discovery"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// A choice is a module and an auth that a target may ask for. An empty auth is the module's own.
type choice struct{ module, auth string }

// bindChoices prepares every module, with every auth, that the check's targets may choose.
func (c *Check) bindChoices(b setting.Block, modules map[string]*Module, names []string) {
	c.modules = []*Module{c.Module}
	for _, name := range c.AllowModules {
		if m := usableModule(b, "allow_modules", name, modules, names); m != nil && !slices.Contains(c.modules, m) {
			c.modules = append(c.modules, m)
		}
	}
	c.choices = map[choice]*Module{}
	for _, m := range c.modules {
		c.choices[choice{module: m.Name}] = m
	}
	for _, auth := range c.AllowAuths {
		if err := c.bindAuth(auth); err != nil {
			b.Errorf("allow_auths", "%v", err)
		}
	}
}

// bindAuth fails if none of the check's modules can use the auth.
func (c *Check) bindAuth(auth string) (failure error) {
	usable := false
	for _, m := range c.modules {
		variant, err := m.WithAuth(auth)
		if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		c.choices[choice{m.Name, auth}], usable = variant, true
	}
	if usable {
		return nil
	}
	return failure
}

// usableModule returns the module that key names, or nil after an error.
func usableModule(b setting.Block, key, name string, modules map[string]*Module, names []string) *Module {
	switch m := modules[name]; {
	case m == nil:
		if b.Overflowing() {
			names = nil // nobody will read the suggestion, and it costs a pass over every module
		}
		b.Errorf(key, "unknown module %q%s", name, setting.Suggest(name, names))
	case m.Disabled != "":
		b.Errorf(key, "module %q %s", m.Name, m.Disabled)
	case m.Kind != nil: // or else it has an error of its own
		return m
	}
	return nil
}

// ModuleFor returns the module that probes a target with these parameters, or nil if the check does not allow them.
func (c *Check) ModuleFor(p discovery.Params) *Module {
	if p.Module == "" && p.Auth == "" {
		return c.Module
	}
	return c.choices[choice{cmp.Or(p.Module, c.Module.Name), p.Auth}]
}

// TimeoutFor returns the timeout of one probe by a module that ModuleFor has returned.
func (c *Check) TimeoutFor(m *Module) time.Duration { return m.timeoutFor(c.period()) }

// Modules returns all that ModuleFor may return, sorted by their digests.
func (c *Check) Modules() []*Module {
	return slices.SortedFunc(maps.Values(c.choices), func(a, b *Module) int { return cmp.Compare(a.Digest, b.Digest) })
}

// A judge is the discovery.Judge of a check.
type judge struct{ *Check }

// Refusal implements discovery.Judge.
func (j judge) Refusal(t discovery.Target, trusted bool) string {
	m := j.ModuleFor(t.Params)
	if m == nil {
		return j.choiceRefusal(t.Params)
	}
	// A module with another auth is a copy, and only the original knows of --allow-targets.
	original := j.choices[choice{module: m.Name}]
	refusalOf := func(address string) string { return original.RefusalIf(m.Kind.HoldsSecret(), address) }
	allowed := func(host string) bool { return trusted || t.Hostname == "" || refusalOf(host) == "" }
	if m != j.Module || t.Hostname != "" {
		if err := m.hostnameFault(cmp.Or(t.Hostname, j.Hostname), allowed); err != nil {
			return err.Error()
		}
	}
	if trusted {
		return ""
	}
	return refusalOf(t.Address)
}

func (j judge) choiceRefusal(p discovery.Params) string {
	module := cmp.Or(p.Module, j.Module.Name)
	switch {
	case j.choices[choice{module: module}] == nil:
		return fmt.Sprintf("it asks for module %q, which is not in the allow_modules of check %q", module, j.Name)
	case !slices.Contains(j.AllowAuths, p.Auth):
		return fmt.Sprintf("it asks for auth %q, which is not in the allow_auths of check %q", p.Auth, j.Name)
	}
	return fmt.Sprintf("it asks for auth %q, which module %q cannot use", p.Auth, module)
}

// AddressFault implements discovery.Judge.
func (j judge) AddressFault(t discovery.Target) error {
	_, _, err := j.ModuleFor(t.Params).Kind.Endpoint(t.Address)
	return err
}
