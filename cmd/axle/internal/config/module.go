package config

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// Module says how to probe, whatever the target.
type Module struct {
	probe.Module `yaml:"-"`

	Prober       string        `yaml:"prober"`
	Timeout      time.Duration `yaml:"timeout,omitempty"` // 0: not set
	AllowTargets AllowList     `yaml:"allow_targets,omitempty"`

	// Section is Kind under the prober's name, as the file has it.
	Section map[string]probe.Kind `yaml:",inline"`

	// Disabled says why the module cannot run, such as "has a mistake on line 7".
	// No check uses such a module, and Admit refuses it.
	Disabled string `yaml:"-"`

	probers  probe.Table
	line     int
	fallback AllowList // in place of AllowTargets, for its secrets
}

// OtherKeys implements setting.Open: each prober has a section.
func (m *Module) OtherKeys() []string { return slices.Sorted(maps.Keys(m.probers)) }

// Verify implements setting.Verifier.
func (m *Module) Verify(b setting.Block) {
	b.Require("a module", "prober")
	newKind, known := m.probers[m.Prober]
	switch {
	case !known && b.Has("prober"):
		b.Errorf("prober", "unknown prober %q%s", m.Prober, setting.Suggest(m.Prober, m.OtherKeys()))
	case !known:
	default:
		m.Kind = newKind()
		_, lenient := m.Kind.(probe.Lenient)
		m.Disabled, m.Section = b.Section(m.Prober, m.Kind, lenient), map[string]probe.Kind{m.Prober: m.Kind}
		m.verifyAllowed(b)
	}
	for _, other := range m.OtherKeys() {
		if other == m.Prober || !b.Has(other) {
			continue
		}
		b.Warnf(other, "the %s settings have no effect, because the prober is %s", other, m.Prober)
		unused := m.probers[other]()
		if _, lenient := unused.(probe.Lenient); !lenient {
			b.Section(other, unused, false)
		}
	}
}

// Redacted returns the module as YAML, without its secrets.
func (m *Module) Redacted() []byte { return setting.Redacted(m) }

// ownLabels returns the names that the samples of a check of m may have.
func (m *Module) ownLabels() []string {
	return slices.Concat(probe.CheckLabels, []string{"result", "reason", "step"}, m.Kind.Labels())
}

func (m *Module) timeoutFor(period time.Duration) time.Duration {
	longest := 10 * time.Second
	if slow, ok := m.Kind.(probe.Slow); ok {
		longest = slow.DefaultTimeout()
	}
	return cmp.Or(m.Timeout, min(period, longest))
}

// shareHelp gives each metric one help text, as the exposition format demands.
func shareHelp(modules map[string]*Module, b setting.Block) {
	texts := map[string]string{}
	var places []func()
	for _, name := range b.Keys() {
		kind, ok := modules[name].Kind.(probe.Documented)
		if !ok {
			continue
		}
		for metric, help := range kind.HelpTexts() {
			texts[metric] = cmp.Or(texts[metric], *help)
			if *help != "" && *help != texts[metric] {
				b.Errorf(name, "metric %q has two different help texts", metric)
			}
			places = append(places, func() { *help = texts[metric] })
		}
	}
	for _, fill := range places {
		fill()
	}
}
