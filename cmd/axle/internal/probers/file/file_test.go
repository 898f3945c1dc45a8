package file_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

func newRig(t testing.TB) *probetest.Rig { return probetest.New(t, probers.Table) }

func TestFileReading(t *testing.T) {
	r := newRig(t)
	const module = `{prober: file, file: {metric: sensor_temperature_celsius, scale: 0.001, map: {cold: 0}}}`
	for content, want := range map[string]float64{"41500\n": 41.5, "\uFEFF -7e3\r\n": -7, "Cold": 0} {
		path := probetest.TempFile(t, "temp", content)
		name := "sensor_temperature_celsius{device=" + filepath.Base(filepath.Dir(path)) + ",sensor=temp}"
		probetest.WantReadings(t, r.Probe(module, path), map[string]float64{name: want})
	}
	probetest.WantReadings(t, r.Probe(module, probetest.TempFile(t, "temp", "Disabled\n")), nil)
	for content, want := range map[string]probe.Reason{"": probe.Parse, "hunter2": probe.Parse, "NaN": probe.Parse, "1 2": probe.Parse, "1,5": probe.Parse, strings.Repeat("1", 5000): probe.Limit} {
		result := r.Probe(module, probetest.TempFile(t, "temp", content))
		probetest.WantReason(t, result, want, 0)
		if strings.Contains(result.Message(), "hunter2") {
			t.Error("the message quotes the file")
		}
	}
	probetest.WantReason(t, r.Probe(module, t.TempDir()), probe.Unreachable, 0)
	probetest.WantReason(t, r.Probe(module, filepath.Join(t.TempDir(), "none")), probe.Unreachable, 0)
}
