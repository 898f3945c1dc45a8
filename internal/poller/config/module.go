package config

import "time"

// Prober names a way to probe.
type Prober string

// The probers that axle has.
const (
	ProberTCP     Prober = "tcp"
	ProberUnix    Prober = "unix"
	ProberHTTP    Prober = "http"
	ProberJSON    Prober = "json"
	ProberRedfish Prober = "redfish"
	ProberHwmon   Prober = "hwmon"
	ProberFile    Prober = "file"
)

// Module says how to probe, whatever the target.
type Module struct {
	_ [0]func()

	Name    string
	Prober  Prober
	Timeout time.Duration // 0: not set

	// Unsupported names what the module needs and axle lacks, such as "the icmp
	// prober". No check uses such a module, and Admit refuses it.
	Unsupported string

	// Digest is the same for two modules with the same name and settings, so it
	// tells whether a reload changed this one.
	Digest string
}
