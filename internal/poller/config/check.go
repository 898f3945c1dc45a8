package config

import (
	"maps"
	"path/filepath"
	"slices"
	"time"
	"unicode/utf8"
)

// Check runs one module against a set of targets, periodically.
type Check struct {
	_ [0]func()

	Name    string        `yaml:"name"`
	Module  *Module       `yaml:"-"`
	Every   time.Duration `yaml:"every"`
	Timeout time.Duration `yaml:"-"` // of one probe: the module's, or else the default for this period

	// Fall failures in a row take a target from up to down, and Rise passes in
	// a row take it back. Both are 1 or more.
	Fall int `yaml:"fall"`
	Rise int `yaml:"rise"`

	// Targets are those listed in the check and then those of its files, as they
	// were at loading. No address is there twice.
	Targets []Target `yaml:"-"`

	// TargetFiles are paths or patterns, as found from the working folder.
	TargetFiles []string `yaml:"target_files,omitempty"`

	Written writtenCheck `yaml:",inline"`

	file            string
	line, filesLine int
	source          block // only until the check is bound
}

// writtenCheck holds the keys of a check that its fields do not show as written.
type writtenCheck struct {
	Module  string            `yaml:"module"`
	Labels  map[string]string `yaml:"labels,omitempty"`
	Targets addresses         `yaml:"targets,omitempty"`
}

// Target is one thing that a check probes.
type Target struct {
	_ [0]func()

	Address string

	// Labels are the check's, overridden by those of the target file. They are
	// sorted by name and shared between targets. Names are valid, and clash
	// neither with "check" and "target" nor with a label of the module's samples.
	Labels []Label
}

func (c *Check) setDefaults(d *decoder) {
	c.Every, c.Fall, c.Rise = 15*time.Second, 1, 1
	c.file, c.source = d.file, block{d: d}
}

func (c *Check) verify(b block) {
	c.source, c.line, c.filesLine = b, b.line, b.lineOf("target_files")
	b.require("a check", "module")
	if !b.has("targets") && !b.has("target_files") && !b.faulty() {
		b.errorf("", `a check needs "targets" or "target_files"`)
	}
	if c.Name == "" {
		c.Name = c.Written.Module
	}
	if !utf8.ValidString(c.Name) {
		b.errorf("name", "the name is not UTF-8")
	}
	if c.Every < MinPeriod && !b.d.failedAt(b.lineOf("every")) {
		b.errorf("every", "every must be at least %v", MinPeriod)
	}
	if c.Fall < 1 && !b.d.failedAt(b.lineOf("fall")) {
		b.errorf("fall", "fall must be at least 1")
	}
	if c.Rise < 1 && !b.d.failedAt(b.lineOf("rise")) {
		b.errorf("rise", "rise must be at least 1")
	}
	for i, name := range c.TargetFiles {
		if _, err := filepath.Match(filepath.Base(name), ""); err != nil {
			b.errorf("target_files", "%q is not a valid pattern of file names", name)
		}
		c.TargetFiles[i] = b.d.locate(name, func(path string) bool { return slices.ContainsFunc(expand(path), exists) })
	}
}

// bind looks up the check's module, and applies the rules that depend on it.
func (c *Check) bind(modules map[string]*Module, names []string) {
	b := c.source
	c.source = block{}
	m := modules[c.Written.Module]
	own := pollerLabels
	switch {
	case !b.has("module"):
	case m == nil:
		if b.d.report.errors.over > 0 {
			names = nil // nobody will read the suggestion, and it costs a pass over every module
		}
		b.errorf("module", "unknown module %q%s", c.Written.Module, suggest(c.Written.Module, names))
	case m.Unsupported != "":
		b.errorf("module", "module %q needs %s, which axle lacks", m.Name, m.Unsupported)
	default:
		c.Module, c.Timeout, own = m, m.timeoutFor(c.Every), m.ownLabels()
	}
	labels := b.child("labels")
	for _, name := range slices.Sorted(maps.Keys(c.Written.Labels)) {
		if fault := labelNameFault(name); fault != "" {
			labels.errorf(name, "label %q %s", name, fault)
		} else if slices.Contains(own, name) {
			labels.errorf(name, "label %q is one that axle sets on this check's samples", name)
		}
	}
	for _, name := range own[len(pollerLabels):] {
		if slices.Contains(pollerLabels, name) {
			b.errorf("module", "module %q sets the label %q, which a check sets too", m.Name, name)
		}
	}
}

func (m *Module) timeoutFor(period time.Duration) time.Duration {
	switch {
	case m.Timeout > 0:
		return m.Timeout
	case m.Prober == ProberRedfish:
		return min(period, 120*time.Second)
	}
	return min(period, 10*time.Second)
}

// Files returns the paths that the check's target_files name now, with patterns expanded.
func (c *Check) Files() []string {
	var files []string
	for _, pattern := range c.TargetFiles {
		files = append(files, expand(pattern)...)
	}
	return files
}
