package json_test

import (
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/cmd/axle/internal/probers/http"
	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

func newRig(t testing.TB) *probetest.Rig { return probetest.New(t, probers.Table) }

func TestJSONReadings(t *testing.T) {
	target := probetest.Answering(t, "\uFEFF"+`{
		"queues": [{"name": "a", "depth": 3}, {"name": "b", "depth": " 4.5 "}, {"name": "a", "depth": 9}, {"name": "null", "depth": null},
			{"name": "missing"}, {"name": "nan", "depth": "NaN"}, {"name": "huge", "depth": 1e999}, {"name": "list", "depth": [1]}, 7, {"depth": 0}],
		"disks": {"sda": "Good", "sdb": "failed", "sdc": "Absent"}, "up": true, "inlet": 41300}`)
	probetest.WantReadings(t, newRig(t).Probe(`{prober: json, json: {values: [
		{metric: queue_depth, each: queues, value: depth, labels: {queue: name}},
		{metric: disk_ok, each: disks, labels: {disk: '@key'}, map: {good: 1, failed: 0}},
		{metric: sensor_temperature_celsius, value: inlet, scale: 0.001, labels: {sensor: '!"inlet"'}},
		{metric: queue_depth, value: 'queues.#(name=="b").depth', scale: 2, labels: {queue: '!"twice"'}},
		{metric: service_up, value: up}, {metric: gone, value: a.b}, {metric: none, each: up, labels: {a: b}}]}}`, target),
		map[string]float64{
			"queue_depth{queue=a}": 3, "queue_depth{queue=b}": 4.5, "queue_depth": 0, "queue_depth{queue=twice}": 9,
			"disk_ok{disk=sda}": 1, "disk_ok{disk=sdb}": 0, "sensor_temperature_celsius{sensor=inlet}": 41.3, "service_up": 1,
		})
}

func TestBadJSONFailsWithoutReadings(t *testing.T) {
	r := newRig(t)
	for body, want := range map[string]probe.Reason{
		"<html>": probe.Parse, "[1, 2": probe.Parse, strings.Repeat("[", 1<<20): probe.Parse,
		"[" + strings.Repeat("1,", 10_000) + "1]": probe.Limit, "[1]" + strings.Repeat(" ", http.MaxKeptBody): probe.Limit,
	} {
		result := r.Probe(`{prober: json, json: {values: [{metric: a, each: '@this', labels: {i: '@key'}}]}}`, probetest.Answering(t, body))
		probetest.WantReason(t, result, want, 0)
		if len(result.Readings()) > 0 {
			t.Errorf("a failed poll has %d readings", len(result.Readings()))
		}
	}
}
