package sched_test

import (
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/sched"
	"github.com/axle/axle/sim"
)

func TestCalendarTaskFollowsStepsOfTheClock(t *testing.T) {
	const minute, hour, year = time.Minute, time.Hour, 365 * 24 * time.Hour
	type act struct{ step, stall, run time.Duration }
	for name, c := range map[string]struct {
		acts   []act
		runs   []time.Duration // on the wall clock, from its reading at the start
		missed uint64
	}{
		"forward, short of the due time":   {[]act{{step: 50 * minute, run: 11 * minute}}, []time.Duration{hour}, 0},
		"forward, past three":              {[]act{{step: 3*hour + 10*minute, run: hour}}, []time.Duration{3*hour + 11*minute, 4 * hour}, 2},
		"forward, past thousands":          {[]act{{step: year, run: hour}}, []time.Duration{year + minute, year + hour}, 100},
		"suspended past two":               {[]act{{stall: 150 * minute, run: 3 * hour}}, []time.Duration{150*minute + sec, 3 * hour}, 1},
		"back, before the due time":        {[]act{{run: 59 * minute}, {step: -30 * minute, run: 40 * minute}}, []time.Duration{hour}, 0},
		"back, over two that ran":          {[]act{{run: 2 * hour}, {step: -90 * minute, run: 150 * minute}}, []time.Duration{hour, 2 * hour, 3 * hour}, 0},
		"back, over two that never ran":    {[]act{{step: -90 * minute, run: 150 * minute}}, []time.Duration{-hour, 0, hour}, 0},
		"forward and back over the same":   {[]act{{step: 2 * hour, run: 2 * minute}, {step: -2 * hour, run: 3 * hour}}, []time.Duration{2*hour + minute, 3 * hour}, 1},
		"a wrong year, and its correction": {[]act{{step: year, run: 2 * minute}, {step: -year, run: hour}}, []time.Duration{year + minute, hour}, 100},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Test(t, sim.Options{Seed: 1, Runs: 1}, func(t *testing.T, w *sim.World) {
				loop := w.Host("device", axle.Options{})
				s, start := newScheduler(t, sched.Options{Loop: loop}), loop.Now()
				var runs []time.Duration
				id, err := s.Add(sched.Task{Schedule: eachWhole(hour), Func: func(r sched.Run) {
					runs = append(runs, loop.Now().Sub(start))
					r.Done(nil)
				}})
				check(t, err)
				periodic, err := s.Every(minute, ack)
				check(t, err)
				check(t, w.Run(sec))
				for _, a := range c.acts {
					w.StepClock("device", a.step)
					w.Stall("device", a.stall)
					check(t, w.Run(a.run))
				}
				equalSlices(t, "runs", runs, c.runs)
				info, _ := s.Info(id)
				equal(t, "missed", info.Missed, c.missed)
				equal(t, "due", info.Due.Sub(start), c.runs[len(c.runs)-1]+hour)
				info, _ = s.Info(periodic)
				equal(t, "a periodic task's next run, on the stepped clock", info.Due.Sub(loop.Now()), minute-sec)
			})
		})
	}
}
