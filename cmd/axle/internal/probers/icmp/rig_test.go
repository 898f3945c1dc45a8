package icmp

import (
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

var table = probe.Table{"icmp": New}

func module(settings string) string { return "{prober: icmp, icmp: {" + settings + "}}" }

func wantPackets(t *testing.T, r probe.Result, sent, received float64) {
	t.Helper()
	probetest.WantSeries(t, r, map[string]float64{"probe_icmp_packets_sent": sent, "probe_icmp_packets_received": received})
}
