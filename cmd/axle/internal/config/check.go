package config

import (
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/axle/axle/cmd/axle/internal/condition"
	"github.com/axle/axle/cmd/axle/internal/discovery"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// Check runs one module against a set of targets, again and again.
type Check struct {
	Name    string  `yaml:"name"`
	Module  *Module `yaml:"-"`
	Timing  `yaml:",inline"`
	Timeout time.Duration `yaml:"-"` // of one probe: the module's, or else the default for this period

	// Hostname is sent in place of each target's own, as /probe's parameter is.
	Hostname string `yaml:"hostname,omitempty"`

	// FailIf fails a run whose probe has passed, if any of them holds.
	FailIf []condition.Condition `yaml:"fail_if,omitempty"`

	// Fall failures in a row take a target from up to down, and Rise passes in
	// a row take it back. Both are 1 or more.
	Fall int `yaml:"fall"`
	Rise int `yaml:"rise"`

	// Relabel is applied to every target. A target may choose only these modules and auths, beside the check's own.
	Relabel      []*discovery.Rule `yaml:"relabel_configs,omitempty"`
	AllowModules []string          `yaml:"allow_modules,omitempty"`
	AllowAuths   []string          `yaml:"allow_auths,omitempty"`

	// Targets are those listed in the check and then those of its files, as they
	// were at loading. No target is there twice.
	Targets []discovery.Target `yaml:"-"`

	// SourceSettings are the settings of each kind of source under its key, as the file has them.
	SourceSettings map[string]any `yaml:",inline"`

	Written writtenCheck `yaml:",inline"`

	sources   []source
	discovery *discovery.Check
	modules   []*Module // its own, and then those of AllowModules
	choices   map[choice]*Module
	line      int
	source    *setting.Block // only until the check is bound
}

// writtenCheck holds the keys of a check that its fields do not show as written.
type writtenCheck struct {
	Module string            `yaml:"module"`
	Labels map[string]string `yaml:"labels,omitempty"`
}

// SetDefaults implements setting.Defaulter.
func (c *Check) SetDefaults() {
	c.Every, c.Fall, c.Rise = 15*time.Second, 1, 1
}

// Verify implements setting.Verifier.
func (c *Check) Verify(b setting.Block) {
	c.source, c.line = &b, b.Line("")
	b.Require("a check", "module")
	c.decodeSources(b)
	if c.Name == "" {
		c.Name = c.Written.Module
	}
	if !utf8.ValidString(c.Name) {
		b.Errorf("name", "the name is not UTF-8")
	}
	c.verify(b)
	if c.Fall < 1 && !b.Failed("fall") {
		b.Errorf("fall", "fall must be at least 1")
	}
	if c.Rise < 1 && !b.Failed("rise") {
		b.Errorf("rise", "rise must be at least 1")
	}
}

// bind looks up the check's module, and applies the rules that depend on it.
func (c *Check) bind(modules map[string]*Module, names []string) {
	b := c.source
	c.source = nil
	if b.Has("module") {
		c.Module = usableModule(*b, "module", c.Written.Module, modules, names)
	}
	own := probe.CheckLabels
	if c.Module != nil {
		c.Timeout = c.TimeoutFor(c.Module)
		// allow_targets guards against callers and sources, and not against the file.
		if err := c.Module.hostnameFault(c.Hostname, func(string) bool { return true }); err != nil {
			b.Errorf("hostname", "%v", err)
		}
		if _, ignores := c.Module.Kind.(probe.IgnoresHostname); ignores && c.Hostname != "" {
			b.Warnf("hostname", "hostname has no effect on the %s prober", c.Module.Prober)
		}
		c.warnOfGaps(*b)
		c.bindChoices(*b, modules, names)
		c.warnOfMissingMetrics(*b)
		own = c.ownLabels(*b)
		c.bindSources(*b, own)
	}
	labels := b.Child("labels")
	for _, name := range slices.Sorted(maps.Keys(c.Written.Labels)) {
		if fault := probe.LabelNameFault(name); fault != "" {
			labels.Errorf(name, "label %q %s", name, fault)
		} else if slices.Contains(own, name) {
			labels.Errorf(name, "label %q is one that axle sets on this check's samples", name)
		}
	}
}

// ownLabels returns the names that the samples of the check's modules may have.
func (c *Check) ownLabels(b setting.Block) (own []string) {
	for _, m := range c.modules {
		names := m.ownLabels()
		for _, name := range names[len(probe.CheckLabels):] {
			if slices.Contains(probe.CheckLabels, name) {
				b.Errorf("module", "module %q sets the label %q, which a check sets too", m.Name, name)
			}
		}
		own = append(own, names...)
	}
	return own
}

// hostnameFault returns why a check cannot have the module send hostname in place of a target's own, or nil.
func (m *Module) hostnameFault(hostname string, allowed func(host string) bool) error {
	switch {
	case hostname == "":
		return nil
	case !isHostname(hostname):
		return fmt.Errorf("hostname %q is not the name of a host", hostname)
	case m.Kind.Reach() == probe.Files:
		return fmt.Errorf("module %q reads files, and so takes no hostname", m.Name)
	}
	if err := m.Kind.AdmitHostname(hostname, allowed); err != nil {
		return fmt.Errorf("module %q %w", m.Name, err)
	}
	return nil
}

func isHostname(name string) bool {
	ascii, err := httpguts.PunycodeHostPort(name)
	return err == nil && httpguts.ValidHostHeader(ascii)
}

// warnOfMissingMetrics finds the conditions that can never have a value.
func (c *Check) warnOfMissingMetrics(b setting.Block) {
	for _, rule := range c.FailIf {
		mayGive := func(m *Module) bool {
			kind, predictable := m.Kind.(probe.Predictable)
			return !predictable || kind.Gives(rule.Metric)
		}
		if rule.Metric == "" || slices.ContainsFunc(c.Modules(), mayGive) {
			continue
		}
		outcome := "every run will fail"
		if rule.Optional {
			outcome = "the condition has no effect"
		}
		b.Warnf("fail_if", "module %q gives no metric %s, so %s", c.Module.Name, rule.Metric, outcome)
	}
}
