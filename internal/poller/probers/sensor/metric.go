package sensor

import (
	"cmp"
	"maps"
	"strconv"

	"github.com/axle/axle/internal/poller/probe"
)

var builtIn = map[string]*probe.Desc{
	Temperature: gauge(Temperature, "Temperature at a sensor."),
	FanSpeed:    gauge(FanSpeed, "Speed of a fan, in revolutions a minute."),
	FanRatio:    gauge(FanRatio, "Speed of a fan, as a share of its highest."),
	Voltage:     gauge(Voltage, "Voltage at a sensor."),
	Current:     gauge(Current, "Current through a sensor."),
	Power:       gauge(Power, "Power through a sensor."),
	Healthy:     gauge(Healthy, "1 if the device reports a sensor as healthy, 0 for a warning, alarm or fault."),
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
	to.Note("readings: " + strconv.Itoa(len(readings)))
	samples := make([]probe.Sample, len(readings))
	for i, r := range readings {
		samples[i] = probe.Sample{Desc: descs[r.Metric], Labels: r.Labels, Value: r.Value}
	}
	to.SetReadings(samples)
	return nil
}
