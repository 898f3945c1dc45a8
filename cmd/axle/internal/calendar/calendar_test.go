package calendar

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestTimesAcrossChangesOfClocks(t *testing.T) {
	for _, c := range []struct{ zone, line, after, want string }{
		{"Europe/Berlin", "0 3 * * 1-5", "2026-12-25T03:00:00+01:00", "12-28 03:00+01 12-29 03:00+01"},
		{"Europe/Berlin", "30 2 * * *", "2026-03-28T12:00:00+01:00", "03-29 03:00+02 03-30 02:30+02"},
		{"Europe/Berlin", "30 2 * * *", "2026-10-24T12:00:00+02:00", "10-25 02:30+02 10-26 02:30+01"},
		{"Europe/Berlin", "30 2 * * *", "2026-10-25T02:10:00+01:00", "10-26 02:30+01"},
		{"Europe/Berlin", "0,30 2,3 * * *", "2026-03-29T00:00:00+01:00", "03-29 03:00+02 03-29 03:30+02 03-30 02:00+02"},
		{"Europe/Berlin", "30 * * * *", "2026-10-25T02:00:00+02:00", "10-25 02:30+02 10-25 02:30+01 10-25 03:30+01"},
		{"Europe/Berlin", "30 * * * *", "2026-03-29T01:00:00+01:00", "03-29 01:30+01 03-29 03:30+02"},
		{"America/New_York", "30 2 * * *", "2026-03-07T12:00:00-05:00", "03-08 03:00-04 03-09 02:30-04"},
		{"America/New_York", "30 1 * * *", "2026-10-31T12:00:00-04:00", "11-01 01:30-04 11-02 01:30-05"},
		{"America/Santiago", "@daily", "2026-09-05T12:00:00-04:00", "09-06 01:00-03 09-07 00:00-03"},
		{"Pacific/Kiritimati", "0 9 29 2 *", "2026-01-01T00:00:00Z", "02-29 09:00+14"},
		{"Europe/Berlin", "0 3 * * *", "2028-12-30T04:00:00+01:00", "12-31 03:00+01 01-01 03:00+01"},
		{"Africa/Cairo", "30 * * * 5", "2026-04-23T12:00:00+02:00", "04-24 01:30+03 04-24 02:30+03"},
		{"UTC", "0 3 */2 * 1", "2026-01-01T00:00:00Z", "01-05 03:00+00 01-19 03:00+00 02-09 03:00+00"},
		{"UTC", "0 3 1-31/2 * 1", "2026-01-10T00:00:00Z", "01-11 03:00+00 01-12 03:00+00 01-13 03:00+00"},
		{"UTC", "0 3 * * 7", "2026-01-01T00:00:00Z", "01-04 03:00+00 01-11 03:00+00"},
		{"UTC", "0 3 * * Sat-Sun", "2026-01-01T00:00:00Z", "01-03 03:00+00 01-04 03:00+00 01-10 03:00+00"},
		{"UTC", "0 3 29 2 */7", "2089-01-01T00:00:00Z", "02-29 03:00+00"}, // in 2128
		{"UTC", "0 3 30 2 */7", "2026-01-01T00:00:00Z", "02-01 03:00+00"}, // with a warning
		{"UTC", "@weekly", "2026-12-25T00:00:00Z", "12-27 00:00+00 01-03 00:00+00"},
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		calendar, err := Parse(c.line, zone)
		if err != nil {
			t.Fatal(err)
		}
		at, err := time.Parse(time.RFC3339, c.after)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for range len(strings.Fields(c.want)) / 2 {
			at = calendar.Next(at)
			got = append(got, at.In(zone).Format("01-02 15:04-07"))
		}
		if text := strings.Join(got, " "); text != c.want {
			t.Errorf("%q in %s after %s:\ngot  %s\nwant %s", c.line, c.zone, c.after, text, c.want)
		}
	}
}
