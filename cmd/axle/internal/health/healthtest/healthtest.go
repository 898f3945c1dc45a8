// Package healthtest makes results and checks for tests of what a ledger holds.
package healthtest

import (
	"errors"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers"
)

// Check returns the check c, whose timeout is a second, with further keys such as "every: 5s".
func Check(t testing.TB, keys string) *config.Check {
	t.Helper()
	text := "modules: {m: {prober: tcp, timeout: 1s}}\nchecks: [{name: c, module: m, targets: ['127.0.0.1:1'], " + keys + "}]"
	c, err := config.Parse("test.yml", []byte(text), probers.Table)
	if err != nil {
		t.Fatal(err)
	}
	return c.Checks[0]
}

// Failed returns the result of a probe that failed.
func Failed(reason probe.Reason, message string) probe.Result {
	return new(probe.Report).Seal(probe.Fail(reason, errors.New(message)), "")
}

// LackedSecret returns the result of a probe whose secret could not be read.
func LackedSecret() probe.Result {
	return new(probe.Report).Seal(probe.NoSecret(errors.New("no such file")), "")
}

// Fans returns the result of a poll that read one fan for each letter, and lost some resources.
// The first letter is "Fan 1": h is healthy, x is broken, and - was not there.
func Fans(letters string, resourcesFailed int) probe.Result {
	var report probe.Report
	var readings []probe.Sample
	for i, letter := range letters {
		if letter != '-' {
			labels := probe.Labels("device", "1U", "sensor", "Fan "+string('1'+rune(i)))
			readings = append(readings, probe.Sample{Desc: probe.SensorHealthy, Labels: labels, Value: probe.OneIf(letter == 'h')})
		}
	}
	report.SetReadings(readings)
	report.Add(probe.ResourcesFailed, float64(resourcesFailed))
	return report.Seal(nil, "")
}
