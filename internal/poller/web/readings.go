package web

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/axle/axle/internal/poller/probe"
	"github.com/axle/axle/internal/poller/probers/sensor"
)

// A reading is a line of a target's table: all that one sensor says, or one
// sample of a metric that a module has named.
type reading struct {
	Name, Detail   string
	Values         []string
	Healthy, Fault bool
}

var sensorUnits = map[string]string{
	sensor.Temperature: " °C", sensor.FanSpeed: " rpm", sensor.FanRatio: " %",
	sensor.Voltage: " V", sensor.Current: " A", sensor.Power: " W",
}

// readingsOf sorts by device and name, with faults first.
func readingsOf(samples []probe.Sample) (list []*reading) {
	bySensor := map[[2]string]*reading{}
	for _, s := range samples {
		name, detail := describe(s)
		r := bySensor[[2]string{name, detail}]
		if r == nil {
			r = &reading{Name: name, Detail: detail}
			bySensor[[2]string{name, detail}], list = r, append(list, r)
		}
		switch s.Desc.Name {
		case sensor.Healthy:
			r.Healthy, r.Fault = s.Value != 0, s.Value == 0
			continue
		case sensor.FanRatio:
			s.Value *= 100
		}
		r.Values = append(r.Values, strconv.FormatFloat(s.Value, 'g', 12, 64)+sensorUnits[s.Desc.Name])
	}
	slices.SortFunc(list, func(a, b *reading) int {
		return cmp.Or(cmp.Compare(truth(b.Fault), truth(a.Fault)), cmp.Compare(a.Detail, b.Detail), cmp.Compare(a.Name, b.Name))
	})
	return list
}

func describe(s probe.Sample) (name, detail string) {
	name = s.Desc.Name
	ofSensor := name == sensor.Healthy || sensorUnits[name] != ""
	var details []string
	for _, label := range s.Labels {
		switch {
		case ofSensor && label.Name == "sensor":
			name = label.Value
		case ofSensor && label.Name == "device":
			details = append(details, label.Value)
		default:
			details = append(details, label.Name+"="+label.Value)
		}
	}
	return name, strings.Join(details, ", ")
}
