package redfish

import (
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
)

// unit says how a number becomes the value of a metric. The zero unit stands for one that has no metric.
type unit struct {
	metric     string
	times, per float64 // apart, since dividing by 1000 is exact where multiplying by 0.001 is not
	zero       float64
}

func scaled(metric string, times, per float64) unit { return unit{metric, times, per, 0} }

func (u unit) convert(number float64) float64 { return (number - u.zero) * u.times / u.per }

// read converts the first of the properties that is a number, or returns NaN.
func (u unit) read(fields gjson.Result, properties ...string) float64 {
	for _, property := range properties {
		if number := sensor.Number(fields.Get(property)); !math.IsNaN(number) {
			return u.convert(number)
		}
	}
	return math.NaN()
}

// threshold converts a number, or an object of Thresholds. It returns NaN for one that is
// not active, and for -1 and 65535, by which firmware says that none is set.
func (u unit) threshold(value gjson.Result) float64 {
	if strings.EqualFold(text(value, "Activation"), "Disabled") {
		return math.NaN()
	}
	if value.IsObject() {
		value = value.Get("Reading")
	}
	number := sensor.Number(value)
	if number == -1 || number == math.MaxUint16 {
		return math.NaN()
	}
	return u.convert(number)
}

var (
	celsius          = scaled(sensor.Temperature, 1, 1)
	fahrenheit       = unit{sensor.Temperature, 5, 9, 32}
	rpm              = scaled(sensor.FanSpeed, 1, 1)
	fanPercent       = scaled(sensor.FanRatio, 1, 100)
	volts            = scaled(sensor.Voltage, 1, 1)
	amperes          = scaled(sensor.Current, 1, 1)
	watts            = scaled(sensor.Power, 1, 1)
	kilowatts        = scaled(sensor.Power, 1000, 1)
	joules           = scaled(sensor.Energy, 1, 1)
	wattHours        = scaled(sensor.Energy, 3600, 1)
	kilowattHours    = scaled(sensor.Energy, 3_600_000, 1)
	humidityPercent  = scaled(sensor.Humidity, 1, 100)
	cubicFeetAMinute = scaled(sensor.AirFlow, 0.028316846592, 60)
	cubicMetresAMin  = scaled(sensor.AirFlow, 1, 60)
	litresAMinute    = scaled(sensor.LiquidFlow, 1, 60_000)
	litresASecond    = scaled(sensor.LiquidFlow, 1, 1000)
	pascals          = scaled(sensor.Pressure, 1, 1)
	kilopascals      = scaled(sensor.Pressure, 1000, 1)
	mercury          = scaled(sensor.Pressure, 133.322387415, 1)
)

// unitsByName holds, in lower case, the UCUM codes that the standard asks for and what vendors write instead.
var unitsByName = map[string]unit{
	"cel": celsius, "c": celsius, "°c": celsius, "celsius": celsius, "degrees c": celsius, "degreesc": celsius, "degc": celsius,
	"[degf]": fahrenheit, "f": fahrenheit, "°f": fahrenheit, "fahrenheit": fahrenheit, "degrees f": fahrenheit,
	"rpm": rpm, "{rev}/min": rpm,
	"v": volts, "volt": volts, "volts": volts, "mv": scaled(sensor.Voltage, 1, 1000),
	"a": amperes, "amp": amperes, "amps": amperes, "ampere": amperes, "amperes": amperes, "ma": scaled(sensor.Current, 1, 1000),
	"w": watts, "watt": watts, "watts": watts, "kw": kilowatts, "mw": scaled(sensor.Power, 1, 1000),
	"j": joules, "joule": joules, "joules": joules, "w.h": wattHours, "wh": wattHours, "kw.h": kilowattHours, "kwh": kilowattHours,
	"%rh": humidityPercent, "[cft_i]/min": cubicFeetAMinute, "cft_i/min": cubicFeetAMinute, "[ft_i]3/min": cubicFeetAMinute,
	"cfm": cubicFeetAMinute, "m3/min": cubicMetresAMin, "l/min": litresAMinute, "lpm": litresAMinute, "l/s": litresASecond,
	"pa": pascals, "kpa": kilopascals, "mm[hg]": mercury, "mmhg": mercury,
}

// unitsByType holds the unit that the standard gives each ReadingType.
var unitsByType = map[string]unit{
	"Temperature": celsius, "Rotational": rpm, "Voltage": volts, "Current": amperes, "Power": watts, "Heat": kilowatts,
	"EnergyJoules": joules, "EnergyWh": wattHours, "EnergykWh": kilowattHours, "Humidity": humidityPercent,
	"AirFlow": cubicFeetAMinute, "AirFlowCMM": cubicMetresAMin, "LiquidFlow": litresASecond, "LiquidFlowLPM": litresAMinute,
	"Pressure": pascals, "PressurePa": pascals, "PressurekPa": kilopascals, "Barometric": mercury,
}

// unitOf returns the unit of a Sensor. ReadingUnits outranks ReadingType, which vendors get wrong more often.
func unitOf(fields gjson.Result) unit {
	name, kind := strings.ToLower(text(fields, "ReadingUnits")), text(fields, "ReadingType")
	u := unitsByName[name]
	switch {
	case isPercent(name) || name == "" && kind == "Percent":
		u = percentOf(fields)
	case name == "" && !isDiscrete(fields):
		u = unitsByType[kind]
	}
	if !isRelative(fields) {
		return u
	}
	if u.metric == sensor.Temperature {
		return scaled(relativeTemperatures[text(fields, "ReadingBasis")], u.times, u.per)
	}
	return unit{}
}

// relativeTemperatures holds the metric for each ReadingBasis whose readings are not absolute.
var relativeTemperatures = map[string]string{"Headroom": sensor.Headroom, "Delta": sensor.TemperatureDelta}

func isRelative(fields gjson.Result) bool {
	return relativeTemperatures[text(fields, "ReadingBasis")] != ""
}

func isPercent(name string) bool { return name == "%" || name == "percent" || name == "percentage" }

// isDiscrete knows a sensor whose reading is a state, such as "supply failed", by its blank unit and its lack of a range.
func isDiscrete(fields gjson.Result) bool {
	return fields.Get("ReadingUnits").Type == gjson.String && !fields.Get("Thresholds").IsObject() && text(fields, "ReadingRangeMax") == ""
}

// percentOf tells fans and humidity from loads and efficiencies. A fan's PhysicalContext is often what it cools.
func percentOf(fields gjson.Result) unit {
	names, kind := strings.ToLower(text(fields, "Name")+" "+text(fields, "Id")), text(fields, "ReadingType")
	switch {
	case text(fields, "PhysicalContext") == "Fan" || fields.Get("SpeedRPM").Exists() || kind == "Rotational":
		return fanPercent
	case kind == "Humidity" || strings.Contains(names, "humidity"):
		return humidityPercent
	case strings.Contains(names, "fan") || strings.Contains(fields.Get("RelatedItem").Raw, "/Fans/"):
		return fanPercent
	}
	return unit{}
}
