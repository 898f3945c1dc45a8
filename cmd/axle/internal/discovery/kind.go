package discovery

import (
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// Kinds lists the keys of a check that give targets. If two sources list one target, the earlier counts.
var Kinds = []struct {
	Key string
	New func() Kind
}{
	{"targets", func() Kind { return new(listed) }},
	{"target_files", func() Kind { return new(targetFiles) }},
	{"http_sd_configs", func() Kind { return new(httpConfigs) }},
	{"dns_sd_configs", func() Kind { return new(dnsConfigs) }},
}

// A Kind is a way to find targets, with the settings of one check.
type Kind interface {
	// Settings returns a pointer, which is filled from the value of the kind's key.
	Settings() any

	// Bind verifies the settings, which stand under key in b, and ties them to their check.
	// After that, or after Load if it is Local, the Kind does not change.
	Bind(b setting.Block, key string, c *Check)

	// Origins returns the sources. It does no I/O.
	Origins(Env) []Origin
}

// Local is a Kind that is read with the configuration, and trusted as the configuration is.
type Local interface {
	// Load reads the targets, and blocks.
	Load(*Loading)
}

// A Check is what sources know of the check that names them.
type Check struct {
	Name     string
	Rules    Rules
	Portless bool // the targets of its module have no port
}
