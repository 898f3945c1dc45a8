package hwmon

import (
	"errors"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
)

// kinds gives each kind of channel its metric, and sysfs's units in one of the metric's.
var kinds = map[string]struct {
	metric  string
	divisor float64
}{
	"temp": {sensor.Temperature, 1e3}, "fan": {sensor.FanSpeed, 1}, "in": {sensor.Voltage, 1e3}, "curr": {sensor.Current, 1e3},
	"power": {sensor.Power, 1e6}, "energy": {sensor.Energy, 1e6}, "humidity": {sensor.Humidity, 1e5},
}

// channel holds the attributes of a sensor, such as "input" of "temp1". One that could not be read is nil.
type channel map[string]*string

func (c channel) text(attribute string) string {
	if text := c[attribute]; text != nil {
		return *text
	}
	return ""
}

func (c channel) number(attribute string) float64 { return sensor.ParseNumber(c.text(attribute)) }

func (c channel) lacks(attribute string) bool {
	text, listed := c[attribute]
	return listed && text == nil
}

// survey adds the chip's channels. It fails only for the poller's own reasons.
func (c *chip) survey(v *sensor.Survey) error {
	if c.err != nil {
		return lose(v, c.dir, c.err)
	}
	own, channels := channel{}, map[string]channel{}
	for _, file := range slices.Sorted(maps.Keys(c.files)) {
		in, attribute := own, file
		if parts := attributeName.FindStringSubmatch(file); parts != nil {
			if channels[parts[1]] == nil {
				channels[parts[1]] = channel{}
			}
			in, attribute = channels[parts[1]], parts[2]
		}
		text, err := c.files[file].result()
		in[attribute] = &text
		if err != nil {
			in[attribute] = nil
			if err := lose(v, filepath.Join(c.dir, file), err); err != nil {
				return err
			}
		}
	}
	driver := own.text("name")
	device := v.Add(sensor.Source{Address: c.dir, Name: c.deviceName(driver), ID: filepath.Base(c.dir), List: "chips", Unsure: own.lacks("name")})
	for _, name := range slices.Sorted(maps.Keys(channels)) {
		channels[name].survey(v, device, name, driver)
	}
	return nil
}

func (c channel) survey(v *sensor.Survey, device *sensor.Source, name, driver string) {
	kind := kinds[strings.TrimRight(name, "0123456789")]
	s := v.Add(sensor.Source{
		Address: filepath.Join(device.Address, name), Name: c.text("label"), ID: name,
		Device: device, List: kind.metric, Unsure: c.lacks("label"),
	})
	reading := c.number("input")
	if math.IsNaN(reading) && kind.metric == sensor.Power {
		reading = c.number("average")
	}
	// To AMD's drivers a fan that is not enabled is one under automatic control.
	automatic := kind.metric == sensor.FanSpeed && (driver == "amdgpu" || driver == "radeon" || reading > 0)
	if c.text("enable") == "0" && !automatic {
		return
	}
	s.Health = c.health()
	if c.text("fault") != "1" {
		s.AddReading(kind.metric, reading/kind.divisor, sensor.Limits{Lower: c.number("lcrit") / kind.divisor, Upper: c.number("crit") / kind.divisor})
	}
	if !c.hasAlarms() {
		s.JudgeByThresholds()
	}
}

func isAlarm(attribute string) bool {
	return attribute == "fault" || strings.HasSuffix(attribute, "alarm")
}

func (c channel) hasAlarms() bool { return slices.ContainsFunc(slices.Collect(maps.Keys(c)), isAlarm) }

// health is OK only if the channel has alarms, and all of them could be read.
func (c channel) health() sensor.Health {
	h, complete := sensor.Unstated, true
	for attribute := range c {
		if !isAlarm(attribute) {
			continue
		}
		switch raised := c.number(attribute); {
		case math.IsNaN(raised):
			complete = false
		case raised != 0:
			return sensor.Faulty
		default:
			h = sensor.OK
		}
	}
	if !complete {
		return sensor.Unstated
	}
	return h
}

// lose counts a file that should have had an answer, and returns an error that is the poller's own.
func lose(v *sensor.Survey, path string, err error) error {
	switch {
	case isShortage(err):
		return err
	case errors.Is(err, errNoAnswer), errors.Is(err, errTooManyHang):
		v.Lose(path, probe.During(path, err))
	case !slices.ContainsFunc(nothingToRead, func(usual error) bool { return errors.Is(err, usual) }):
		v.Lose(path, err)
	}
	return nil
}

// nothingToRead holds how drivers answer for a sensor that is asleep, unplugged or kept for root.
var nothingToRead = []error{errNoData, syscall.ENXIO, syscall.ENODEV, syscall.EINVAL, errors.ErrUnsupported, fs.ErrPermission, fs.ErrNotExist}

// errNoData is Linux's ENODATA, which not every system names.
const errNoData = syscall.Errno(61)

func isShortage(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}
