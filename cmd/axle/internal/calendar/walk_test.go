package calendar

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/internal/testserver"
)

// A field is a field of a cron line, and the values that it stands for.
type field struct {
	text   string
	values [60]bool
}

// randomField mostly has the value near, so that the line has times in the stretch under test.
func randomField(r *rand.Rand, low, high, near int) (f field) {
	add := func(text string, from, to, step int) {
		f.text = strings.TrimPrefix(f.text+","+text, ",")
		for v := from; v <= to; v += step {
			f.values[v] = true
		}
	}
	from, to, step := low+r.IntN(near-low+1), near+r.IntN(high-near+1), 1+r.IntN(4)
	switch r.IntN(7) {
	case 0, 1:
		add("*", low, high, 1)
	case 2:
		add(fmt.Sprint("*/", step), low, high, step)
	case 3:
		add(fmt.Sprintf("%d-%d/%d", from, to, step), from, to, step)
	case 4:
		add(fmt.Sprint(from), from, from, 1)
		add(fmt.Sprintf("%d-%d", near, to), near, to, 1)
	default:
		add(fmt.Sprint(near), near, near, 1)
	}
	return f
}

// A model is a cron line as crontab(5) describes it.
type model struct{ minute, hour, day, month, weekday field }

func randomModel(r *rand.Rand, near reading) *model {
	m := &model{
		randomField(r, 0, 59, near.minute), randomField(r, 0, 23, near.hour), randomField(r, 1, 31, near.day),
		randomField(r, 1, 12, near.month), randomField(r, 0, 7, near.weekday),
	}
	m.weekday.values[0] = m.weekday.values[0] || m.weekday.values[7]
	return m
}

func (m *model) String() string {
	return strings.Join([]string{m.minute.text, m.hour.text, m.day.text, m.month.text, m.weekday.text}, " ")
}

// A reading is what a clock shows.
type reading struct {
	minutes                           int64 // since it showed 1970
	minute, hour, day, month, weekday int
}

func readingAt(minutes int64) reading {
	t := time.Unix(minutes*60, 0).UTC()
	_, month, day := t.Date()
	return reading{minutes, t.Minute(), t.Hour(), day, int(month), int(t.Weekday())}
}

func (m *model) matches(r reading) bool {
	day := m.day.values[r.day] || m.weekday.values[r.weekday]
	if m.day.text[0] == '*' || m.weekday.text[0] == '*' {
		day = m.day.values[r.day] && m.weekday.values[r.weekday]
	}
	return day && m.minute.values[r.minute] && m.hour.values[r.hour] && m.month.values[r.month]
}

// walk looks at the clock once a minute, and returns the minutes in which the line is due.
func (m *model) walk(clock []reading) (due []int) {
	everyHour, latest := !slices.Contains(m.hour.values[:24], false), clock[0].minutes
	for i, now := range clock[1:] {
		runs := (everyHour || now.minutes > latest) && m.matches(now)
		for skipped := latest + 1; skipped < now.minutes && !everyHour; skipped++ {
			runs = runs || m.matches(readingAt(skipped))
		}
		if runs {
			due = append(due, i+1)
		}
		latest = max(latest, now.minutes)
	}
	return due
}

