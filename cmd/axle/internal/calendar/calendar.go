package calendar

import (
	"errors"
	"sort"
	"time"
)

// day is also more than any zone's distance from UTC, and less than half the time between two changes of its clocks.
const day = 24 * time.Hour

// A Calendar is a sched.Schedule. When clocks change, a line that names hours runs once for each of
// its times, at the change if that time is left out. A line for every hour goes on as time really passes.
type Calendar struct {
	// Warning names a mistake in the line, and says how the line is read instead. It is empty for most.
	Warning string

	line line
	zone *time.Location
}

// Parse reads the five fields of a cron line, or a name such as @daily.
func Parse(text string, zone *time.Location) (*Calendar, error) {
	l, err := parseLine(text)
	if err != nil {
		return nil, err
	}
	c := &Calendar{line: l, zone: zone}
	never := func() bool { return c.line.next(time.Unix(0, 0).UTC()).IsZero() }
	const everyWeekday = 1<<7 - 1
	if never() && l.weekdays&everyWeekday != everyWeekday {
		c.line.eitherDay, c.Warning = true, "no year has such a day of the month, so only the weekdays count"
	}
	if never() {
		return nil, errors.New("no year has such a day")
	}
	return c, nil
}

// Next returns the first due time that is later than after.
func (c *Calendar) Next(after time.Time) time.Time {
	everyHour := c.line.everyHour()
	var repeat time.Time // the first reading that clocks have shown, and will show again
	for reading := c.line.next(c.earliestReading(after)); !reading.IsZero(); reading = c.line.next(reading) {
		first, last, shown := c.timesOf(reading)
		switch {
		case everyHour && !shown:
		case first.After(after) && (repeat.IsZero() || first.Before(repeat)):
			return first
		case first.After(after):
			return repeat
		case everyHour && last.After(after) && repeat.IsZero():
			repeat = last
		}
	}
	return repeat
}

// offset is all that is asked of the zone. Time.ZoneBounds is wrong at the end of a leap year.
func (c *Calendar) offset(t time.Time) time.Duration {
	_, seconds := t.In(c.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// earliestReading returns what clocks show at t, or less if they are about to be set back beyond that.
func (c *Calendar) earliestReading(t time.Time) time.Time {
	now, later := c.offset(t), c.offset(t.Add(day))
	if later < now && c.offset(t.Add(now-later)) == later {
		return t.UTC().Add(later)
	}
	return t.UTC().Add(now)
}

// timesOf returns when clocks show a reading for the first and the last time. If they never do, both are when they jump past it.
func (c *Calendar) timesOf(reading time.Time) (first, last time.Time, shown bool) {
	before, after := c.offset(reading.Add(-day)), c.offset(reading.Add(day))
	first, last = reading.Add(-before).In(c.zone), reading.Add(-after).In(c.zone)
	switch shownBefore, shownAfter := c.offset(first) == before, c.offset(last) == after; {
	case shownBefore && shownAfter:
		return first, last, true
	case shownBefore:
		return first, first, true
	case shownAfter:
		return last, last, true
	}
	seconds := sort.Search(int((after-before)/time.Second), func(i int) bool { return c.offset(last.Add(time.Duration(i)*time.Second)) == after })
	jump := last.Add(time.Duration(seconds) * time.Second)
	return jump, jump, false
}
