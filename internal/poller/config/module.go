package config

import (
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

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

var (
	ownProbers     = []string{"tcp", "unix", "http", "json", "redfish", "hwmon", "file"}
	foreignProbers = []string{"icmp", "dns", "grpc", "websocket"}
)

// Module says how to probe, whatever the target.
type Module struct {
	_ [0]func()

	Name         string        `yaml:"-"`
	Prober       Prober        `yaml:"prober"`
	Timeout      time.Duration `yaml:"timeout,omitempty"` // 0: not set
	AllowTargets []Allowed     `yaml:"allow_targets,omitempty"`

	// The settings of the module's prober are there, and the others are nil.
	TCP     *TCP      `yaml:"tcp,omitempty"`
	Unix    *Dialogue `yaml:"unix,omitempty"`
	HTTP    *HTTP     `yaml:"http,omitempty"`
	JSON    *JSON     `yaml:"json,omitempty"`
	Redfish *Redfish  `yaml:"redfish,omitempty"`
	File    *File     `yaml:"file,omitempty"`

	Unread unreadBlocks `yaml:",inline"`

	// Unsupported names what the module needs and axle lacks, such as "the icmp
	// prober". No check uses such a module, and Admit refuses it.
	Unsupported string `yaml:"-"`

	// Digest is the same for two modules with the same name and settings, so it
	// tells whether a reload changed this one.
	Digest string `yaml:"-"`
}

// unreadBlocks are the keys of a module under which axle reads nothing.
type unreadBlocks struct {
	Hwmon     struct{} `yaml:"hwmon,omitempty"`
	ICMP      skipped  `yaml:"icmp,omitempty"`
	DNS       skipped  `yaml:"dns,omitempty"`
	GRPC      skipped  `yaml:"grpc,omitempty"`
	Websocket skipped  `yaml:"websocket,omitempty"`
}

// skipped takes any settings and keeps none.
type skipped struct{}

func (*skipped) read(*decoder, *yaml.Node, string) {}

// Dialogue returns the settings of a tcp or unix module, and otherwise nil.
func (m *Module) Dialogue() *Dialogue {
	if m.TCP != nil {
		return &m.TCP.Dialogue
	}
	return m.Unix
}

// Request returns the HTTP settings of an http or json module, and otherwise nil.
func (m *Module) Request() *HTTP {
	if m.JSON != nil {
		return &m.JSON.HTTP
	}
	return m.HTTP
}

func (*Module) setDefaults(d *decoder) {
	d.digest.Reset()
	d.lacking = map[string][]string{}
}

func (m *Module) verify(b block) {
	prober := string(m.Prober)
	all := slices.Concat(ownProbers, foreignProbers)
	switch {
	case !b.has("prober"):
		b.require("a module", "prober")
		return
	case !slices.Contains(all, prober):
		b.errorf("prober", "unknown prober %q%s", prober, suggest(prober, ownProbers))
		return
	case slices.Contains(foreignProbers, prober):
		b.d.lacking[prober] = []string{"the " + prober + " prober"}
	case m.Prober == ProberJSON:
		b.require("a json module", "json")
	}
	for _, other := range all {
		if other != prober && b.has(other) {
			b.warnf(other, "the %s settings have no effect, because the prober is %s", other, prober)
		}
	}
	m.verifyAllowed(b)
	m.TCP = settings(b.d, m.TCP, m.Prober == ProberTCP)
	m.Unix = settings(b.d, m.Unix, m.Prober == ProberUnix)
	m.HTTP = settings(b.d, m.HTTP, m.Prober == ProberHTTP)
	m.JSON = settings(b.d, m.JSON, m.Prober == ProberJSON)
	m.Redfish = settings(b.d, m.Redfish, m.Prober == ProberRedfish)
	m.File = settings(b.d, m.File, m.Prober == ProberFile)
	m.Unsupported = strings.Join(b.d.lacking[prober], " and ")
	m.Digest = hex.EncodeToString(b.d.digest.Sum(nil)[:16])
}

// settings returns what was read or else the defaults, and nil if they are not used.
func settings[T any, P interface {
	*T
	defaulter
}](d *decoder, read P, used bool) P {
	if !used {
		return nil
	}
	if read == nil {
		read = new(T)
		read.setDefaults(d)
	}
	return read
}

// adopt gives the module its name, which is a key of modules.
func (m *Module) adopt(name string, modules block) {
	m.Name = name
	m.Digest += name
	if m.Unsupported != "" {
		modules.warnf(name, "module %q needs %s, which axle lacks; /probe answers 400 for it", name, m.Unsupported)
	}
}

// isLocal reports whether the module reads this machine's files.
func (m *Module) isLocal() bool { return m.Prober == ProberHwmon || m.Prober == ProberFile }
