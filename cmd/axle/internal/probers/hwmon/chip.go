package hwmon

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"
)

const (
	// chipsAtOnce lets slow chips, such as drives that take a second a read, overlap.
	chipsAtOnce = 8

	// turn is how long a file has its chip to itself, before the next is read beside it.
	turn = 250 * time.Millisecond
)

var attributeName = regexp.MustCompile(
	`^((?:temp|fan|in|curr|power|energy|humidity)\d+)_(input|average|label|enable|fault|l?crit|(?:\w+_)?alarm)$`)

// chip is a folder of attributes.
type chip struct {
	dir   string
	files map[string]*read // by name
	err   error            // of listing the folder
}

// findChips returns dir if it is one chip's folder, or else the chips in it.
func findChips(dir string) ([]*chip, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var chips []*chip
	for _, e := range entries {
		if e.Name() == "name" || attributeName.MatchString(e.Name()) {
			return []*chip{{dir: filepath.Clean(dir)}}, nil
		}
		if strings.HasPrefix(e.Name(), "hwmon") {
			chips = append(chips, &chip{dir: filepath.Join(dir, e.Name())})
		}
	}
	return chips, nil
}

// readChips returns when every file has answered, or has had a poll's time to do so. ctx must have a deadline,
// which is no error.
func (rs *reads) readChips(ctx context.Context, chips []*chip) error {
	deadline, _ := ctx.Deadline()
	budget := time.Until(deadline)
	var readers sync.WaitGroup
	slots := make(chan struct{}, chipsAtOnce)
	for _, c := range chips {
		slots <- struct{}{}
		readers.Go(func() {
			rs.startChip(ctx, c, deadline)
			<-slots
		})
	}
	readers.Wait()
	for _, c := range chips {
		for _, r := range c.files {
			r.wait(ctx, budget)
		}
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return nil
}

// startChip reads one file after the other. The turns shrink with the time that is left, so that every file gets one.
func (rs *reads) startChip(ctx context.Context, c *chip, deadline time.Time) {
	c.files = map[string]*read{}
	// Old drivers keep their attributes with the device.
	for _, dir := range []string{c.dir, filepath.Join(c.dir, "device")} {
		entries, err := os.ReadDir(dir)
		if err != nil && (dir == c.dir || isShortage(err)) {
			c.err = err
			return
		}
		hasChannels := false
		for _, e := range entries {
			isChannel := attributeName.MatchString(e.Name())
			hasChannels = hasChannels || isChannel
			if isChannel || e.Name() == "name" {
				c.files[e.Name()] = rs.start(filepath.Join(dir, e.Name()))
				c.files[e.Name()].wait(ctx, min(turn, time.Until(deadline)/20))
			}
		}
		if hasChannels {
			return
		}
	}
}

// deviceName adds the name of the chip's device. The number in hwmonN changes between boots, and that does not.
func (c *chip) deviceName(name string) string {
	link, err := os.Readlink(filepath.Join(c.dir, "device"))
	if err != nil {
		return name
	}
	device := filepath.Base(link)
	if strings.HasPrefix(device, name) {
		return device
	}
	return name + "-" + device
}
