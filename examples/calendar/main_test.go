package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/sim"
)

const day = 24 * time.Hour

// An act steps the clock, and then lets time pass.
type act struct{ step, run time.Duration }

// wantRuns starts the job at a time in 2026. All times are in UTC.
func wantRuns(t *testing.T, expression, from string, acts []act, want ...string) {
	t.Helper()
	const layout = "2006 Jan 2 15:04"
	sim.Test(t, sim.Options{Seed: 1, Runs: 1}, func(t *testing.T, w *sim.World) {
		check := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		loop := w.Host("device", axle.Options{})
		began, err := time.Parse(layout, "2026 "+from)
		check(err)
		w.StepClock("device", began.Sub(loop.Now()))
		var out strings.Builder
		check(start(loop, expression, &out))
		for _, a := range acts {
			w.StepClock("device", a.step)
			check(w.Run(a.run))
		}
		var got []string
		for line := range strings.FieldsSeq(out.String()) {
			ran, err := time.Parse(time.RFC3339, line)
			check(err)
			got = append(got, ran.Format(layout)[len("2026 "):])
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s ran at %q, want %q", expression, got, want)
		}
	})
}

// Berlin's clocks change at 01:00 UTC: on 29 March from 02:00 to 03:00, and on 25
// October from 03:00 to 02:00.
const berlin = "CRON_TZ=Europe/Berlin "

func TestDayWhenClocksGoForward(t *testing.T) {
	days := []act{{0, 3 * day}}
	wantRuns(t, berlin+"30 3 * * *", "Mar 28 00:00", days, "Mar 28 02:30", "Mar 29 01:30", "Mar 30 01:30")
	// This library has no due time in the hour that is left out.
	wantRuns(t, berlin+"30 2 * * *", "Mar 28 00:00", days, "Mar 28 01:30", "Mar 30 00:30")
	wantRuns(t, berlin+"30 * * * *", "Mar 29 00:00", []act{{0, 3 * time.Hour}}, "Mar 29 00:30", "Mar 29 01:30", "Mar 29 02:30")
}

func TestDayWhenClocksGoBack(t *testing.T) {
	days := []act{{0, 3 * day}}
	wantRuns(t, berlin+"30 3 * * *", "Oct 24 00:00", days, "Oct 24 01:30", "Oct 25 02:30", "Oct 26 02:30")
	// It has two in the hour that comes twice.
	wantRuns(t, berlin+"30 2 * * *", "Oct 24 00:00", days, "Oct 24 00:30", "Oct 25 00:30", "Oct 25 01:30", "Oct 26 01:30")
	wantRuns(t, berlin+"30 * * * *", "Oct 25 00:00", []act{{0, 3 * time.Hour}}, "Oct 25 00:30", "Oct 25 01:30", "Oct 25 02:30")
}

func TestStepForwardPastSeveralNightsRunsOnce(t *testing.T) {
	wantRuns(t, berlin+"30 3 * * *", "Mar 27 12:00", []act{{0, time.Second}, {3 * day, day}}, "Mar 30 12:01", "Mar 31 01:30")
}

func TestStepBackRunsNoNightTwice(t *testing.T) {
	wantRuns(t, berlin+"30 3 * * *", "Oct 24 00:00", []act{{0, 2 * day}, {-2 * day, 3 * day}}, "Oct 24 01:30", "Oct 25 02:30", "Oct 26 02:30")
}

func TestExpressionThatIsWrongOrNeverDueIsRefused(t *testing.T) {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer loop.Close()
	for expression, want := range map[string]string{"0 0 30 2 *": "no time after", "61 * * * *": "above maximum"} {
		if err := start(loop, expression, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want a mention of %q", expression, err, want)
		}
	}
}
