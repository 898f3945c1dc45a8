package sensor

import (
	"cmp"
	"maps"
	"strconv"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// The metrics of the redfish and hwmon probers.
const (
	Temperature      = "sensor_temperature_celsius"
	Headroom         = "sensor_temperature_headroom_celsius"
	TemperatureDelta = "sensor_temperature_delta_celsius"
	FanSpeed         = "sensor_fan_rpm"
	FanRatio         = "sensor_fan_ratio"
	Voltage          = "sensor_voltage_volts"
	Current          = "sensor_current_amperes"
	Power            = "sensor_power_watts"
	Energy           = "sensor_energy_joules"
	Humidity         = "sensor_humidity_ratio"
	AirFlow          = "sensor_air_flow_cubic_meters_per_second"
	LiquidFlow       = "sensor_liquid_flow_cubic_meters_per_second"
	Pressure         = "sensor_pressure_pascals"

	LifeLeft   = "sensor_drive_life_left_ratio"
	SystemInfo = "sensor_system_info"

	Healthy          = "sensor_healthy"
	ComponentHealthy = "sensor_component_healthy"
)

var quantities = []struct{ metric, unit, help string }{
	{Temperature, "celsius", "Temperature at a sensor."},
	{Headroom, "celsius", "How much hotter a part may get before it reaches its limit."},
	{TemperatureDelta, "celsius", "Difference between two temperatures."},
	{FanSpeed, "rpm", "Speed of a fan, in revolutions a minute."},
	{FanRatio, "ratio", "Speed of a fan, as a share of its highest."},
	{Voltage, "volts", "Voltage at a sensor."},
	{Current, "amperes", "Current through a sensor."},
	{Power, "watts", "Power through a sensor."},
	{Energy, "joules", "Energy that a sensor has counted since the device last reset it, or that a battery holds."},
	{Humidity, "ratio", "Relative humidity at a sensor."},
	{AirFlow, "cubic_meters_per_second", "Flow of air past a sensor."},
	{LiquidFlow, "cubic_meters_per_second", "Flow of coolant past a sensor."},
	{Pressure, "pascals", "Pressure at a sensor."},
}

// thresholdMetrics are those of one quantity's critical thresholds.
type thresholdMetrics struct{ lower, upper string }

var builtIn, criticalMetrics = describe()

func describe() (Descs, map[string]thresholdMetrics) {
	descs, critical := Descs{
		Healthy:          probe.SensorHealthy,
		ComponentHealthy: probe.ComponentHealthy,
		LifeLeft:         gauge(LifeLeft, "The share of a drive's rated wear that it has not used up."),
		SystemInfo:       gauge(SystemInfo, "Always 1. The labels give a system's maker, model, serial number, firmware and power state."),
	}, map[string]thresholdMetrics{}
	for _, q := range quantities {
		stem := strings.TrimSuffix(q.metric, q.unit)
		lower, upper := stem+"lower_critical_"+q.unit, stem+"upper_critical_"+q.unit
		critical[q.metric] = thresholdMetrics{lower, upper}
		descs[q.metric] = gauge(q.metric, q.help)
		descs[lower] = gauge(lower, "The device's lower critical threshold for "+q.metric+".")
		descs[upper] = gauge(upper, "The device's upper critical threshold for "+q.metric+".")
	}
	return descs, critical
}

func isThreshold(metric string) bool {
	return builtIn[metric] != nil && strings.Contains(metric, "_critical_")
}

// Descs describes the metrics that a module's readings can have, by their names.
type Descs map[string]*probe.Desc

// DescsOf returns the built-in metrics, and those of gauges.
func DescsOf(gauges ...*Gauge) Descs {
	descs := maps.Clone(builtIn)
	for _, g := range gauges {
		descs[g.Metric] = cmp.Or(builtIn[g.Metric], gauge(g.Metric, cmp.Or(g.Help, "A reading that the configuration defines.")))
	}
	return descs
}

func gauge(name, help string) *probe.Desc { return &probe.Desc{Name: name, Help: help} }

// Report hands the readings of a poll to its report, or returns why they cannot be had.
func (s *Set) Report(to *probe.Report, descs Descs) error {
	readings, err := s.Readings()
	if err != nil {
		return err
	}
	samples, measured := make([]probe.Sample, len(readings)), 0
	for i, r := range readings {
		samples[i] = probe.Sample{Desc: descs[r.Metric], Labels: r.Labels, Value: r.Value}
		if r.Metric == ComponentHealthy && s.summaryKinds[samples[i].Label("kind")] {
			samples[i].Desc = probe.SummaryHealthy
		}
		if !samples[i].IsHealth() && !isThreshold(r.Metric) && r.Metric != SystemInfo {
			measured++
		}
	}
	to.Note("readings: " + strconv.Itoa(measured))
	to.SetReadings(samples)
	return nil
}
