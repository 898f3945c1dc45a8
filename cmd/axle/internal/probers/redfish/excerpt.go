package redfish

import (
	"cmp"
	"math"
	"path"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
)

// excerpt is a property that holds a copy of a sensor's reading, or an array of
// them. Its name is for when the sensor is not known; "%" stands for the part's name.
type excerpt struct {
	property string
	unit     unit
	name     string
}

// excerptsIn names a fan's speed and a supply's output and line voltage as Thermal and Power do.
var excerptsIn = map[string][]excerpt{
	"Fan":  {{"SpeedPercent", fanPercent, "%"}, {"SecondarySpeedPercent", fanPercent, "% secondary"}, {"PowerWatts", watts, "%"}},
	"Pump": {{"PumpSpeedPercent", fanPercent, "%"}, {"InletPressurekPa", kilopascals, "% inlet"}},
	"CoolantConnector": {
		{"FlowLitersPerMinute", litresAMinute, "%"}, {"HeatRemovedkW", kilowatts, "% heat removed"},
		{"SupplyTemperatureCelsius", celsius, "% supply"}, {"ReturnTemperatureCelsius", celsius, "% return"},
		{"SupplyPressurekPa", kilopascals, "% supply"}, {"ReturnPressurekPa", kilopascals, "% return"},
	},
	"Reservoir": {{"InternalPressurekPa", kilopascals, "%"}},
	"PowerSupplyMetrics": {
		{"OutputPowerWatts", watts, "%"}, {"InputVoltage", volts, "%"}, {"EnergykWh", kilowattHours, "%"}, {"TemperatureCelsius", celsius, "%"},
		{"InputPowerWatts", watts, "% input"}, {"InputCurrentAmps", amperes, "% input"},
		{"RailVoltage", volts, "% rail"}, {"RailCurrentAmps", amperes, "% rail"}, {"RailPowerWatts", watts, "% rail"},
		{"FanSpeedsPercent", fanPercent, "% fan"}, {"FanSpeedPercent", fanPercent, "% fan"},
	},
	"BatteryMetrics": {
		{"TemperatureCelsius", celsius, "%"}, {"StoredEnergyWattHours", wattHours, "% stored"},
		{"InputVoltage", volts, "% input"}, {"InputCurrentAmps", amperes, "% input"},
		{"OutputVoltages", volts, "% output"}, {"OutputCurrentAmps", amperes, "% output"}, {"CellVoltages", volts, "% cell"},
	},
	"ThermalMetrics": {
		{"TemperatureReadingsCelsius", celsius, "Temperature"},
		{"TemperatureSummaryCelsius.Intake", celsius, "Intake"}, {"TemperatureSummaryCelsius.Exhaust", celsius, "Exhaust"},
		{"TemperatureSummaryCelsius.Ambient", celsius, "Ambient"}, {"TemperatureSummaryCelsius.Internal", celsius, "Internal"},
		{"AirFlowCubicMetersPerMinute", cubicMetresAMin, "Air flow"}, {"DeltaPressurekPa", kilopascals, "Pressure difference"},
		{"PowerWatts", watts, "Cooling"}, {"EnergykWh", kilowattHours, "Cooling"},
	},
	"EnvironmentMetrics": {
		{"TemperatureCelsius", celsius, "Environment"}, {"HumidityPercent", humidityPercent, "Environment"},
		{"AmbientTemperatureCelsius", celsius, "Ambient"}, {"DewPointCelsius", celsius, "Dew point"},
		{"PowerWatts", watts, "Total"}, {"EnergyJoules", joules, "Total"}, {"EnergykWh", kilowattHours, "Total"},
		{"Voltage", volts, "Total"}, {"CurrentAmps", amperes, "Total"}, {"FanSpeedsPercent", fanPercent, "Fan"},
	},
}

// highestFanRatio tells a fan that runs above its rated speed from one whose RPM stand where its percentage should.
const highestFanRatio = 2

