package hwmon_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

func newRig(t testing.TB) *probetest.Rig { return probetest.New(t, probers.Table) }

func TestHwmonFollowsSysfs(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"hwmon0/name": "coretemp", "hwmon0/temp1_input": "45500", "hwmon0/temp1_label": "Core", "hwmon0/temp1_crit": "100000",
		"hwmon0/temp1_crit_alarm": "0", "hwmon0/temp2_input": "-5000", "hwmon0/temp2_label": "Core",
		"hwmon0/temp3_input": "0", "hwmon0/temp3_fault": "1", "hwmon0/temp4_input": "0", "hwmon0/temp4_enable": "0",
		"hwmon0/temp5_input": "garbage", "hwmon0/temp6_input/unreadable": "",
		"hwmon1/name": "nct", "hwmon1/fan1_input": "0", "hwmon1/fan1_alarm": "1", "hwmon1/fan1_min_alarm": "0", "hwmon1/in0_input": "1212",
		"hwmon1/curr1_input": "500", "hwmon1/power1_average": "12500000", "hwmon1/pwm1": "255", "hwmon1/intrusion0_alarm": "1",
		"hwmon2/device/name": "nct", "hwmon2/device/fan1_input": "900",
		"hwmon3/name": "nvme", "hwmon3/temp1_input": "30000", "hwmon4/name": "k10temp", "hwmon4/temp1_input": "31000",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		probetest.WriteFile(t, path, content+"\n")
	}
	for chip, device := range map[string]string{"hwmon3": "nvme0", "hwmon4": "pci-18.3"} {
		if err := os.Symlink(filepath.Join("..", device), filepath.Join(dir, chip, "device")); err != nil {
			t.Skipf("no symbolic links here: %v", err)
		}
	}
	r := newRig(t)
	probetest.WantReadings(t, r.Probe(`{prober: hwmon}`, dir), map[string]float64{
		"sensor_temperature_celsius{device=coretemp,sensor=Core}":                45.5,
		"sensor_temperature_upper_critical_celsius{device=coretemp,sensor=Core}": 100,
		"sensor_temperature_celsius{device=coretemp,sensor=Core (temp2)}":        -5,
		"sensor_healthy{device=coretemp,sensor=Core}":                            1,
		"sensor_healthy{device=coretemp,sensor=temp3}":                           0,
		"sensor_fan_rpm{device=nct,sensor=fan1}":                                 0,
		"sensor_healthy{device=nct,sensor=fan1}":                                 0,
		"sensor_voltage_volts{device=nct,sensor=in0}":                            1.212,
		"sensor_current_amperes{device=nct,sensor=curr1}":                        0.5,
		"sensor_power_watts{device=nct,sensor=power1}":                           12.5,
		"sensor_fan_rpm{device=nct (hwmon2),sensor=fan1}":                        900,
		"sensor_temperature_celsius{device=nvme0,sensor=temp1}":                  30,
		"sensor_temperature_celsius{device=k10temp-pci-18.3,sensor=temp1}":       31,
	})
	probetest.WantReadings(t, r.Probe(`{prober: hwmon}`, filepath.Join(dir, "hwmon3")), map[string]float64{
		"sensor_temperature_celsius{device=nvme0,sensor=temp1}": 30,
	})
	probetest.WantReadings(t, r.Probe(`{prober: hwmon}`, t.TempDir()), nil)
	probetest.WantReason(t, r.Probe(`{prober: hwmon}`, filepath.Join(dir, "none")), probe.Unreachable, 0)
}
