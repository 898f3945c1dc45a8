package redfish

import (
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// withChassis returns a service that has one bare chassis, at chassisPath.
func withChassis() fakebmc.Tree {
	tree := fakebmc.NewTree()
	tree.AddMember(root, "Chassis", "1U", object{})
	return tree
}

func serve(t *testing.T, tree fakebmc.Tree) *rig {
	return newRig(t, fakebmc.Options{Resources: tree.Resources()})
}

// withText returns resources in which each of some paths holds a text, and the chassis links to it if it is its child.
func withText(texts map[string]string) fakebmc.Options {
	tree := withChassis()
	for at := range texts {
		if !strings.Contains(at, "/") {
			tree.Add(chassisPath, at, object{})
		}
	}
	resources := tree.Resources()
	for at, text := range texts {
		resources[chassisPath+"/"+at] = strings.ReplaceAll(text, "~", chassisPath)
	}
	return fakebmc.Options{Resources: resources}
}

func TestSensorsAreReadInTheirUnits(t *testing.T) {
	type values = map[string]float64
	for fields, want := range map[string]values{
		`"Reading": 700, "ReadingUnits": "Watts", "ReadingType": "Current"`:                      {"power_watts": 700},
		`"Reading": 19, "ReadingUnits": "C"`:                                                     {"temperature_celsius": 19},
		`"Reading": 212, "ReadingUnits": "[degF]"`:                                               {"temperature_celsius": 100},
		`"Reading": 0, "ReadingUnits": "", "ReadingType": "Power"`:                               nil,
		`"Reading": 1, "ReadingUnits": "", "ReadingType": "Power"`:                               nil,
		`"Reading": 9, "ReadingUnits": "", "ReadingType": "Power", "ReadingRangeMax": 50`:        {"power_watts": 9},
		`"Reading": 9, "ReadingType": "Power"`:                                                   {"power_watts": 9},
		`"Reading": 9, "ReadingUnits": "furlongs", "ReadingType": "Power"`:                       nil,
		`"Reading": 1250, "ReadingUnits": "mV", "ReadingType": "Voltage"`:                        {"voltage_volts": 1.25},
		`"Reading": 80, "ReadingUnits": "Percent", "PhysicalContext": "CPU", "Id": "CPUFan1"`:    {"fan_ratio": 0.8},
		`"Reading": 80, "ReadingType": "Percent", "RelatedItem": [{"@odata.id": "/x/Fans/1"}]`:   {"fan_ratio": 0.8},
		`"Reading": 80, "ReadingUnits": "%", "PhysicalContext": "CPU", "SpeedRPM": 900`:          {"fan_ratio": 0.8, "fan_rpm": 900},
		`"Reading": 80, "ReadingUnits": "%", "PhysicalContext": "CPU", "ReadingType": "Percent"`: nil,
		`"Reading": 3, "ReadingUnits": "Cel", "ReadingBasis": "Headroom"`:                        {"temperature_headroom_celsius": 3},
		`"Reading": 3, "ReadingUnits": "W", "ReadingBasis": "Headroom"`:                          nil,
		`"Reading": 45, "ReadingUnits": "%", "ReadingType": "Humidity"`:                          {"humidity_ratio": 0.45},
		`"Reading": 2, "ReadingUnits": "kW.h"`:                                                   {"energy_joules": 7.2e6},
		`"Reading": 2, "ReadingType": "EnergyWh"`:                                                {"energy_joules": 7200},
		`"Reading": 30, "ReadingUnits": "L/min"`:                                                 {"liquid_flow_cubic_meters_per_second": 0.0005},
		`"Reading": 60, "ReadingUnits": "cft_i/min"`:                                             {"air_flow_cubic_meters_per_second": 0.028316846592},
		`"Reading": 1.5, "ReadingUnits": "kPa"`:                                                  {"pressure_pascals": 1500},
		`"Reading": NaN, "ReadingUnits": "V", "Thresholds": {"UpperCritical": {"Reading": 13}}`:  nil,
		`"Reading": 0, "ReadingUnits": "V", "Status": {"State": "Absent", "Health": "Critical"}`: nil,
		`"Reading": 0, "ReadingUnits": "V", "Status": {"State": "Disabled", "Health": "OK"}`:     nil,
		`"Reading": 0, "Status": {"State": "Disabled", "Health": "Critical"}`:                    {"healthy": 0},
		`"Reading": -2147483648, "ReadingUnits": "RPM"`:                                          nil,
		`"Status": {"Health": "Degraded"}`:                                                       {"healthy": 0},
		`"Status": {"Health": "Unknown"}`:                                                        nil,

		`"Reading": 12, "ReadingUnits": "V", "Thresholds": {"LowerCritical": {"Reading": 0}, "UpperCritical": {"Reading": 0}}`: {"voltage_volts": 12},
		`"Reading": 12, "ReadingUnits": "V", "Thresholds": {"LowerCritical": {"Reading": 11}, "UpperCritical": {"Reading": 13}}`: {
			"voltage_volts": 12, "voltage_lower_critical_volts": 11, "voltage_upper_critical_volts": 13, "healthy": 1,
		},
		`"Reading": 12, "ReadingUnits": "V", "Thresholds": {"LowerCritical": {"Reading": -1}, "UpperCritical": {"Reading": 65535}}`: {"voltage_volts": 12},
		`"Reading": 12, "ReadingUnits": "V", "Thresholds": {"UpperCritical": {"Reading": 5, "Activation": "Disabled"}}`:             {"voltage_volts": 12},
		`"Reading": 8, "ReadingUnits": "Cel", "ReadingBasis": "Delta"`:                                                              {"temperature_delta_celsius": 8},
	} {
		t.Run("", func(t *testing.T) {
			r := newRig(t, withText(map[string]string{
				"Sensors": `{"Members": [{"@odata.id": "~/Sensors/1"}]}`, "Sensors/1": `{"Name": "S", ` + fields + `}`,
			}))
			series := values{}
			for metric, value := range want {
				series[reading(metric, "1U", "S")] = value
			}
			wantEqual(t, r.readings(0), series)
			if t.Failed() {
				t.Log(fields)
			}
		})
	}
}

func TestPartIsFaultyForAnyHealthButOK(t *testing.T) {
	const none = -1
	for fields, want := range map[string]float64{
		`"Status": {"Health": "OK", "HealthRollup": "OK"}`:               1,
		`"Status": {"Health": "ok", "HealthRollup": null}`:               1,
		`"Status": {"HealthRollup": "OK"}`:                               1,
		`"Status": {"Health": "OK", "HealthRollup": "Warning"}`:          0,
		`"Status": {"Health": "Failed"}`:                                 0,
		`"Status": {"Health": "OK"}, "FailurePredicted": true`:           0,
		`"Status": {"Health": "OK"}, "DetectorState": "Warning"`:         0,
		`"Status": {"State": "Disabled", "Health": "Critical"}`:          0,
		`"Status": {"State": "Disabled", "Health": "OK"}`:                none,
		`"Status": {"State": "Absent", "Health": "Critical"}`:            0,
		`"Status": {"State": "Absent", "Health": "Warning"}`:             none,
		`"Status": {"State": "Degraded", "Health": "OK"}`:                0,
		`"Status": {"Conditions": [{"Severity": "Warning"}]}`:            0,
		`"Status": {"Health": "OK", "Conditions": [{"Severity": "OK"}]}`: 1,
		`"Status": {"State": "Enabled", "Health": "N/A"}`:                none,
		`"Status": {"Health": "Unknown", "HealthRollup": "Unknown"}`:     none,
		`"Status": "OK", "DetectorState": "Unavailable"`:                 none,
	} {
		r := newRig(t, withText(map[string]string{
			"LeakDetectors": `{"Members": [{"@odata.id": "~/LeakDetectors/1"}]}`, "LeakDetectors/1": `{"Name": "Tray", ` + fields + `}`,
		}))
		if got, ok := r.readings(0)[part("LeakDetector", "1U", "Tray")]; ok != (want != none) || ok && got != want {
			t.Errorf("%s: got %v (there: %t), want %v", fields, got, ok, want)
		}
	}
}

func TestFailingServerShowsItsFanAndItsDrive(t *testing.T) {
	got := newRig(t, fakebmc.Options{Resources: fakebmc.Failing(time.Unix(0, 0))}).readings(0)
	wantEqual(t, faultsIn(got), map[string]float64{
		part("Chassis", "1U", "Chassis"): 0, part("ComputerSystem", "1", "System"): 0, part("Fan", "1U", "Fan 3"): 0, part("Drive", "1", "Drive 2"): 0,
	})
	wantEqual(t, only(got, "sensor=Fan 3"), map[string]float64{reading("fan_rpm", "1U", "Fan 3"): 0, reading("fan_ratio", "1U", "Fan 3"): 0})
}

func TestReadingThatSeveralPlacesGiveIsThereOnce(t *testing.T) {
	r := newRig(t, withText(map[string]string{
		"Thermal": `{"Temperatures": [{"Name": "CPU 1", "ReadingCelsius": 50}], "Fans": [
			{"MemberId": "0", "Name": "Fan", "Reading": 1000}, {"MemberId": "1", "Name": "Fan", "Reading": 2000}]}`,
		"Power": `{"PowerControl": [{"Name": "System", "PowerConsumedWatts": 300}], "PowerSupplies": [{"Name": "PSU", "PowerOutputWatts": 280}]}`,
		"Sensors": `{"Members": [{"@odata.id": "~/Sensors/a", "Name": "Fan", "Reading": 1001, "ReadingUnits": "RPM"},
			{"@odata.id": "~/Sensors/b", "Name": "Fan", "Reading": 2001, "ReadingUnits": "RPM"},
			{"@odata.id": "~/Sensors/c", "Name": "Blower", "Reading": 45, "ReadingUnits": "%"},
			{"@odata.id": "~/Sensors/d", "Name": "Margin", "Reading": 3, "ReadingUnits": "Cel", "ReadingBasis": "Headroom"}]}`,
		"EnvironmentMetrics": `{"PowerWatts": {"Reading": 301}, "TemperatureCelsius": {"Reading": 39, "DataSourceUri": "~/Sensors/Unlisted"},
			"FanSpeedsPercent": [{"Reading": 10, "SpeedRPM": 1002, "DataSourceUri": "~/Sensors/a/"}]}`,
		"ThermalSubsystem": `{"Fans": {"@odata.id": "~/T/Fans"}, "ThermalMetrics": {"@odata.id": "~/T/Metrics"}}`,
		"T/Metrics": `{"TemperatureReadingsCelsius": [{"DeviceName": "cpu_1", "Reading": 51}, {"Reading": 4, "DataSourceUri": "~/Sensors/d"}],
			"TemperatureSummaryCelsius": {"Internal": {"Reading": 39, "DataSourceUri": "~/Sensors/Unlisted"}}}`,
		"T/Fans":         `{"Members": [{"@odata.id": "~/T/Fans/1"}]}`,
		"T/Fans/1":       `{"Name": "Bay 1", "SpeedPercent": {"Reading": 46, "SpeedRPM": 2200, "DataSourceUri": "~/Sensors/c"}}`,
		"PowerSubsystem": `{"PowerSupplies": {"@odata.id": "~/P/Supplies"}}`,
		"P/Supplies":     `{"Members": [{"@odata.id": "~/P/Supplies/1"}]}`,
		"P/Supplies/1":   `{"Name": "PSU", "Status": {"Health": "OK"}, "Metrics": {"@odata.id": "~/P/Metrics"}}`,
		"P/Metrics":      `{"Status": {"Health": "Warning"}, "OutputPowerWatts": {"Reading": 281}, "InputPowerWatts": {"Reading": 299}}`,
	}))
	want := map[string]float64{part("PowerSupply", "1U", "PSU"): 0}
	for series, value := range map[string]float64{
		"temperature_celsius CPU 1": 50, "temperature_celsius Unlisted": 39, "temperature_headroom_celsius Margin": 3,
		"fan_rpm Fan": 1000, "fan_ratio Fan": 0.1, "fan_rpm Fan (1)": 2000, "fan_rpm Blower": 2200, "fan_ratio Blower": 0.46,
		"power_watts System": 300, "power_watts PSU": 280, "power_watts PSU input": 299,
	} {
		metric, name, _ := strings.Cut(series, " ")
		want[reading(metric, "1U", name)] = value
	}
	wantEqual(t, r.readings(0), want)
}

func TestNamelessMembersOfTwoListsKeepBothReadings(t *testing.T) {
	r := newRig(t, withText(map[string]string{
		"Power": `{"PowerControl": [{"PowerConsumedWatts": 300}], "PowerSupplies": [{"PowerOutputWatts": 280, "LineInputVoltage": 230}]}`,
	}))
	wantEqual(t, r.readings(0), map[string]float64{
		reading("power_watts", "1U", "0"): 300, reading("power_watts", "1U", "0 (0)"): 280, reading("voltage_volts", "1U", "0"): 230,
	})
}

func TestLeakIsFoundWhereverItIsGiven(t *testing.T) {
	const group = `"LeakDetectorGroups": [{"Detectors": [{"DeviceName": "Tray", "DetectorState": "Critical", "DataSourceUri": "~/L/All/1"}]}]`
	const detector, list = `{"Name": "Tray", "DetectorState": "Critical"}`, `"LeakDetectors": {"@odata.id": "~/L/All"}`
	for _, texts := range []map[string]string{
		{"L/Detection": `{` + group + `}`},
		{"L/Detection": `{` + list + `}`, "L/All": detector},
		{"L/Detection": `{` + list + `, ` + group + `}`, "L/All": `{"Members": [{"@odata.id": "~/L/All/1"}]}`, "L/All/1": detector},
	} {
		texts["ThermalSubsystem"] = `{"LeakDetection": {"@odata.id": "~/L/Detection"}}`
		wantEqual(t, newRig(t, withText(texts)).readings(0), map[string]float64{part("LeakDetector", "1U", "Tray"): 0})
	}
	tree := withChassis()
	unit := tree.AddMember(tree.Add(root, "ThermalEquipment", object{}), "CDUs", "CDU1", object{})
	tree.AddMember(tree.Add(unit, "LeakDetection", object{}), "LeakDetectors", "1", object{"Name": "Tray", "DetectorState": "Critical"})
	wantEqual(t, serve(t, tree).readings(0), map[string]float64{part("LeakDetector", "CDU1", "Tray"): 0})
}

func twoOfOneName() (tree fakebmc.Tree, first string) {
	tree = withChassis()
	first = tree.AddMember(chassisPath, "Sensors", "a", object{"Name": "Temp", "Reading": 1, "ReadingUnits": "Cel"})
	tree.AddMember(chassisPath, "Sensors", "b", object{"Name": "Temp", "Reading": 2, "ReadingUnits": "Cel"})
	return tree, first
}

func TestSeriesStaysWithItsSensor(t *testing.T) {
	tree, first := twoOfOneName()
	temp := func(name string) string { return reading("temperature_celsius", "1U", name) }
	r := serve(t, tree)
	wantEqual(t, r.readings(0), map[string]float64{temp("Temp"): 1, temp("Temp (b)"): 2})
	r.on(first, answer(http.StatusInternalServerError))
	for range 2 {
		wantEqual(t, r.readings(1), map[string]float64{temp("Temp (b)"): 2})
	}
	r.on(first, nil)
	wantEqual(t, r.readings(0), map[string]float64{temp("Temp"): 1, temp("Temp (b)"): 2})

	r = serve(t, tree) // the first has never been seen
	r.once(first, answer(http.StatusInternalServerError))
	wantEqual(t, r.readings(1), map[string]float64{temp("Temp"): 2})
	wantEqual(t, r.readings(0), map[string]float64{temp("Temp"): 2, temp("Temp (a)"): 1})
}

func TestNameIsFreedWhenFirmwareMovesItsSensor(t *testing.T) {
	tree, _ := twoOfOneName()
	r := serve(t, tree)
	r.readings(0)
	tree = withChassis()
	tree.AddMember(chassisPath, "Sensors", "a", object{"Name": "Inlet", "Reading": 1, "ReadingUnits": "Cel"})
	tree.AddMember(chassisPath, "Sensors", "c", object{"Name": "Temp", "Reading": 3, "ReadingUnits": "Cel"})
	r.bmc = fakebmc.New(fakebmc.Options{Username: "a", Password: "b", Resources: tree.Resources()})
	wantEqual(t, r.readings(0), map[string]float64{reading("temperature_celsius", "1U", "Inlet"): 1, reading("temperature_celsius", "1U", "Temp"): 3})
}

func TestOddFieldCostsOnlyItself(t *testing.T) {
	o := withText(map[string]string{"Thermal": `{"Temperatures": [{"Name": "A", "ReadingCelsius": NaN}, {"Name": "B", "ReadingCelsius": 7}]}`})
	o.Resources[chassisPath] = strings.Replace(o.Resources[chassisPath], "{", "{\"SerialNumber\": \"12\r34\", ", 1)
	wantEqual(t, newRig(t, o).readings(0), map[string]float64{reading("temperature_celsius", "1U", "B"): 7})
}

func TestExcerptThatCitesWhatIsNoSensorDoesNoHarm(t *testing.T) {
	for _, uri := range []string{"~", "~%23", "~/EnvironmentMetrics", "::", "https://other/x"} {
		r := newRig(t, withText(map[string]string{"EnvironmentMetrics": `{"Voltage": {"Reading": 12, "DataSourceUri": "` + uri + `"}}`}))
		if got := r.readings(0); len(got) != 1 {
			t.Errorf("%s: got %v", uri, got)
		}
	}
}

func TestLostPageIsCountedAndTheRestKept(t *testing.T) {
	r := newRig(t, withText(map[string]string{
		"Sensors": `{"Members": [{"@odata.id": "~/Sensors/a", "Name": "A", "Reading": 1, "ReadingUnits": "V"}], "Members@odata.nextLink": "?$skip=1"}`,
	}))
	wantEqual(t, r.readings(1), map[string]float64{reading("voltage_volts", "1U", "A"): 1})
}

func TestSubsystemsStandInForAThermalThatIsGone(t *testing.T) {
	o := withText(map[string]string{"Thermal": "", "EnvironmentMetrics": `{"TemperatureCelsius": {"Reading": 39}}`})
	delete(o.Resources, chassisPath+"/Thermal")
	r := newRig(t, o)
	wantEqual(t, r.readings(1), map[string]float64{reading("temperature_celsius", "1U", "Environment"): 39})
	r.on(chassisPath+"/EnvironmentMetrics", answer(http.StatusNotFound))
	r.wantFailure(probe.Status, 4, "Thermal: status 404")
}

func TestHealthyServerCostsFourRequestsForItsSystemAndManager(t *testing.T) {
	rack := fakebmc.Rack(time.Unix(0, 0))
	before := newRig(t, fakebmc.Options{Resources: rack})
	before.readings(1)
	if n := before.bmc.Stats().Reads; n != len(rack)+1 { // with the dead link
		t.Errorf("a chassis alone took %d reads", n)
	}
	whole := fakebmc.Healthy(time.Unix(0, 0))
	maps.Copy(whole, rack)
	whole[root] = strings.Replace(rack[root], "{", `{"Systems": {"@odata.id": "Systems"}, "Managers": {"@odata.id": "Managers"}, `, 1)
	after := newRig(t, fakebmc.Options{Resources: whole})
	after.readings(1)
	if n, alone := after.reads(1), before.reads(1); n != alone+4 {
		t.Errorf("%d reads, and %d for the chassis alone", n, alone)
	}
}

func TestSteadyPollCostsOneRequestForEachResourceAboveItsParts(t *testing.T) {
	const parts = 9 // its storage, memory and processors, with their collections
	resources := fakebmc.Healthy(time.Unix(0, 0))
	for refuse, want := range map[bool]int{true: len(resources) - parts, false: 12} {
		inBubble(t, fakebmc.Options{Resources: resources, RefuseExpand: refuse}, func(r *rig) {
			r.readings(0)
			if n := r.reads(0); n != want {
				t.Errorf("%d reads, want %d", n, want)
			}
		})
	}
}
