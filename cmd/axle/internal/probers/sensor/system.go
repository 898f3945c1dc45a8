package sensor

import "github.com/axle/axle/cmd/axle/internal/probe"

// System identifies a computer, and says whether it is on.
type System struct{ Manufacturer, Model, SerialNumber, Firmware, PowerState string }

type system struct {
	System
	device *Source
}

// AddSystem describes a device that is a computer.
func (v *Survey) AddSystem(device *Source, s System) {
	v.systems = append(v.systems, system{s, device})
}

func (s system) labels() []probe.Label {
	return probe.Labels(
		"device", s.device.label, "firmware", LabelValue(s.Firmware), "manufacturer", LabelValue(s.Manufacturer),
		"model", LabelValue(s.Model), "power_state", LabelValue(s.PowerState), "serial_number", LabelValue(s.SerialNumber),
	)
}
