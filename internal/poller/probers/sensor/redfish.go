package sensor

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// AddThermal adds the temperatures and fans of a Redfish Thermal resource.
func (s *Set) AddThermal(device string, thermal gjson.Result) {
	for _, m := range s.members(device, thermal.Get("Temperatures")) {
		m.add(Temperature, 1, "ReadingCelsius", "CurrentReading")
	}
	for _, m := range s.members(device, thermal.Get("Fans")) {
		switch strings.ToLower(m.text("ReadingUnits", "Units")) {
		case "percent":
			m.add(FanRatio, 100, "Reading", "CurrentReading")
		case "rpm", "":
			m.add(FanSpeed, 1, "Reading", "ReadingRPM", "CurrentReading")
		}
	}
}

// AddPower adds the consumption, voltages and supplies of a Redfish Power resource.
func (s *Set) AddPower(device string, power gjson.Result) {
	for _, m := range s.members(device, power.Get("PowerControl")) {
		m.add(Power, 1, "PowerConsumedWatts")
	}
	for _, m := range s.members(device, power.Get("Voltages")) {
		m.add(Voltage, 1, "ReadingVolts")
	}
	for _, m := range s.members(device, power.Get("PowerSupplies")) {
		m.add(Power, 1, "PowerOutputWatts", "LastPowerOutputWatts")
		m.add(Voltage, 1, "LineInputVoltage")
	}
}

// sensorMetrics goes by a Sensor's ReadingUnits, or by its ReadingType if it has none.
var sensorMetrics = map[string]string{
	"Cel": Temperature, "RPM": FanSpeed, "{rev}/min": FanSpeed, "V": Voltage, "A": Current, "W": Power,
	"Temperature": Temperature, "Rotational": FanSpeed, "Voltage": Voltage, "Current": Current, "Power": Power,
}

// AddSensors adds the members of a chassis's Sensors collection. One that
// Thermal or Power gave under the same name is not repeated.
func (s *Set) AddSensors(device string, sensors []gjson.Result) {
	seen := names{}
	for i, fields := range sensors {
		m := member{set: s, device: device, fields: fields}
		unit := m.text("ReadingUnits", "ReadingType")
		if !m.open(seen, unit, i) {
			continue
		}
		if metric, known := sensorMetrics[unit]; known {
			m.add(metric, 1, "Reading")
		} else if unit == "%" && (m.text("PhysicalContext") == "Fan" || fields.Get("SpeedRPM").Exists()) {
			m.add(FanRatio, 100, "Reading")
		}
		m.add(FanSpeed, 1, "SpeedRPM")
	}
}

// InUse reports whether a Redfish resource is neither Absent nor Disabled.
func InUse(resource gjson.Result) bool { return !isUnused(resource.Get("Status.State").Str) }

// member is one sensor of a Redfish resource.
type member struct {
	set          *Set
	device, name string
	fields       gjson.Result
}

// members adds the health of the sensors in list, and returns those in use.
// Some firmware gives a lone object for an array.
func (s *Set) members(device string, list gjson.Result) []member {
	var members []member
	seen := names{}
	for i, fields := range list.Array() {
		if m := (member{set: s, device: device, fields: fields}); m.open(seen, "", i) {
			members = append(members, m)
		}
	}
	return members
}

// open names the member and adds its health. One that is not in use takes its
// name all the same, so that unplugging it renames no other.
func (m *member) open(seen names, kind string, index int) bool {
	m.name = seen.distinct(kind, m.text("Name", "FanName"), cmp.Or(m.text("MemberId", "Id"), strconv.Itoa(index)))
	if !m.fields.IsObject() || !InUse(m.fields) {
		return false
	}
	switch health := strings.ToLower(m.text("Status.Health")); health {
	case "ok", "warning", "critical":
		m.set.add(Healthy, sensorLabels(m.device, m.name), oneIf(health == "ok"))
	}
	return true
}

// text returns the first of the fields that is not empty.
func (m *member) text(fields ...string) string {
	for _, field := range fields {
		if text := strings.TrimSpace(scalarText(m.fields.Get(field))); text != "" {
			return text
		}
	}
	return ""
}

// add takes the first of the fields that is a number.
func (m *member) add(metric string, divisor float64, fields ...string) {
	for _, field := range fields {
		if value, ok := number(m.fields.Get(field)); ok {
			m.set.add(metric, sensorLabels(m.device, m.name), value/divisor)
			return
		}
	}
}