// compareAround holds some random lines to the walk, from 26 hours before a moment until as long after it.
func compareAround(t *testing.T, r *rand.Rand, moment time.Time) {
	const reach = 26 * 60
	timeOf := func(minute int) time.Time { return moment.Add(time.Duration(minute-reach) * time.Minute) }
	clock := make([]reading, 2*reach)
	for i := range clock {
		_, offset := timeOf(i).Zone()
		clock[i] = readingAt((timeOf(i).Unix() + int64(offset)) / 60)
	}
	for range 6 {
		m := randomModel(r, readingAt(clock[reach-1].minutes+r.Int64N(180)-90))
		c, err := Parse(m.String(), moment.Location())
		if err != nil || c.Warning != "" {
			continue // such as 31 April
		}
		due := m.walk(clock)
		for range 40 {
			from := []int{r.IntN(len(clock)), reach - 130 + r.IntN(260), reach - 2 + r.IntN(4)}[r.IntN(3)]
			after := timeOf(from).Add(time.Duration(r.IntN(2)*r.IntN(60_000)) * time.Millisecond)
			got := c.Next(after)
			i, _ := slices.BinarySearch(due, from+1)
			if i < len(due) && !got.Equal(timeOf(due[i])) || i == len(due) && got.Before(timeOf(len(clock))) {
				t.Fatalf("%q in %s after %v: got %v; the walk from %v has the minutes %v", m, moment.Location(), after, got, timeOf(0), due[i:min(i+3, len(due))])
			}
		}
	}
}

// momentsOf returns each year's end and each change of clocks from 2026 to 2045.
func momentsOf(zone *time.Location) (moments []time.Time) {
	offset := func(t time.Time) int { _, seconds := t.Zone(); return seconds }
	for year := 2026; year <= 2046; year++ {
		moments = append(moments, time.Date(year, 1, 1, 0, 0, 0, 0, zone))
	}
	for t, end := moments[0], moments[len(moments)-1]; t.Before(end); t = t.Add(day) {
		if offset(t) != offset(t.Add(day)) {
			change := t
			for offset(change) == offset(t) {
				change = change.Add(time.Minute)
			}
			moments = append(moments, change)
		}
	}
	return moments
}

// oddZones change their clocks at midnight, by half an hour, by two hours, or for Ramadan.
var oddZones = []string{"Europe/Berlin", "Africa/Cairo", "America/Santiago", "America/Havana", "America/Nuuk", "Australia/Lord_Howe", "Antarctica/Troll", "Africa/Casablanca"}

func compareZones(t *testing.T, files fs.FS) {
	seen, zones, moments := map[string]bool{}, 0, 0
	err := fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		if name == "right" { // those zones count leap seconds, which Go does not
			return fs.SkipDir
		}
		if os.Getenv("AXLE_FULL") != "1" && !slices.Contains(oddZones, name) {
			return err
		}
		data, _ := fs.ReadFile(files, name) // what is no zone fails below
		if zone, notZone := time.LoadLocationFromTZData(name, data); notZone == nil && !seen[string(data)] {
			seen[string(data)], zones = true, zones+1
			r := rand.New(rand.NewPCG(1, uint64(zones)))
			for _, moment := range momentsOf(zone) {
				compareAround(t, r, moment)
				moments++
			}
		}
		return err
	})
	t.Logf("%d distinct zones, %d moments", zones, moments)
	if err != nil || zones < len(oddZones) {
		t.Errorf("too few zones were read: %v", err)
	}
}

func TestTimesAreThoseOfAWalkInTheEmbeddedZones(t *testing.T) {
	t.Parallel()
	root, err := exec.Command(testserver.Program(t, "go"), "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib/time/zoneinfo.zip")) // what time/tzdata embeds
	if err != nil {
		t.Skipf("this installation of Go lacks its zones: %v", err)
	}
	t.Cleanup(func() { _ = archive.Close() })
	compareZones(t, archive)
}

func TestTimesAreThoseOfAWalkInTheInstalledZones(t *testing.T) {
	t.Parallel()
	const installed = "/usr/share/zoneinfo"
	if _, err := os.Stat(installed + "/Europe/Berlin"); err != nil {
		t.Skipf("no zones are installed: %v", err)
	}
	compareZones(t, os.DirFS(installed))
}

func FuzzLine(f *testing.F) {
	f.Add("0 3 */2 * fri-7/2,7", int64(1e9))
	f.Fuzz(func(t *testing.T, text string, seconds int64) {
		after := time.Unix(seconds%(1<<34), 0)
		if c, err := Parse(text, time.UTC); err == nil && !c.Next(after).After(after) {
			t.Errorf("%q has no time after %v", text, after)
		}
	})
}
