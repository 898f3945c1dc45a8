package dns

import (
	"cmp"
	"errors"
	"maps"
	"net/netip"
	"slices"

	"github.com/miekg/dns"
	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

var errTarget = errors.New("the target must be the host or host:port of a name server")

type settings struct {
	Family    probe.Family         `yaml:",inline"`
	Source    netip.Addr           `yaml:"source_ip_address,omitempty"`
	Transport string               `yaml:"transport_protocol"`
	OverTLS   bool                 `yaml:"dns_over_tls,omitempty"`
	TLS       promconfig.TLSConfig `yaml:"tls_config,omitempty"`

	Name      string `yaml:"query_name"`
	Type      string `yaml:"query_type"`
	Class     string `yaml:"query_class"`
	Recursion bool   `yaml:"recursion_desired"`

	ValidCodes []string `yaml:"valid_rcodes"`
	Answer     rules    `yaml:"validate_answer_rrs,omitempty"`
	Authority  rules    `yaml:"validate_authority_rrs,omitempty"`
	Additional rules    `yaml:"validate_additional_rrs,omitempty"`

	question dns.Question
	query    []byte // packed, with the id 0
	summary  string // for transcripts
}

// New returns the settings of a dns module.
func New() probe.Kind { return new(settings) }

func (s *settings) SetDefaults() { s.Recursion = true }

func (s *settings) Verify(b setting.Block) {
	s.Transport, s.Type, s.Class = cmp.Or(s.Transport, "udp"), cmp.Or(s.Type, "ANY"), cmp.Or(s.Class, "IN")
	if len(s.ValidCodes) == 0 {
		s.ValidCodes = []string{dns.RcodeToString[dns.RcodeSuccess]}
	}
	for _, code := range s.ValidCodes {
		lookUp(b, "valid_rcodes", code, dns.StringToRcode)
	}
	switch {
	case s.Transport != "udp" && s.Transport != "tcp":
		b.Errorf("transport_protocol", "transport_protocol must be udp or tcp, not %q", s.Transport)
	case s.OverTLS && s.Transport != "tcp":
		b.Errorf("dns_over_tls", "dns_over_tls needs transport_protocol: tcp")
	case !s.OverTLS && b.Has("tls_config"):
		b.Warnf("tls_config", "tls_config has no effect without dns_over_tls")
	}
	s.verifyQuestion(b)
}

func (s *settings) verifyQuestion(b setting.Block) {
	if s.Name == "" {
		b.Errorf("query_name", "a dns module needs query_name")
		return
	}
	s.question = dns.Question{
		Name:   dns.Fqdn(probe.ASCIIHost(s.Name)),
		Qtype:  lookUp(b, "query_type", s.Type, dns.StringToType),
		Qclass: lookUp(b, "query_class", s.Class, dns.StringToClass),
	}
	query := dns.Msg{MsgHdr: dns.MsgHdr{RecursionDesired: s.Recursion}, Question: []dns.Question{s.question}}
	var err error
	s.query, err = query.Pack()
	if err == nil {
		err = query.Unpack(s.query) // for the spelling that an answer will have
	}
	if err != nil {
		b.Errorf("query_name", "query_name %q is not a domain name", s.Name)
		return
	}
	s.question = query.Question[0]
	s.summary = "query: " + s.question.Name + " " + s.Class + " " + s.Type
}

func lookUp[T int | uint16](b setting.Block, key, name string, known map[string]T) T {
	value, ok := known[name]
	if !ok {
		b.Errorf(key, "unknown %s %q%s", key, name, setting.Suggest(name, slices.Sorted(maps.Keys(known))))
	}
	return value
}

func (*settings) Lenient()           {}
func (*settings) Reach() probe.Reach { return probe.Network }
func (*settings) HoldsSecret() bool  { return false }

func (s *settings) Labels() []string {
	if s.OverTLS {
		return append([]string{"phase"}, probe.TLSLabels...)
	}
	return []string{"phase"}
}

func (*settings) AdmitHostname(string, func(string) bool) error { return nil }
func (*settings) IgnoresHostname()                              {}

func (s *settings) Endpoint(target string) (host, port string, err error) {
	host, port, err = probe.SplitAddress(target)
	if err == nil {
		return host, port, nil
	}
	host, err = probe.Host(target)
	if err != nil {
		return "", "", errTarget
	}
	if s.OverTLS {
		return host, "853", nil
	}
	return host, "53", nil
}

func (s *settings) Open(*probe.Env, *probe.Module) probe.Prober {
	return &prober{settings: s, tls: probe.TLSConfig(&s.TLS)}
}
