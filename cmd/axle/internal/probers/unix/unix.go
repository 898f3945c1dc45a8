// Package unix is the prober that connects to a socket of this machine, and may hold a dialogue there.
package unix

import (
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/dialogue"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

type settings struct {
	dialogue.Settings `yaml:",inline"`
}

// New returns the prober's empty settings.
func New() probe.Kind { return new(settings) }

func (*settings) Reach() probe.Reach { return probe.Socket }

func (*settings) Endpoint(target string) (host, port string, err error) { return target, "", nil }

func (s *settings) Open(*probe.Env, *probe.Module) probe.Prober {
	return s.Prober(func(r *probe.Run) (*stream.Conn, string, error) {
		conn, err := r.Dial("unix", r.Target, port.Options{})
		return conn, r.Target, err
	})
}
