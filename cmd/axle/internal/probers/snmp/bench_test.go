package snmp_test

import (
	"testing"

	"github.com/axle/axle/cmd/axle/internal/fakeagent"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
)

// BenchmarkPoll is for profiles. Its time includes the agent's.
func BenchmarkPoll(b *testing.B) {
	for _, version := range []string{"v2c", "v3"} {
		b.Run(version, func(b *testing.B) {
			r := probetest.New(b, builtIn)
			target := r.NewTarget(probe.Request{Module: r.Module(module(auths[version])), Target: serve(b, newAgent(fakeagent.Switch(49))), Timeout: probetest.Patient})
			b.ReportAllocs()
			for b.Loop() {
				probetest.WantReason(b, r.Again(target), probe.None, 0)
			}
		})
	}
}
