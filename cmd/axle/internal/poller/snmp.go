package poller

import (
	"maps"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp"
)

// SNMPOptions name snmp_exporter's files, and say how to use them.
type SNMPOptions = snmp.Options

// loadWithSNMP reads snmp_exporter's files, and then the configuration that may name what is in them. path may be empty.
func loadWithSNMP(path string, o EngineOptions) (*config.Config, error) {
	library, warnings, err := snmp.Load(o.SNMP)
	if err != nil {
		return nil, err
	}
	table := maps.Clone(probers.Table)
	table["snmp"] = library.New
	c := config.Empty(table)
	if path != "" {
		c, err = config.Load(path, table)
		if err != nil {
			return nil, err
		}
	}
	c.Warnings = append(c.Warnings, warnings...)
	// This is no mistake of a file's, since only checks may be meant to use those auths.
	if secret := library.SecretAuths(); len(secret) > 0 && o.AllowTargets == nil {
		o.Logger.Warn("/snmp refuses every target for auths that hold a secret; to allow one, "+config.RefusalHint, "auths", len(secret), "first", secret[0])
	}
	return c, nil
}
