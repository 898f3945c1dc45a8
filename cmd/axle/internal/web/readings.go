package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// A reading is a line of a target's table: all that one sensor or part says, or
// one sample of a metric that a module has named.
type reading struct {
	Name, Detail   string
	Kind           string // of a part
	Values, Limits []string
	Healthy, Fault bool
	summary        bool // its health sums up that of the parts inside it
}

// A unit is how people read the metrics of sensors whose name ends in suffix.
type unit struct {
	suffix, symbol string
	scale          float64
}

var units = []unit{
	{"_headroom_celsius", " °C of headroom", 1}, {"_delta_celsius", " °C of difference", 1}, {"_life_left_ratio", " % of life left", 100},
	{"_celsius", " °C", 1}, {"_rpm", " rpm", 1}, {"_ratio", " %", 100},
	{"_volts", " V", 1}, {"_amperes", " A", 1}, {"_watts", " W", 1}, {"_joules", " kWh", 1 / 3.6e6}, {"_pascals", " kPa", 1e-3},
	{"liquid_flow_cubic_meters_per_second", " L/min", 60_000}, {"_cubic_meters_per_second", " m³/min", 60},
}

func unitOf(s probe.Sample) (u unit, known bool) {
	if strings.HasPrefix(s.Desc.Name, "sensor_") && s.Label("sensor") != "" {
		for _, u := range units {
			if strings.HasSuffix(s.Desc.Name, u.suffix) {
				return u, true
			}
		}
	}
	return unit{scale: 1}, false
}

// limitOf returns the word for a sample that is a critical threshold, or is empty.
func limitOf(s probe.Sample) string {
	switch _, ofSensor := unitOf(s); {
	case ofSensor && strings.Contains(s.Desc.Name, "_upper_critical_"):
		return "upper limit "
	case ofSensor && strings.Contains(s.Desc.Name, "_lower_critical_"):
		return "lower limit "
	}
	return ""
}

// countReadings counts what was measured, and so neither health nor thresholds.
func countReadings(samples []probe.Sample) (n int) {
	for _, s := range samples {
		if !s.IsHealth() && limitOf(s) == "" {
			n++
		}
	}
	return n
}

// readingsOf sorts by device and name, with faults first and parts that measure nothing last.
func readingsOf(samples []probe.Sample) (list []*reading) {
	byName := map[[2]string]*reading{}
	for _, s := range samples {
		name, detail := describe(s)
		r := byName[[2]string{name, detail}]
		if r == nil {
			r = &reading{Name: name, Detail: detail}
			byName[[2]string{name, detail}], list = r, append(list, r)
		}
		r.add(s)
	}
	slices.SortFunc(list, func(a, b *reading) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Detail, b.Detail), cmp.Compare(a.Name, b.Name))
	})
	return list
}

func (r *reading) add(s probe.Sample) {
	if s.IsHealth() {
		if r.Kind == "" || s.Value == 0 && !r.Fault { // parts of two kinds can share a name
			r.Kind, r.summary = s.Label("kind"), s.Desc == probe.SummaryHealthy
		}
		r.Fault = r.Fault || s.Value == 0
		r.Healthy = !r.Fault
		return
	}
	u, _ := unitOf(s)
	text := numberText(s.Value*u.scale) + u.symbol
	if limit := limitOf(s); limit != "" {
		r.Limits = append(r.Limits, limit+text)
	} else {
		r.Values = append(r.Values, text)
	}
}

func (r *reading) rank() int {
	switch {
	case r.Fault && !r.summary:
		return 0
	case r.Fault:
		return 1
	case len(r.Values) > 0:
		return 2
	}
	return 3
}

func describe(s probe.Sample) (name, detail string) {
	_, ofSensor := unitOf(s)
	ofSensor = ofSensor || s.IsHealth()
	name = s.Desc.Name
	var details []string
	for _, label := range s.Labels {
		switch {
		case ofSensor && (label.Name == "sensor" || label.Name == "component"):
			name = label.Value
		case ofSensor && label.Name == "device":
			details = append(details, label.Value)
		case !s.IsHealth() || label.Name != "kind":
			details = append(details, label.Name+"="+label.Value)
		}
	}
	return name, strings.Join(details, ", ")
}
