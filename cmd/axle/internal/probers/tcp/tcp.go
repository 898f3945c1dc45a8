// Package tcp is the prober that connects to a port, and may hold a dialogue there.
package tcp

import (
	"net/netip"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/dialogue"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

type settings struct {
	Family            probe.Family `yaml:",inline"`
	Source            netip.Addr   `yaml:"source_ip_address,omitempty"`
	dialogue.Settings `yaml:",inline"`
}

// New returns the prober's empty settings.
func New() probe.Kind { return new(settings) }

func (*settings) Reach() probe.Reach { return probe.Network }

func (*settings) Endpoint(target string) (host, port string, err error) {
	return probe.SplitAddress(target)
}

func (s *settings) Open(*probe.Env, *probe.Module) probe.Prober { return s.Prober(s.connect) }

func (s *settings) connect(r *probe.Run) (conn *stream.Conn, host string, err error) {
	host, service, err := s.Endpoint(r.Target)
	if err != nil {
		return nil, "", err
	}
	number, err := r.ResolvePort("tcp", service)
	if err != nil {
		return nil, "", err
	}
	ip, err := r.Resolve(host, &s.Family)
	if err != nil {
		return nil, "", err
	}
	r.Scratch = netip.AddrPortFrom(ip, number).AppendTo(r.Scratch[:0])
	address := r.Target // usually the same, and then it costs no allocation
	if address != string(r.Scratch) {
		address = string(r.Scratch)
	}
	conn, err = r.Dial("tcp", address, port.Options{Source: s.Source})
	return conn, host, err
}
