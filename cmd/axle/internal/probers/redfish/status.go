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
	if isUnplugged(fields) {
		h = sensor.Unstated
	}
	if fields.Get("FailurePredicted").Bool() || strings.EqualFold(text(fields, "Status.State"), "Degraded") || hasBadCondition(fields) {
		h = sensor.Faulty
	}
	if isAbsent(fields) || h == sensor.OK && !inUse(fields) {
		return sensor.Unstated
	}
	return h
}

// addHealth says that s is a part, unless it is an empty slot. A slot that is Absent and Critical has lost its part.
func addHealth(s *sensor.Source, kind string, fields gjson.Result) {
	if !isAbsent(fields) {
		s.AddPart(kind, healthOf(fields))
	} else if isLost(fields) {
		s.AddPart(kind, sensor.Faulty)
	}
}

func isLost(fields gjson.Result) bool {
	return isAbsent(fields) && strings.EqualFold(text(fields, "Status.Health"), "Critical")
}

// isUnplugged reports whether a port's only complaint is a warning while it has no link, as an unused port often gives.
func isUnplugged(fields gjson.Result) bool {
	switch strings.ToLower(text(fields, "LinkStatus")) {
	case "down", "linkdown", "nolink":
		return strings.EqualFold(text(fields, "Status.Health"), "Warning")
	}
	return false
}

func hasBadCondition(fields gjson.Result) bool {
	for _, condition := range elements(fields.Get("Status.Conditions")) {
		if severity := text(condition, "Severity"); strings.EqualFold(severity, "Warning") || strings.EqualFold(severity, "Critical") {
			return true
		}
	}
	return false
}

// holdsFault reports whether a resource, or anything that it holds, has a fault.
func holdsFault(value gjson.Result) bool {
	found := value.IsObject() && (healthOf(value) == sensor.Faulty || isLost(value))
	if !found && value.Type == gjson.JSON {
		value.ForEach(func(_, member gjson.Result) bool {
			found = holdsFault(member)
			return !found
		})
	}
	return found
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
