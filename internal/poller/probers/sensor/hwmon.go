package sensor

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// chipsAtOnce lets slow chips, such as drives that take a second a read, overlap.
const chipsAtOnce = 8

// hwmonKinds gives each kind of channel its metric, and sysfs's units in one of the metric's.
var hwmonKinds = map[string]struct {
	metric  string
	divisor float64
}{
	"temp": {Temperature, 1e3}, "fan": {FanSpeed, 1}, "in": {Voltage, 1e3}, "curr": {Current, 1e3}, "power": {Power, 1e6},
}

var hwmonAttribute = regexp.MustCompile(`^((?:temp|fan|in|curr|power)\d+)_(input|average|label|enable|fault|(?:\w+_)?alarm)$`)

// chip is a folder of attributes.
type chip struct {
	dir, name string
	channels  map[string]map[string]string // the attributes of each, such as "input" of "temp1"
	err       error
}

// AddHwmon adds the readings of one chip's folder, or of every chip in a
// folder such as /sys/class/hwmon. It blocks, and looks at ctx between reads.
func (s *Set) AddHwmon(ctx context.Context, dir string) error {
	chips, err := findChips(dir)
	if err != nil {
		return err
	}
	var readers sync.WaitGroup
	slots := make(chan struct{}, chipsAtOnce)
	for _, c := range chips {
		slots <- struct{}{}
		readers.Go(func() {
			c.err = c.read(ctx)
			<-slots
		})
	}
	readers.Wait()
	devices := names{}
	for _, c := range chips {
		if c.err != nil {
			return c.err
		}
		device, sensors := devices.distinct("", c.name, filepath.Base(c.dir)), names{}
		for _, channel := range slices.Sorted(maps.Keys(c.channels)) {
			s.addChannel(device, channel, c.channels[channel], sensors)
		}
	}
	return nil
}

func findChips(dir string) ([]*chip, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var chips []*chip
	for _, e := range entries {
		if e.Name() == "name" || hwmonAttribute.MatchString(e.Name()) {
			return []*chip{{dir: dir}}, nil
		}
		if strings.HasPrefix(e.Name(), "hwmon") {
			chips = append(chips, &chip{dir: filepath.Join(dir, e.Name())})
		}
	}
	return chips, nil
}

// read passes over what cannot be read, since drivers answer with an error for
// a sensor that is asleep or unplugged. It fails only for the poller's own reasons.
func (c *chip) read(ctx context.Context) error {
	c.channels = map[string]map[string]string{}
	// Old drivers keep their attributes with the device.
	for _, dir := range []string{c.dir, filepath.Join(c.dir, "device")} {
		entries, err := os.ReadDir(dir)
		if lacksDescriptors(err) {
			return err
		}
		for _, e := range entries {
			if err := c.readAttribute(ctx, dir, e.Name()); err != nil {
				return err
			}
		}
		if len(c.channels) > 0 {
			break
		}
	}
	// The number in hwmonN changes between boots. The device's own name does not.
	if link, err := os.Readlink(filepath.Join(c.dir, "device")); err == nil {
		if device := filepath.Base(link); strings.HasPrefix(device, c.name) {
			c.name = device
		} else {
			c.name += "-" + device
		}
	}
	return nil
}

func (c *chip) readAttribute(ctx context.Context, dir, file string) error {
	parts := hwmonAttribute.FindStringSubmatch(file)
	if parts == nil && file != "name" {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	text, err := readText(filepath.Join(dir, file))
	switch {
	case lacksDescriptors(err):
		return err
	case err != nil:
	case parts == nil:
		c.name = text
	case c.channels[parts[1]] == nil:
		c.channels[parts[1]] = map[string]string{parts[2]: text}
	default:
		c.channels[parts[1]][parts[2]] = text
	}
	return nil
}

func lacksDescriptors(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

func (s *Set) addChannel(device, channel string, attributes map[string]string, sensors names) {
	kind := hwmonKinds[strings.TrimRight(channel, "0123456789")]
	labels := sensorLabels(device, sensors.distinct(kind.metric, attributes["label"], channel))
	if attributes["enable"] == "0" {
		return
	}
	value, ok := parseNumber(attributes["input"])
	if !ok && kind.metric == Power {
		value, ok = parseNumber(attributes["average"])
	}
	if ok && attributes["fault"] != "1" {
		s.add(kind.metric, labels, value/kind.divisor)
	}
	for name, text := range attributes {
		if raised, ok := parseNumber(text); ok && (name == "fault" || strings.HasSuffix(name, "alarm")) {
			s.add(Healthy, labels, oneIf(raised == 0))
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
