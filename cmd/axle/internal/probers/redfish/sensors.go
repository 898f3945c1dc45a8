package redfish

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
)

// The places that name sensors. Whatever has a Sensor's address is in the second, even if only an excerpt gives it.
const (
	inLists   = "Thermal and Power"
	inSensors = "Sensors"
)

// knownSensor is a source that an excerpt may cite.
type knownSensor struct {
	*sensor.Source
	metric string // of its own reading, if its unit is known
	closed bool   // it is not in use, or has a reading that excerpts must not pass off as another
}

// listsIn holds the arrays of Thermal and Power, with the kind of part that their members are, if any.
var listsIn = map[string][]embedded{
	"Thermal": {{"Temperatures", ""}, {"Fans", "Fan"}},
	"Power":   {{"PowerControl", ""}, {"Voltages", ""}, {"PowerSupplies", "PowerSupply"}},
}

// addLists adds the members of a Thermal or Power resource. One that is not
// in use takes its name all the same, so that unplugging it renames no other.
func (v *surveyor) addLists(n *node) {
	for _, list := range listsIn[n.kind] {
		for i, fields := range elements(n.doc.Get(list.property)) {
			id := cmp.Or(text(fields, "MemberId", "Id"), strconv.Itoa(i))
			s := v.open(n, fields, sensor.Source{Address: v.addressIn(n, list.property, id), ID: id, Place: inLists, List: list.property})
			v.note(s.Source, n, list.property, locationOf(fields))
			if list.kind != "" {
				addHealth(s.Source, list.kind, fields)
			}
			if !s.closed {
				s.readMember(list.property, fields)
				v.judge(s, n, fields)
			}
			if list.property == "PowerControl" && v.consumption[n.device] == nil && !s.closed {
				v.consumption[n.device] = s
			}
		}
	}
}

func (s *knownSensor) readMember(list string, fields gjson.Result) {
	add := func(u unit, properties ...string) {
		critical := sensor.Limits{Lower: u.threshold(fields.Get("LowerThresholdCritical")), Upper: u.threshold(fields.Get("UpperThresholdCritical"))}
		s.AddReading(u.metric, u.read(fields, properties...), critical)
	}
	switch list {
	case "Temperatures":
		add(celsius, "ReadingCelsius", "CurrentReading")
	case "Fans":
		if name := strings.ToLower(text(fields, "ReadingUnits", "Units")); isPercent(name) {
			add(fanPercent, "Reading", "CurrentReading")
		} else if name == "" || unitsByName[name] == rpm {
			add(rpm, "Reading", "ReadingRPM", "CurrentReading")
		}
	case "PowerControl":
		add(watts, "PowerConsumedWatts")
	case "Voltages":
		add(volts, "ReadingVolts")
	case "PowerSupplies":
		add(watts, "PowerOutputWatts", "LastPowerOutputWatts")
		add(volts, "LineInputVoltage")
	}
}

// addSensor adds a member of a chassis's Sensors collection.
func (v *surveyor) addSensor(n *node) {
	fields := n.doc
	s := v.open(n, fields, sensor.Source{
		Address: cited(n, n.address.String()), ID: cmp.Or(text(fields, "MemberId", "Id"), strconv.Itoa(n.index)),
		Place: inSensors, List: "Sensors in " + sensor.LabelValue(text(fields, "ReadingUnits", "ReadingType")),
	})
	v.sensors[s.Address] = s
	v.note(s.Source, n, "", "")
	if s.closed {
		return
	}
	if u := unitOf(fields); u.metric != "" {
		critical := sensor.Limits{Lower: u.threshold(fields.Get("Thresholds.LowerCritical")), Upper: u.threshold(fields.Get("Thresholds.UpperCritical"))}
		s.metric = u.metric
		s.AddReading(u.metric, u.read(fields, "Reading"), critical)
	}
	s.readSpeed(fields)
	v.judge(s, n, fields)
	s.closed = isRelative(fields)
}

// judge gives a sensor that states no health the verdict of its thresholds. Healthy servers
// are beyond theirs while they are off, and so is a sensor that is not running.
func (v *surveyor) judge(s *knownSensor, n *node, fields gjson.Result) {
	state := text(fields, "Status.State")
	if s.Health == sensor.Unstated && (state == "" || strings.EqualFold(state, "Enabled")) && !v.power.isOff(n) {
		s.JudgeByThresholds()
	}
}

func (s *knownSensor) readSpeed(fields gjson.Result) {
	if fields.Get("SpeedRPM").Type != gjson.Null {
		s.AddReading(sensor.FanSpeed, rpm.read(fields, "SpeedRPM"), sensor.NoLimits)
	}
}

// open adds a sensor with its name and health, and makes it known under the address that it gives itself.
func (v *surveyor) open(n *node, fields gjson.Result, source sensor.Source) *knownSensor {
	source.Name, source.Device, source.Health = text(fields, "Name", "FanName"), n.device, healthOf(fields)
	if source.List == "Fans" || source.List == "PowerSupplies" {
		source.Name = locatedName(source.Name, fields)
	}
	s := &knownSensor{Source: v.Survey.Add(source), closed: !inUse(fields)}
	if address := cited(n, linkOf(fields)); address != "" && v.sensors[address] == nil {
		v.sensors[address] = s
	}
	return s
}

// cited returns the address that a link in n stands for, or nothing. It is only compared, so its host does not matter.
func cited(n *node, link string) string {
	u, err := n.address.Parse(link)
	if link == "" || err != nil {
		return ""
	}
	address := pathOf(u)
	if u.RawQuery != "" {
		address += "#" + u.RawQuery
	}
	if fragment := strings.Trim(u.Fragment, "/"); fragment != "" {
		address += "#" + fragment
	}
	return address
}
