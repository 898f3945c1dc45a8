package config

import (
	"fmt"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// WithAuth returns a module that is m with the named credentials in place of its own.
func (m *Module) WithAuth(name string) (*Module, error) {
	kind, ok := m.Kind.(probe.AuthChooser)
	if !ok {
		return nil, fmt.Errorf("module %q has no auths to choose from: only the snmp prober has", m.Name)
	}
	chosen, digest, err := kind.WithAuth(name)
	if err != nil {
		return nil, err
	}
	variant := *m
	variant.Kind, variant.Digest = chosen, m.Digest+"\x00"+digest
	variant.Section = map[string]probe.Kind{m.Prober: chosen}
	return &variant, nil
}
