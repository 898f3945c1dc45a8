package config

import "time"

// Check runs one module against a set of targets, periodically.
type Check struct {
	_ [0]func()

	Name    string
	Module  *Module
	Every   time.Duration
	Timeout time.Duration // of one probe: the module's, or else the default for this period

	// Targets are those listed in the check and then those of its files, as they
	// were at loading. No address is there twice.
	Targets []Target

	// TargetFiles are paths or patterns, as found from the working folder.
	TargetFiles []string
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

// Label is a name and a value in valid UTF-8.
type Label struct {
	_ [0]func()

	Name, Value string
}
