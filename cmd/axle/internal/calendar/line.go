package calendar

import (
	"errors"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// longestWait is the most years between two days of a line: 29 February falls on each weekday within 40.
const longestWait = 41

// A line is the five fields of a cron line, each as a set of bits. It knows no time zone.
type line struct {
	minutes, hours, days, months, weekdays uint64

	// As in cron, a day must match both its fields if either begins with a star, and otherwise one is enough.
	eitherDay bool
}

var parser = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)

func parseLine(text string) (line, error) {
	if strings.Contains(text, "TZ=") {
		return line{}, errors.New("give the zone as time_zone")
	}
	fields, eitherDay := strings.Fields(text), false
	if len(fields) == 5 {
		starred := func(field string) bool { return field[0] == '*' || field[0] == '?' }
		eitherDay = !starred(fields[2]) && !starred(fields[4])
		fields[4] = withoutWeekdaySeven(fields[4])
	}
	parsed, err := parser.Parse(strings.Join(fields, " "))
	if err != nil {
		return line{}, err
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return line{}, errors.New("give a period as every")
	}
	return line{spec.Minute, spec.Hour, spec.Dom, spec.Month, spec.Dow, eitherDay}, nil
}

// untilSunday matches a range of weekdays that ends with the Sunday after its start.
var untilSunday = regexp.MustCompile(`(?i)^(?:(0?[0-6]|[a-z]{3})-0?7|([1-6]|mon|tue|wed|thu|fri|sat)-sun)(?:/(\d))?$`)

// withoutWeekdaySeven rewrites a list of weekdays for the parser, to which Sunday is only 0.
func withoutWeekdaySeven(field string) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		if item == "7" || item == "07" || item == "7-7" {
			items[i] = "0"
		} else if m := untilSunday.FindStringSubmatch(item); m != nil {
			items[i] = rangeUntilSunday(m[1]+m[2], m[3])
		}
	}
	return strings.Join(items, ",")
}

func rangeUntilSunday(first, stepText string) string {
	step, err := strconv.Atoi(stepText)
	if err != nil {
		step = 1
	}
	untilSaturday := first + "-6/" + strconv.Itoa(step)
	parsed, _ := parser.Parse("* * * * " + untilSaturday) // a mistake is reported for the whole line
	if spec, ok := parsed.(*cron.SpecSchedule); ok && bits.Len64(spec.Dow)-1+step == 7 {
		return untilSaturday + ",0"
	}
	return untilSaturday
}

func has(set uint64, n int) bool { return set>>n&1 != 0 }

func (l *line) everyHour() bool {
	const all = 1<<24 - 1
	return l.hours&all == all
}

func (l *line) hasDay(t time.Time) bool {
	date, weekday := has(l.days, t.Day()), has(l.weekdays, int(t.Weekday()))
	return date && weekday || l.eitherDay && (date || weekday)
}

// next returns the line's first reading of a clock after the given one, or the zero time. Readings are times in UTC.
func (l *line) next(after time.Time) time.Time {
	t := after.Truncate(time.Minute).Add(time.Minute)
	for last := t.Year() + longestWait; t.Year() <= last; {
		switch {
		case !has(l.months, int(t.Month())):
			t = time.Date(t.Year(), t.Month()+1, 1, 0, 0, 0, 0, time.UTC)
		case !l.hasDay(t):
			t = t.Truncate(day).Add(day)
		case !has(l.hours, t.Hour()):
			t = t.Truncate(time.Hour).Add(time.Hour)
		case !has(l.minutes, t.Minute()):
			t = t.Add(time.Duration(min(bits.TrailingZeros64(l.minutes>>t.Minute()), 60-t.Minute())) * time.Minute)
		default:
			return t
		}
	}
	return time.Time{}
}