func (v *surveyor) addExcerpts(n *node) {
	if !inUse(n.doc) {
		return
	}
	for _, e := range excerptsIn[n.kind] {
		if e.property == "FanSpeedPercent" && n.doc.Get("FanSpeedsPercent.0").Exists() { // the array replaces it
			continue
		}
		list := n.doc.Get(e.property)
		e.name = strings.Replace(e.name, "%", n.source.Name, 1)
		for i, fields := range elements(list) {
			each := e
			if list.IsArray() {
				each.name += " " + strconv.Itoa(i+1)
			}
			if s := v.quoted(n, each, fields); !s.closed && inUse(fields) {
				s.readExcerpt(e.unit, fields)
			}
		}
	}
	for _, group := range elements(n.doc.Get("LeakDetectorGroups")) {
		v.addDetectorGroup(n, group)
	}
}

// readExcerpt adds what the sensor has not said itself. An excerpt in percent may cite a tachometer.
func (s *knownSensor) readExcerpt(u unit, fields gjson.Result) {
	reading := u.read(fields, "Reading")
	if u == fanPercent {
		s.readSpeed(fields)
		if reading > highestFanRatio {
			return
		}
	}
	if !math.IsNaN(reading) && (s.metric == "" || s.metric == u.metric || u == fanPercent && s.metric == sensor.FanSpeed) {
		s.AddReading(u.metric, reading, sensor.NoLimits)
	}
}

// quoted returns the sensor that an excerpt is a copy of, and adds it if no other resource has.
func (v *surveyor) quoted(n *node, e excerpt, fields gjson.Result) *knownSensor {
	address := cited(n, text(fields, "DataSourceUri"))
	s := v.sensors[address]
	if s == nil && n.kind == "EnvironmentMetrics" && e.property == "PowerWatts" {
		s = v.consumption[n.device]
	}
	if s == nil {
		s = &knownSensor{Source: v.Survey.Add(v.describe(n, e, fields, address))}
	}
	if address != "" {
		v.sensors[address] = s
	}
	return s
}

// describe names a sensor that only an excerpt gives: after its part, or else by what the excerpt says.
func (v *surveyor) describe(n *node, e excerpt, fields gjson.Result, address string) sensor.Source {
	s := sensor.Source{Address: address, Name: e.name, ID: n.source.ID, Device: n.device, Place: inSensors, Unsure: true}
	if address != "" {
		s.ID = path.Base(address)
	}
	if n.kind == "ThermalMetrics" || n.kind == "EnvironmentMetrics" {
		s.Name = text(fields, "DeviceName")
		if s.Name == "" && address == "" {
			s.Name = e.name
		}
	}
	if address == "" {
		s.Address, s.Place, s.Unsure = v.addressIn(n, e.property, s.Name), n.kind+"."+e.property, false
	}
	return s
}

// addDetectorGroup adds the state of leak detectors, whether or not their own resources could be read.
func (v *surveyor) addDetectorGroup(n *node, group gjson.Result) {
	for i, fields := range elements(group.Get("Detectors")) {
		s := sensor.Source{
			Address: cited(n, text(fields, "DataSourceUri")), Name: text(fields, "DeviceName"),
			Device: n.device, Place: "LeakDetection.LeakDetectors", Unsure: true,
		}
		s.ID = path.Base(s.Address)
		if s.Address == "" {
			s.ID = strconv.Itoa(i)
			s.Address, s.Place, s.Unsure = v.addressIn(n, "Detectors", s.Name), "LeakDetectorGroups", false
		}
		detector := v.Survey.Add(s)
		detector.AddPart("LeakDetector", healthOf(fields))
		v.note(detector, n, "LeakDetectorGroups", "")
	}
	if fields := group.Get("HumidityPercent"); fields.IsObject() {
		e := excerpt{"HumidityPercent", humidityPercent, cmp.Or(text(group, "GroupName"), n.source.Name)}
		if s := v.quoted(n, e, fields); !s.closed {
			s.readExcerpt(e.unit, fields)
		}
	}
}
