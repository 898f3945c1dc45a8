package expo

import (
	"bytes"
	"math"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"pgregory.net/rapid"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

func TestPrometheusReadsBackAnyLabelAndValue(t *testing.T) {
	text := rapid.OneOf(rapid.StringOf(rapid.RuneFrom([]rune("\"\\\nn{},= é"))),
		rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	number := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, 1, -1, 1 << 53, 1 << 63, math.Inf(1), math.Inf(-1)}))
	rapid.Check(t, func(t *rapid.T) {
		shared, own, value := text.Draw(t, "shared"), text.Draw(t, "own"), number.Draw(t, "value")
		const help = "Two\nlines and a \\."
		b := AppendHeader(nil, "m", help, Gauge)
		b = AppendSample(b, "m", string(AppendLabel(nil, "a", shared)), []probe.Label{{Name: "b", Value: own}}, value)

		parser := expfmt.NewTextParser(model.LegacyValidation)
		families, err := parser.TextToMetricFamilies(bytes.NewReader(b))
		if err != nil || len(families) != 1 || len(families["m"].GetMetric()) != 1 {
			t.Fatalf("%q gave %v, %v", b, families, err)
		}
		m := families["m"].GetMetric()[0]
		if m.GetLabel()[0].GetValue() != string([]rune(shared)) || m.GetLabel()[1].GetValue() != string([]rune(own)) ||
			m.GetGauge().GetValue() != value || families["m"].GetHelp() != help {
			t.Fatalf("%q read back as %v", b, families["m"])
		}
	})
}

func TestBracesAndCommasOnlyWhereNeeded(t *testing.T) {
	own := []probe.Label{{Name: "a", Value: "1"}, {Name: "b", Value: "2"}}
	b := AppendSample(nil, "m", "", nil, math.NaN())
	b = AppendSample(b, "m", "", own, 1700000000)
	b = AppendSample(b, "m", `s="x"`, nil, 0.25)
	if want := "m NaN\nm{a=\"1\",b=\"2\"} 1700000000\nm{s=\"x\"} 0.25\n"; string(b) != want {
		t.Errorf("got %q, want %q", b, want)
	}
}

func TestSampleAllocatesNothing(t *testing.T) {
	b, own := make([]byte, 0, 256), []probe.Label{{Name: "a", Value: "é\"x"}}
	if n := testing.AllocsPerRun(100, func() { AppendSample(b, "m", `s="x"`, own, 0.25) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestVisibleSpellsOutWhatCannotBeSeen(t *testing.T) {
	if got, want := Visible("é 'a'\x1b[2J\u202e\u009b\n\xff"), `é 'a'\x1b[2J\u202e\u009b\n`+"\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
