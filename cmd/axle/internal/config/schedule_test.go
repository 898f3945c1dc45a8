package config

import (
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probers"
)

const checkHead = `modules:
  web: {prober: http}
  fixed: {prober: http, http: {headers: {Host: a.test}}}
  bmc: {prober: redfish}
  chips: {prober: hwmon}
checks:
  - targets: ['127.0.0.1:1']
`

func TestBadSchedulesConditionsAndHostnamesAreErrorsWithTheirLine(t *testing.T) {
	for settings, want := range map[string]string{
		"schedule: '0 3 * *'":                              ":9: schedule \"0 3 * *\": expected exactly 5 fields",
		"schedule: '61 3 * * *'":                           "above maximum (59)",
		"schedule: '0 3 30 2 *'":                           "no year has such a day",
		"schedule: ''":                                     ":9: schedule \"\"",
		"schedule: 'TZ=UTC'":                               "give the zone as time_zone",
		"schedule: '@every 1h'":                            "give a period as every",
		"every: 1h\n    schedule: '@daily'":                ":10: set every or schedule, not both",
		"time_zone: UTC":                                   ":9: time_zone goes with schedule",
		"schedule: '@daily'\n    time_zone: Berlin":        `:10: unknown time zone "Berlin"`,
		"fail_if:\n    - {}":                               ":10: a condition needs",
		"fail_if:\n    - {above: 1}":                       ":10: a condition needs",
		"fail_if:\n    - {metric: x}":                      `:10: a condition on a metric needs "above" or "below"`,
		"fail_if: [{metric: x, abov: 1}]":                  `:9: unknown key "abov"`,
		"fail_if: [{metric: x, above: 500ms}]":             ":9: above must be a number",
		"fail_if: [{metric: x, above: .nan}]":              ":9: above must be a number",
		"fail_if: [{metric: 'x{a=1}', above: 1}]":          "put its labels under labels",
		"fail_if: [{metric: x, above: 1, below: 2}]":       "every run would fail",
		"fail_if: [{metric: x, above: 1, labels: {1: a}}]": `label "1" must be made of`,
		"fail_if: [{metric: x, sensor_fault: true}]":       "two conditions",
		"fail_if: [{sensor_fault: false}]":                 "can only be true",
		"fail_if: [{sensor_fault: true, below: 1}]":        "below goes with metric",
		"fail_if: [{certificate_expires_within: 14}]":      "must be a duration",
		"fail_if: [{certificate_expires_within: 0d}]":      "longer than 0",
		"fail_if: {sensor_fault: true}":                    ":9: fail_if must be a list",
		"hostname: 'https://b.test/'":                      ":9: hostname \"https://b.test/\" is not the name of a host",
		"hostname: b.test #fixed":                          `:9: module "fixed" sets the Host header`,
		"hostname: b.test #bmc":                            `:9: module "bmc" takes no hostname`,
		"hostname: b.test #chips":                          `:9: module "chips" reads files`,
	} {
		module := "web"
		if _, other, ok := strings.Cut(settings, "#"); ok {
			module = other
		}
		_, err := Parse("axle.yml", []byte(checkHead+"    module: "+module+"\n    "+settings), probers.Table)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s\ngot  %v\nwant %s", settings, err, want)
		}
	}
}

func TestScheduledCheckHasNoPeriodAndShowsAsWritten(t *testing.T) {
	c := parse(t, checkHead+`    module: web
    schedule: '0 3 * * 1-5'
    time_zone: Europe/Berlin
    hostname: bücher.test
    fail_if: [{metric: probe_duration_seconds, above: 0}, {certificate_expires_within: 14d}]
`)
	if check := c.Checks[0]; check.Every != 0 || check.Timeout != 10*time.Second || check.Calendar == nil {
		t.Errorf("every %v, timeout %v, calendar %v", check.Every, check.Timeout, check.Calendar)
	}
	shown := string(c.Redacted())
	for _, want := range []string{"0 3 * * 1-5", "Europe/Berlin", "bücher.test", "above: 0", "certificate_expires_within: 336h"} {
		if !strings.Contains(shown, want) || strings.Contains(shown, "every:") {
			t.Errorf("want %q and no period in:\n%s", want, shown)
		}
	}
}
