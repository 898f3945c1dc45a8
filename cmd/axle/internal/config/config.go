package config

import (
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// MinPeriod is the shortest period of a check.
const MinPeriod = time.Millisecond

// Config is a valid configuration.
type Config struct {
	Path     string             `yaml:"-"`
	Modules  map[string]*Module `yaml:"modules"`
	Checks   []*Check           `yaml:"checks,omitempty"` // in the file's order, with distinct names
	Warnings setting.Problems   `yaml:"-"`
	Fallback AllowList          `yaml:"-"` // see SetFallback

	probers probe.Table
}

// Load reads the configuration at path, and its target files. Its error is a setting.Problems.
func Load(path string, probers probe.Table) (*Config, error) {
	text, err := setting.ReadFile(path)
	if err != nil {
		return nil, setting.Problems{{File: path, Message: err.Error()}}
	}
	return Parse(path, text, probers)
}

// Parse is Load for text that is already in memory. The path names it in
// messages, and relative file names are looked up beside it.
func Parse(path string, text []byte, probers probe.Table) (*Config, error) {
	var r setting.Report
	c := decodeConfig(&r, path, text, probers)
	c.loadTargets(&r)
	if errs := r.Errors(); errs != nil {
		return nil, errs
	}
	c.Warnings = r.Warnings()
	return c, nil
}

// Redacted returns the configuration as YAML, without its secrets and without
// what dialogues send beyond the first word.
func (c *Config) Redacted() []byte { return c.appendExported(setting.Redacted(c)) }

// document is the top of the file.
type document struct {
	Checks []*Check `yaml:"checks"`

	modules map[string]*Module
	probers probe.Table
}

// decodeConfig is Parse without the reading of target files.
func decodeConfig(r *setting.Report, path string, text []byte, probers probe.Table) *Config {
	d := document{modules: map[string]*Module{}, probers: probers}
	if empty := setting.Decode(r, path, text, &d, "the configuration"); empty {
		r.Errorf(path, 0, "the file is empty: it needs a modules section")
	}
	return &Config{Path: path, Modules: d.modules, Checks: d.Checks, probers: probers}
}

func (*document) OtherKeys() []string { return []string{"modules", "auths"} }

func (d *document) Verify(b setting.Block) {
	if b.Has("auths") {
		b.Errorf("auths", "auths belongs in a file of snmp_exporter's; give that file to --snmp.config.file")
		return
	}
	modules := b.Child("modules")
	names := modules.Keys()
	if len(names) == 0 && !b.Faulty() {
		b.Errorf("modules", "no module is defined")
	}
	for _, name := range names {
		d.modules[name] = d.decodeModule(name, modules)
	}
	shareHelp(d.modules, modules)
	lines := make(map[string]int, len(d.Checks))
	for _, check := range d.Checks {
		if check.source == nil {
			continue // it is not a mapping
		}
		if first, taken := lines[check.Name]; taken && check.Name != "" {
			check.source.Errorf("", "the check on line %d is also named %q", first, check.Name)
		}
		lines[check.Name] = check.source.Line("")
		check.bind(d.modules, names)
	}
}

func (d *document) decodeModule(name string, modules setting.Block) *Module {
	m := &Module{Module: probe.Module{Name: name}, probers: d.probers, line: modules.Line(name)}
	if !modules.Has(name) {
		modules.Errorf(name, "%q is empty", setting.ShownKey(name))
		return m
	}
	m.Digest = modules.Digest(func() { modules.Decode(name, m) }) + name
	if m.Disabled != "" {
		modules.Warnf(name, "module %q %s; /probe answers 400 for it", name, m.Disabled)
	}
	return m
}
