// Package calendar gives the times of a check's schedule, which is a cron line in a time zone.
package calendar

import (
	"errors"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// A Calendar is a sched.Schedule. On the days when clocks change it does as cron
// does: a line that names hours runs once for each of its times, at the change if
// that time is left out, and a line for every hour goes on as time really passes.
type Calendar struct {
	line cron.SpecSchedule // in UTC, so that it sees no change of clocks
	zone *time.Location
}

var parser = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)

// Parse reads the five fields of a cron line, or a name such as @daily.
func Parse(line string, zone *time.Location) (*Calendar, error) {
	if line = strings.TrimSpace(line); strings.Contains(line, "TZ=") {
		return nil, errors.New("give the zone as time_zone")
	}
	parsed, err := parser.Parse(line)
	if err != nil {
		return nil, err
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, errors.New("give a period as every")
	}
	c := &Calendar{line: *spec, zone: zone}
	c.line.Location = time.UTC
	if c.line.Next(time.Unix(0, 0)).IsZero() {
		return nil, errors.New("no year has such a day")
	}
	return c, nil
}

// Next returns the first due time that is later than after.
func (c *Calendar) Next(after time.Time) time.Time {
	if c.everyHour() {
		local := c.line
		local.Location = c.zone
		return local.Next(after)
	}
	for reading := c.line.Next(c.reading(after)); !reading.IsZero(); reading = c.line.Next(reading) {
		if due := c.firstReached(reading); due.After(after) {
			return due
		}
	}
	return time.Time{}
}

func (c *Calendar) everyHour() bool {
	const all = 1<<24 - 1
	return c.line.Hour&all == all
}

// reading returns what the zone's clocks show at t, as a time in UTC.
func (c *Calendar) reading(t time.Time) time.Time {
	_, offset := t.In(c.zone).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// firstReached returns when the zone's clocks first show a reading, or jump past it.
func (c *Calendar) firstReached(reading time.Time) time.Time {
	// No zone is a day ahead of UTC. From there, follow each offset for as long as it lasts.
	for t := reading.Add(-24 * time.Hour).In(c.zone); ; {
		due := t.Add(max(reading.Sub(c.reading(t)), 0))
		if _, t = t.ZoneBounds(); t.IsZero() || due.Before(t) {
			return due
		}
	}
}
