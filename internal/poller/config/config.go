package config

import (
	"errors"
	"time"
)

// Limits on what is loaded.
const (
	MaxFileSize = 64 << 20  // bytes in the configuration, or in one target file
	MaxTargets  = 1_000_000 // over all checks
	MinPeriod   = time.Millisecond
)

// Config is a valid configuration.
type Config struct {
	_ [0]func()

	Path     string
	Modules  map[string]*Module
	Checks   []*Check // in the file's order, with distinct names
	Warnings Problems
}

// Load reads the configuration at path, and its target files. Its error is a Problems.
func Load(path string) (*Config, error) { return Parse(path, nil) }

// Parse is Load for text that is already in memory. The path names it in
// messages, and relative file names are looked up beside it.
func Parse(path string, text []byte) (*Config, error) { return nil, errors.ErrUnsupported }

// Redacted returns the configuration as YAML, without its secrets and without
// what dialogues send beyond the first word.
func (c *Config) Redacted() []byte { return nil }

// Redacted is Config.Redacted for one module.
func (m *Module) Redacted() []byte { return nil }

// Admit returns nil if /probe may run the module against a target that its
// caller chose, and otherwise the reason to refuse with. It calls inCheck, only
// if that matters, to learn whether a check of this module has the target now.
func (m *Module) Admit(target, hostname string, inCheck func() bool) error { return errors.ErrUnsupported }

// Files returns the paths that the check's target_files name now, with patterns expanded.
func (c *Check) Files() []string { return nil }

// ReadTargets reads the check's target files again, and returns what Targets
// would be now. It blocks. Its error is a Problems.
func (c *Check) ReadTargets() (targets []Target, warnings Problems, err error) {
	return nil, nil, errors.ErrUnsupported
}
