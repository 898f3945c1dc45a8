package fakebmc

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// Rack returns the resources of a made-up rack server at a given time. At the
// Unix epoch every reading is at its middle. Among its sensors are an absent
// one, a null one, a number in a string, two of one name, a fan in percent, a
// dead link and a collection of two pages.
func Rack(now time.Time) map[string]string {
	drift := math.Sin(float64(now.Unix()) / 20)
	const chassis = rootPath + "/Chassis/1U"
	const ok = `"Status": {"State": "Enabled", "Health": "OK"}`
	link := func(path string) string { return `{"@odata.id": "` + path + `"}` }
	return map[string]string{
		rootPath: `{"RedfishVersion": "1.15.0", "Chassis": ` + link(rootPath+"/Chassis") +
			`, "Links": {"Sessions": ` + link(sessionsPath) + `}}`,
		rootPath + "/Chassis": `{"Members": [` + link(chassis) + `]}`,
		chassis: `{"Id": "1U", "Thermal": ` + link(chassis+"/Thermal") + `, "Power": ` + link(chassis+"/Power") +
			`, "Sensors": ` + link(chassis+"/Sensors") + `}`,

		chassis + "/Thermal": fmt.Sprintf(`{
			"Temperatures": [
				{"MemberId": "0", "Name": "CPU1", "ReadingCelsius": %.1[2]f, %[1]s},
				{"MemberId": "1", "Name": "CPU2", "ReadingCelsius": 0, "Status": {"State": "Absent"}},
				{"MemberId": "2", "Name": "Inlet", "ReadingCelsius": "%.1[3]f", %[1]s},
				{"MemberId": "3", "Name": "Riser", "ReadingCelsius": null, "Status": {"State": "Enabled", "Health": null}}],
			"Fans": [
				{"MemberId": "0", "Name": "System fan", "Reading": %.0[4]f, "ReadingUnits": "RPM", %[1]s},
				{"MemberId": "1", "Name": "System fan", "Reading": %.0[5]f, "ReadingUnits": "RPM", %[1]s},
				{"MemberId": "2", "FanName": "Supply fan", "Reading": 40, "ReadingUnits": "Percent", %[1]s}]}`,
			ok, 54+6*drift, 22+drift, 4200+300*drift, 4100+300*drift),

		chassis + "/Power": fmt.Sprintf(`{
			"PowerControl": [{"MemberId": "0", "Name": "System", "PowerConsumedWatts": %.0[2]f}],
			"Voltages": [{"MemberId": "0", "Name": "12V rail", "ReadingVolts": 12.1, %[1]s}],
			"PowerSupplies": [
				{"MemberId": "0", "Name": "PSU1", "LastPowerOutputWatts": %.0[3]f, "LineInputVoltage": 230, %[1]s},
				{"MemberId": "1", "Name": "PSU2", "LastPowerOutputWatts": 0, "Status": {"State": "Disabled"}}]}`,
			ok, 310+40*drift, 290+38*drift),

		chassis + "/Sensors": `{"Members": [` + link(chassis+"/Sensors/CPU1") + `, ` + link(chassis+"/Sensors/Gone") +
			`], "Members@odata.nextLink": "` + chassis + `/Sensors?$skip=2"}`,
		chassis + "/Sensors?$skip=2": `{"Members": [` + link(chassis+"/Sensors/PSU1Current") + `]}`,
		chassis + "/Sensors/CPU1": fmt.Sprintf(
			`{"Id": "CPU1", "Name": "CPU1", "Reading": %.1f, "ReadingUnits": "Cel", %s}`, 54+6*drift, ok),
		chassis + "/Sensors/PSU1Current": fmt.Sprintf(
			`{"Id": "PSU1Current", "Name": "PSU1 input", "Reading": %.2f, "ReadingUnits": "A", %s}`, 1.35+0.17*drift, ok),
	}
}

// WholeRack is Rack without its dead link. If deadFan is set, its "Supply fan" is critical.
func WholeRack(now time.Time, deadFan bool) map[string]string {
	const chassis = rootPath + "/Chassis/1U"
	resources := Rack(now)
	resources[chassis+"/Sensors/Gone"] = `{"Id": "Gone", "Name": "Board", "Reading": 30, "ReadingUnits": "Cel"}`
	if deadFan {
		const fan = `"Percent", "Status": {"State": "Enabled", "Health": `
		resources[chassis+"/Thermal"] = strings.Replace(resources[chassis+"/Thermal"], fan+`"OK"`, fan+`"Critical"`, 1)
	}
	return resources
}
