package config

import (
	"fmt"
	"maps"
	"slices"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// RefusalHint says how to allow a target for a secret that has no list of its own.
const RefusalHint = "give its host or range to --allow-targets"

// SetFallback gives the list of --allow-targets to the modules that send a secret and have no allow_targets.
// It warns of those that are left to refuse what they will be asked for. Call it before anything uses c.
func (c *Config) SetFallback(list AllowList) {
	c.Fallback = list
	for _, name := range slices.Sorted(maps.Keys(c.Modules)) {
		m := c.Modules[name]
		if m.Disabled != "" || m.AllowTargets != nil {
			continue
		}
		if !m.needsOwnList() {
			m.fallback = list
		}
		if m.Kind.HoldsSecret() && m.fallback == nil && !c.listsEveryTargetOf(m) {
			c.Warnings = append(c.Warnings, setting.Problem{File: c.Path, Line: m.line, Message: fmt.Sprintf(
				"module %q sends a secret, so it refuses every target that none of its checks lists; to allow one, %s", name, m.remedy())})
		}
	}
}

// listsEveryTargetOf reports whether m has checks, and none of them takes targets from discovery.
func (c *Config) listsEveryTargetOf(m *Module) (used bool) {
	for _, check := range c.Checks {
		uses := slices.Contains(check.modules, m)
		if uses && check.discovers() {
			return false
		}
		used = used || uses
	}
	return used
}

// Admit returns nil if /probe may run the module against a target that its
// caller chose, and otherwise the reason to refuse with. It calls inCheck, only
// if that matters, to learn whether a check of this module polls the target now.
func (m *Module) Admit(target, hostname string, inCheck func() bool) error {
	switch {
	case m.Disabled != "":
		return fmt.Errorf("module %q %s", m.Name, m.Disabled)
	case m.Kind.Reach() == probe.Files:
		return fmt.Errorf("module %q reads this machine's files, so only a check may use it", m.Name)
	}
	if err := m.AdmitHostname(hostname); err != nil {
		return err
	}
	if refusal := m.Refusal(target); refusal != "" && (inCheck == nil || !inCheck()) {
		return fmt.Errorf("target %q is refused: %s", setting.DisplayAddress(target), refusal)
	}
	return nil
}

// AdmitHostname returns why the module cannot send hostname in place of a target's own, or nil.
func (m *Module) AdmitHostname(hostname string) error {
	if hostname == "" {
		return nil
	}
	if err := m.Kind.AdmitHostname(hostname, func(host string) bool { return m.Refusal(host) == "" }); err != nil {
		return fmt.Errorf("module %q %w", m.Name, err)
	}
	return nil
}

// Refusal says why the module may not probe a target that the configuration does not list, and what
// would allow it. It is empty if the module may. The text is the same for every target.
func (m *Module) Refusal(target string) string { return m.RefusalIf(m.Kind.HoldsSecret(), target) }

// RefusalIf is Refusal for a probe whose credentials are not the module's own. secret says whether they must be guarded.
func (m *Module) RefusalIf(secret bool, target string) string {
	switch {
	case m.AllowTargets != nil && !m.AllowTargets.allows(m.Kind, target):
		return fmt.Sprintf("it is not in the allow_targets of module %q", m.Name)
	case m.AllowTargets == nil && secret && !m.fallback.allows(m.Kind, target):
		return fmt.Sprintf("module %q sends a secret, and none of its checks lists this target; %s", m.Name, m.remedy())
	}
	return ""
}

func (m *Module) remedy() string {
	if m.needsOwnList() {
		return "add it to allow_targets in the module"
	}
	return "add it to allow_targets in the module, or " + RefusalHint
}

func (m *Module) needsOwnList() bool {
	_, guarded := m.Kind.(probe.Guarded)
	return guarded && m.Kind.HoldsSecret()
}
