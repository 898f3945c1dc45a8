package sched_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/sched"
)

type scheduleFunc func(time.Time) time.Time

func (f scheduleFunc) Next(after time.Time) time.Time { return f(after) }

// eachWhole is due at every whole multiple of d.
func eachWhole(d time.Duration) sched.Schedule {
	return scheduleFunc(func(after time.Time) time.Time { return after.Truncate(d).Add(d) })
}

// at is due at these seconds since the start.
func (f *fixture) at(times ...int) sched.Schedule {
	return scheduleFunc(func(after time.Time) time.Time {
		for _, n := range times {
			if due := f.start.Add(seconds(n)); due.After(after) {
				return due
			}
		}
		return time.Time{}
	})
}

func TestCalendarTaskRunsAtItsTimesAndEndsWithItsLastRun(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		p := f.probe(step{}, step{}, step{takes: 5 * sec})
		id := f.add(sched.Task{Schedule: f.at(7, 1000, 1001), Func: p.run})
		f.until(500 * sec)
		info := f.info(id)
		equal(f, "due", info.Due.Sub(f.start), 1000*sec)
		equal(f, "period", info.Period, 0)
		f.until(1002 * sec)
		info = f.info(id)
		equal(f, "due after the last", info.Due.IsZero(), true)
		equal(f, "waits", len(info.Waits), 0)
		f.until(1007 * sec)
		p.startedAt(7, 1000, 1001)
		s := f.Stats()
		equal(f, "tasks, measured and timers", [3]int{s.Tasks, s.Measured, f.loop.Stats().Timers}, [3]int{})
		equal(f, "lateness", s.Lateness.Max, 0)
	})
}

func TestCalendarTaskThatOverrunsFollowsItsPolicy(t *testing.T) {
	for _, c := range []struct {
		task   sched.Task
		starts []int
		missed uint64
		late   time.Duration
	}{
		{sched.Task{}, []int{10, 45, 50, 60}, 2, 25 * sec},
		{sched.Task{SkipMissed: true}, []int{10, 50, 60}, 3, 0},
		{sched.Task{Overlap: 2}, []int{10, 20, 30, 40, 50, 60}, 0, 0},
	} {
		bubble(t, sched.Options{}, func(f *fixture) {
			p := f.probe(step{takes: 35 * sec})
			c.task.Schedule, c.task.Func = eachWhole(10*sec), p.run
			id := f.add(c.task)
			f.until(61 * sec)
			p.startedAt(c.starts...)
			equal(f, "missed", f.info(id).Missed, c.missed)
			equal(f, "lateness", f.Stats().Lateness.Max, c.late)
			equal(f, "accuracy", f.Accuracy(), 100)
		})
	}
}

func TestScheduleMayCallTheSchedulerEvenToCancelItsTask(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		p := f.probe()
		f.add(sched.Task{Func: p.run, Schedule: scheduleFunc(func(after time.Time) time.Time {
			for info := range f.Tasks() {
				if info.Runs == 1 {
					f.Cancel(info.ID)
				}
			}
			return after.Add(sec)
		})})
		f.until(10 * sec)
		p.startedAt(1)
		equal(f, "tasks", f.Stats().Tasks, 0)
	})
}

func TestBrokenScheduleEndsOnlyItsOwnTaskAndIsLogged(t *testing.T) {
	for want, broken := range map[string]scheduleFunc{
		"which is not later": func(after time.Time) time.Time { return after },
		"panic: broken":      func(time.Time) time.Time { panic(errBroken) },
	} {
		bubble(t, sched.Options{}, func(f *fixture) {
			f.add(sched.Task{Name: "odd", Func: ack, Schedule: scheduleFunc(func(after time.Time) time.Time {
				if after.Sub(f.start) < 2*sec {
					return after.Add(sec)
				}
				return broken(after)
			})})
			sound := f.probe()
			f.add(sched.Task{Func: sound.run, Schedule: eachWhole(2 * sec)})
			f.until(5 * sec)
			sound.startedAt(2, 4)
			equal(f, "tasks, and lines with the name and the cause", [3]int{f.Stats().Tasks, f.logged("task=odd"), f.logged(want)}, [3]int{1, 1, 1})
		})
	}
}

func TestBadCalendarTasksAreRefusedByName(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		hourly := eachWhole(time.Hour)
		for i, c := range []struct {
			task sched.Task
			want string
		}{
			{sched.Task{Schedule: hourly, Period: sec}, "no Period"},
			{sched.Task{Schedule: hourly, Delay: sec}, "Delay"},
			{sched.Task{Schedule: hourly, Key: "k"}, "Key"},
			{sched.Task{Schedule: hourly, MaxBackoff: sec}, "MaxBackoff"},
			{sched.Task{Schedule: f.at()}, "has no time after"},
			{sched.Task{Schedule: scheduleFunc(func(t time.Time) time.Time { return t })}, "not later"},
		} {
			c.task.Func = ack
			if _, err := f.Add(c.task); !strings.Contains(fmt.Sprint(err), c.want) {
				f.Errorf("task %d: got %v, want a mention of %q", i, err, c.want)
			}
		}
		equal(f, "tasks", f.Stats().Tasks, 0)
		err := f.SetPeriod(f.add(sched.Task{Schedule: hourly, Func: ack}), sec)
		equal(f, "SetPeriod names the Schedule", strings.Contains(fmt.Sprint(err), "has a Schedule"), true)
	})
}
