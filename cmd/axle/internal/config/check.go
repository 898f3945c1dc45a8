package config

import (
	"fmt"
	"maps"
	"path/filepath"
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

	// Targets are those listed in the check and then those of its files, as they
	// were at loading. No address is there twice.
	Targets []discovery.Target `yaml:"-"`

	// Files is the source of those targets.
	Files discovery.Files `yaml:"-"`

	// TargetFiles are paths or patterns, as found from the working folder.
	TargetFiles []string `yaml:"target_files,omitempty"`

	Discovery Discovery `yaml:",inline"`

	Written writtenCheck `yaml:",inline"`

	source *setting.Block // only until the check is bound
}

// writtenCheck holds the keys of a check that its fields do not show as written.
type writtenCheck struct {
	Module  string            `yaml:"module"`
	Labels  map[string]string `yaml:"labels,omitempty"`
	Targets setting.Addresses `yaml:"targets,omitempty"`
}

// SetDefaults implements setting.Defaulter.
func (c *Check) SetDefaults() {
	c.Every, c.Fall, c.Rise = 15*time.Second, 1, 1
}

// Verify implements setting.Verifier.
func (c *Check) Verify(b setting.Block) {
	c.source = &b
	b.Require("a check", "module")
	if !slices.ContainsFunc([]string{"targets", "target_files", "http_sd_configs", "dns_sd_configs"}, b.Has) && !b.Faulty() {
		b.Errorf("", `a check needs "targets" or "target_files", or else "http_sd_configs" or "dns_sd_configs"`)
	}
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
	for i, name := range c.TargetFiles {
		if _, err := filepath.Match(filepath.Base(name), ""); err != nil {
			b.Errorf("target_files", "%q is not a valid pattern of file names", name)
		}
		c.TargetFiles[i] = b.Locate(name, func(path string) bool { return slices.ContainsFunc(discovery.Expand(path), setting.Exists) })
	}
}

// bind looks up the check's module, and applies the rules that depend on it.
func (c *Check) bind(modules map[string]*Module, names []string) {
	b := c.source
	c.source = nil
	m := modules[c.Written.Module]
	own := probe.CheckLabels
	switch {
	case !b.Has("module"):
	case m == nil:
		if b.Overflowing() {
			names = nil // nobody will read the suggestion, and it costs a pass over every module
		}
		b.Errorf("module", "unknown module %q%s", c.Written.Module, setting.Suggest(c.Written.Module, names))
	case m.Disabled != "":
		b.Errorf("module", "module %q %s", m.Name, m.Disabled)
	case m.Kind == nil: // it has an error of its own
	default:
		c.Module, c.Timeout, own = m, m.timeoutFor(c.period()), m.ownLabels()
		if err := c.verifyHostname(); err != nil {
			b.Errorf("hostname", "%v", err)
		}
		c.Files = discovery.Files{
			Check: c.Name, Kind: m.Kind, Labels: c.Written.Labels, Reserved: own, Listed: c.Written.Targets, Patterns: c.TargetFiles,
			File: b.Source(), Line: b.Line(""), FilesLine: b.Line("target_files"),
		}
		c.Discovery.bind(*b, m)
	}
	labels := b.Child("labels")
	for _, name := range slices.Sorted(maps.Keys(c.Written.Labels)) {
		if fault := probe.LabelNameFault(name); fault != "" {
			labels.Errorf(name, "label %q %s", name, fault)
		} else if slices.Contains(own, name) {
			labels.Errorf(name, "label %q is one that axle sets on this check's samples", name)
		}
	}
	for _, name := range own[len(probe.CheckLabels):] {
		if slices.Contains(probe.CheckLabels, name) {
			b.Errorf("module", "module %q sets the label %q, which a check sets too", m.Name, name)
		}
	}
}

// verifyHostname does not ask allow_targets, which guards against callers and not against the file.
func (c *Check) verifyHostname() error {
	m := c.Module
	switch {
	case c.Hostname == "":
		return nil
	case !isHostname(c.Hostname):
		return fmt.Errorf("hostname %q is not the name of a host", c.Hostname)
	case m.Kind.Reach() == probe.Files:
		return fmt.Errorf("module %q reads files, and so takes no hostname", m.Name)
	}
	if err := m.Kind.AdmitHostname(c.Hostname, func(string) bool { return true }); err != nil {
		return fmt.Errorf("module %q %w", m.Name, err)
	}
	return nil
}

func isHostname(name string) bool {
	ascii, err := httpguts.PunycodeHostPort(name)
	return err == nil && httpguts.ValidHostHeader(ascii)
}
