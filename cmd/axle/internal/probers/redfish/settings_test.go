package redfish_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers"
)

func TestBadSettingsAreErrorsWithTheirLine(t *testing.T) {
	for settings, want := range map[string]string{
		`components: some`:                               `components must be "on_fault" or "all"`,
		`password_env: A`:                                `needs both username and`,
		`username: a, password: b, password_env: A`:      `not both`,
		`username: a, password_file: b, password_env: A`: `not both`,
		`username: a, password_env: '${hunter2}'`:        `the bare name of a variable`,
	} {
		_, err := config.Parse("axle.yml", []byte("modules:\n  m:\n    prober: redfish\n    redfish: {"+settings+"}"), probers.Table)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "axle.yml:4") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func TestPasswordComesFromTheEnvironment(t *testing.T) {
	const module = `{prober: redfish, redfish: {username: monitor, password_env: AXLE_TEST_PASSWORD, components: all}}`
	b, r := startBMC(t, fakebmc.Options{Model: fakebmc.Healthy}), newRig(t)
	t.Setenv("AXLE_TEST_PASSWORD", "")
	probetest.WantReason(t, r.Probe(module, b.url), probe.Local, 0)
	t.Setenv("AXLE_TEST_PASSWORD", "hunter2")
	probetest.WantSeries(t, r.Probe(module, b.url), map[string]float64{"sensor_component_healthy{component=Drive 2,device=1,kind=Drive}": 1})
	b.wantCounts(t, 1, 1, 0)
}

func TestLabelsOutlastAScrapersProbeWithoutCredentials(t *testing.T) {
	tree := fakebmc.NewTree()
	chassis := tree.AddMember(fakebmc.Root, "Chassis", "1", fakebmc.Object{})
	for _, id := range []string{"a", "b"} {
		tree.AddMember(chassis, "Sensors", id, fakebmc.Object{"Name": "Rail", "Reading": 12, "ReadingUnits": "V"})
	}
	var broken atomic.Bool
	bmc, r := fakebmc.New(fakebmc.Options{Resources: tree.Resources()}), newRig(t)
	target := probetest.Web(t, func(w http.ResponseWriter, q *http.Request) {
		if broken.Load() && strings.HasSuffix(q.URL.Path, "/a") {
			w.WriteHeader(http.StatusInternalServerError)
		} else {
			bmc.ServeHTTP(w, q)
		}
	})
	r.Probe(`{prober: redfish}`, target)
	broken.Store(true)
	probetest.WantReadings(t, r.Probe(`{prober: redfish}`, target), map[string]float64{"sensor_voltage_volts{device=1,sensor=Rail (b)}": 12})
}
