package json_test

import (
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers"
)

func TestNaNCostsOnlyItsOwnValue(t *testing.T) {
	const module = `{prober: json, json: {values: [{metric: mean, value: mean}, {metric: jobs, value: count}]}}`
	result := probetest.New(t, probers.Table).Probe(module, probetest.Answering(t, `{"mean": NaN, "count": 7}`))
	probetest.WantReadings(t, result, map[string]float64{"jobs": 7})
}
