package redfish

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
)

// power holds whether each system is off, by its path in lower case.
type power map[string]bool

func (w *Walk) readPower() power {
	p := power{}
	for n := range w.inOrder(overviewStage) {
		if n.kind == "ComputerSystem" && !n.collection && n.err == nil {
			p[strings.ToLower(pathOf(n.address))] = saysOff(n.doc)
		}
	}
	return p
}

// saysOff counts a system that is on its way up or down as off.
func saysOff(fields gjson.Result) bool {
	state := text(fields, "PowerState")
	return state != "" && !strings.EqualFold(state, "On")
}

func (p power) anyOff() bool {
	for _, off := range p {
		if off {
			return true
		}
	}
	return false
}

// isOff reports whether the chassis that n belongs to is off, or else all its systems are.
// A chassis that names no system may be any system's, as a drive enclosure is.
func (p power) isOff(n *node) bool {
	for n.parent != nil && n.kind != "Chassis" {
		n = n.parent
	}
	var states []bool
	for _, reference := range elements(n.doc.Get("Links.ComputerSystems")) {
		if u := resolve(n.address, linkOf(reference)); u != nil {
			states = append(states, p[strings.ToLower(pathOf(u))])
		}
	}
	if states == nil {
		states = slices.Collect(maps.Values(p))
	}
	return saysOff(n.doc) || len(states) > 0 && !slices.Contains(states, false)
}

func systemInfo(fields gjson.Result) sensor.System {
	return sensor.System{
		Manufacturer: text(fields, "Manufacturer"), Model: text(fields, "Model"), SerialNumber: text(fields, "SerialNumber"),
		Firmware: text(fields, "BiosVersion"), PowerState: text(fields, "PowerState"),
	}
}

// lifeLeft returns the share of a drive's life that it has not used up, or NaN. Some firmware gives 0 or 255 for a drive that does not wear.
func lifeLeft(fields gjson.Result) float64 {
	percent := sensor.Number(fields.Get("PredictedMediaLifeLeftPercent"))
	if used := sensor.Number(fields.Get("SSDEnduranceUtilizationPercentage")); math.IsNaN(percent) {
		percent = max(100-used, 0)
	}
	if percent < 0 || percent > 100 || isAbsent(fields) || text(fields, "MediaType") == "HDD" {
		return math.NaN()
	}
	return percent / 100
}
