package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/probers"
)

func TestConditionOnAMetricThatTheProberLacksWarns(t *testing.T) {
	for _, c := range []struct{ module, condition, want string }{
		{"{prober: http}", "metric: probe_http_status_code", ""},
		{"{prober: http}", "metric: probe_http_status", "gives no metric probe_http_status, so every run will fail"},
		{"{prober: tcp}", "metric: probe_http_status_code, optional: true", "so the condition has no effect"},
		{"{prober: tcp}", "metric: probe_duration_seconds", ""},
		{"{prober: redfish}", "metric: sensor_temperature_celsius", ""},
		{"{prober: redfish}", "metric: sensor_temperature_celcius", "gives no metric"},
		{"{prober: json, json: {values: [{metric: depth, value: a}]}}", "metric: depth", ""},
		{"{prober: json, json: {values: [{metric: depth, value: a}]}}", "metric: sensor_fan_rpm", "gives no metric"},
	} {
		text := fmt.Sprintf("modules: {m: %s}\nchecks: [{module: m, targets: ['127.0.0.1:1'], fail_if: [{%s, above: 1}]}]", c.module, c.condition)
		loaded, err := config.Parse("test.yml", []byte(text), probers.Table)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(loaded.Warnings); !strings.Contains(got, c.want) || c.want == "" && len(loaded.Warnings) > 0 {
			t.Errorf("%s with %s warns of %s, want %q", c.module, c.condition, got, c.want)
		}
	}
}
