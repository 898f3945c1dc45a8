package probetest

import (
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/sim"
)

// A Simulation probes one target in virtual time. The target must be an address, and its prober run on the loop.
type Simulation struct {
	*probe.Env
	t       testing.TB
	world   *sim.World
	request probe.Request
}

// Simulate returns a Simulation on a new loop of the host "poller".
func Simulate(t testing.TB, w *sim.World, m *probe.Module, target string) *Simulation {
	env := probe.NewProcess(probe.Options{}).NewEnv(w.Host("poller", axle.Options{}))
	return &Simulation{env, t, w, probe.Request{Module: m, Target: target}}
}

// Once starts a probe, and runs the world until its deadline has just passed.
func (s *Simulation) Once(timeout time.Duration) (result probe.Result) {
	s.t.Helper()
	ended := false
	s.request.Timeout = timeout
	s.Start(s.request, func(r probe.Result) { result, ended = r, true })
	if err := s.world.Run(timeout + time.Millisecond); err != nil || !ended {
		s.t.Fatalf("the probe has not ended by its deadline: %v", err)
	}
	return result
}
