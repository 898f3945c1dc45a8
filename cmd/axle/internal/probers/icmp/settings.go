package icmp

import (
	"errors"
	"net/netip"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

const (
	defaultPayload = 28 // as blackbox_exporter sends
	maxPayload     = 65507
	maxCount       = 1000
)

var errTarget = errors.New("the target must be a host name or an IP address, without a port")

type settings struct {
	Family       probe.Family  `yaml:",inline"`
	Source       netip.Addr    `yaml:"source_ip_address,omitempty"`
	PayloadSize  int           `yaml:"payload_size,omitempty"`
	DontFragment bool          `yaml:"dont_fragment,omitempty"`
	TTL          int           `yaml:"ttl"` // 0: the system's
	Count        int           `yaml:"count"`
	Interval     time.Duration `yaml:"interval"`
}

// New returns the settings of an icmp module.
func New() probe.Kind { return new(settings) }

func (s *settings) SetDefaults() { s.TTL, s.Count, s.Interval = 64, 1, 100*time.Millisecond }

func (s *settings) Verify(b setting.Block) {
	within := func(key string, value, least, most int) {
		if value < least || value > most {
			b.Errorf(key, "%s must be from %d to %d", key, least, most)
		}
	}
	within("payload_size", s.PayloadSize, 0, maxPayload)
	within("ttl", s.TTL, 0, 255)
	within("count", s.Count, 1, maxCount)
	if s.Interval < time.Millisecond {
		b.Errorf("interval", "interval must be at least 1ms")
	} else if b.Has("interval") && s.Count == 1 {
		b.Warnf("interval", "interval has no effect without a count above 1")
	}
	if s.DontFragment && !canForbidFragments {
		b.Errorf("dont_fragment", "dont_fragment is not supported on this system")
	}
}

func (*settings) Lenient()           {}
func (*settings) Reach() probe.Reach { return probe.Network }
func (*settings) HoldsSecret() bool  { return false }
func (*settings) Labels() []string   { return []string{"phase", "stat"} }

func (*settings) AdmitHostname(string, func(string) bool) error { return nil }
func (*settings) IgnoresHostname()                              {}

func (*settings) Endpoint(target string) (host, port string, err error) {
	host, err = probe.Host(target)
	if err != nil {
		return "", "", errTarget
	}
	return host, "", nil
}

func (s *settings) Open(env *probe.Env, _ *probe.Module) probe.Prober { return newPinger(s, env) }
