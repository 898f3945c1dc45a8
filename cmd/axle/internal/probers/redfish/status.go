package redfish

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
)

// text returns the first of the properties that is not empty.
func text(fields gjson.Result, properties ...string) string {
	for _, property := range properties {
		if text := strings.TrimSpace(sensor.Text(fields.Get(property))); text != "" {
			return text
		}
	}
	return ""
}

func inUse(fields gjson.Result) bool { return !sensor.IsUnused(fields.Get("Status.State").Str) }

func isAbsent(fields gjson.Result) bool {
	return strings.EqualFold(fields.Get("Status.State").Str, "Absent")
}

// healthOf returns the worst that a resource says of itself. An empty slot
// has no health. A part that is Disabled has none either, unless a fault is why.
func healthOf(fields gjson.Result) sensor.Health {
	h := max(verdict(text(fields, "Status.Health")), verdict(text(fields, "Status.HealthRollup")), detectorHealth(fields))
	if fields.Get("FailurePredicted").Bool() {
		h = sensor.Faulty
	}
	if isAbsent(fields) || h == sensor.OK && !inUse(fields) {
		return sensor.Unstated
	}
	return h
}

// verdict leaves out the words by which firmware says that it cannot tell, as some does for a healthy server.
func verdict(health string) sensor.Health {
	switch strings.ToLower(health) {
	case "", "na", "n/a", "null", "unknown":
		return sensor.Unstated
	case "ok":
		return sensor.OK
	}
	return sensor.Faulty
}

func detectorHealth(fields gjson.Result) sensor.Health {
	state := text(fields, "DetectorState")
	if state == "Absent" || state == "Unavailable" {
		return sensor.Unstated
	}
	return verdict(state)
}
