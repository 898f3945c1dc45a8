package redfish

import (
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

// locationProperties say where a part is, the best first.
var locationProperties = []string{
	"PhysicalLocation.PartLocation.ServiceLabel", "Location.PartLocation.ServiceLabel", "Slot.Location.PartLocation.ServiceLabel",
	"DeviceLocator", "Socket", "Location", "Location.0.Info",
}

// locationOf returns what is printed on the server beside a part, or nothing.
func locationOf(fields gjson.Result) string {
	if bay := text(fields, "Oem.Hpe.BayNumber", "Oem.Hp.BayNumber"); bay != "" {
		return "Bay " + bay
	}
	for _, property := range locationProperties {
		if value := fields.Get(property); value.Type == gjson.String && strings.TrimSpace(value.Str) != "" {
			return strings.TrimSpace(value.Str)
		}
	}
	for _, property := range []string{"PhysicalLocation.PartLocation", "Location.PartLocation"} {
		at := fields.Get(property)
		if kind, number := text(at, "LocationType"), text(at, "LocationOrdinalValue"); kind != "" && number != "" {
			return kind + " " + number
		}
	}
	return ""
}

// withDetail adds a location or an id to a name, unless the name holds it already.
func withDetail(name, detail string) string {
	switch {
	case name == "" || detail == "":
		return name + detail
	case strings.Contains(lettersAndDigits(name), lettersAndDigits(detail)):
		return name
	}
	return name + " (" + detail + ")"
}

func lettersAndDigits(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, s)
}

// locatedName returns the name of a fan, a supply or the like. A name with a number in it says where the part is.
func locatedName(name string, fields gjson.Result) string {
	if strings.ContainsFunc(name, unicode.IsDigit) {
		return name
	}
	return withDetail(name, locationOf(fields))
}
