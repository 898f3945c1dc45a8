package config

import (
	"maps"
	"slices"
	"time"
)

// Limits on what is loaded, and on what it may ask for.
const (
	MaxFileSize = 64 << 20  // bytes in the configuration, or in one target file
	MaxTargets  = 1_000_000 // over all checks
	MaxKeptBody = 16 << 20  // bytes of a response that is held in memory, for patterns or as JSON
	MinPeriod   = time.Millisecond
)

// Config is a valid configuration.
type Config struct {
	_ [0]func()

	Path     string             `yaml:"-"`
	Modules  map[string]*Module `yaml:"modules"`
	Checks   []*Check           `yaml:"checks,omitempty"` // in the file's order, with distinct names
	Warnings Problems           `yaml:"-"`
}

// Load reads the configuration at path, and its target files. Its error is a Problems.
func Load(path string) (*Config, error) {
	text, err := readFile(path)
	if err != nil {
		return nil, Problems{{File: path, Message: err.Error()}}
	}
	return Parse(path, text)
}

// Parse is Load for text that is already in memory. The path names it in
// messages, and relative file names are looked up beside it.
func Parse(path string, text []byte) (*Config, error) {
	var r report
	c := decodeConfig(&r, path, text)
	total := 0
	for _, check := range c.Checks {
		if check.Module == nil {
			continue
		}
		check.Targets = check.collect(&r)
		if total += len(check.Targets); !countTargets(&r, check, total) {
			break
		}
	}
	if errs := r.errors.sorted(); errs != nil {
		return nil, errs
	}
	c.Warnings = r.warnings.sorted()
	return c, nil
}

// decodeConfig is Parse without the reading of target files.
func decodeConfig(r *report, path string, text []byte) *Config {
	c := &Config{Path: path}
	d := newDecoder(r, path, len(text))
	switch root, ok := d.parse(text); {
	case root != nil:
		d.decode(root, c, "the configuration")
	case ok:
		d.errorf(0, "the file is empty: it needs a modules section")
	}
	return c
}

func (c *Config) verify(b block) {
	if len(c.Modules) == 0 && !b.faulty() {
		b.errorf("modules", "no module is defined")
	}
	names := slices.Sorted(maps.Keys(c.Modules))
	modules := b.child("modules")
	helps := helpTexts{}
	for _, name := range names {
		c.Modules[name].adopt(name, modules)
		helps.learn(c.Modules[name], modules)
	}
	for _, m := range c.Modules {
		helps.share(m)
	}
	lines := make(map[string]int, len(c.Checks))
	for _, check := range c.Checks {
		if first, taken := lines[check.Name]; taken && check.Name != "" {
			b.d.errorf(check.line, "the check on line %d is also named %q", first, check.Name)
		}
		lines[check.Name] = check.line
		check.bind(c.Modules, names)
	}
}
