package sched_test

import (
	"slices"
	"testing"
	"time"

	"github.com/axle/axle/sched"
)

func TestInfoGivesTheHistory(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		f.until(sec)
		p := f.probe(step{takes: 24 * sec}, step{takes: 2 * sec, err: errBroken}, step{takes: forever})
		id := f.add(sched.Task{Name: "disk", Func: p.run, Period: 10 * sec, Delay: 9 * sec})
		info := f.info(id)
		equal(f, "scheduled", info.Scheduled.Sub(f.start), sec)
		equal(f, "has started or completed", info.LastStart.IsZero() && info.LastDone.IsZero(), true)

		f.until(45 * sec)
		info = f.info(id)
		equal(f, "id", info.ID, id)
		equal(f, "name", info.Name, "disk")
		equal(f, "period", info.Period, 10*sec)
		equal(f, "timeout", info.Timeout, time.Minute)
		equal(f, "scheduled", info.Scheduled.Sub(f.start), 40*sec)
		equal(f, "due", info.Due.Sub(f.start), 50*sec)
		equal(f, "last start", info.LastStart.Sub(f.start), 40*sec)
		equal(f, "last done", info.LastDone.Sub(f.start), 36*sec)
		equal(f, "last duration", info.LastDuration, 2*sec)
		equal(f, "last error", info.LastErr, errBroken)
		equal(f, "running", info.Running, 1)
		equal(f, "runs, failures and misses", [3]uint64{info.Runs, info.Failures, info.Missed}, [3]uint64{3, 1, 1})
		equalSlices(f, "waits", info.Waits, []time.Duration{24 * sec, 6 * sec})
		equal(f, "accuracy", info.Accuracy, 50)
	})
}

func TestRingKeepsTheLatestWaitsOldestFirst(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		var script []step
		var waits []time.Duration
		for wait := 2 * sec; wait <= 12*sec; wait += sec {
			script, waits = append(script, step{takes: wait}), append(waits, wait)
		}
		id := f.add(sched.Task{Func: f.probe(script...).run, Period: sec})
		for i, wait := range waits {
			f.until(f.now() + wait)
			equalSlices(f, "waits", f.info(id).Waits, waits[max(0, i-7):i+1])
		}
		f.until(f.now() + 8*sec)
		equal(f, "accuracy once the slow runs are forgotten", f.Accuracy(), 100)
	})
}

func TestTasksListsEveryTask(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		var all, kept, listed []sched.ID
		for range 300 {
			all = append(all, f.add(sched.Task{Func: ack, Delay: sec}))
		}
		for i, id := range all {
			if i%3 == 1 {
				kept = append(kept, id)
			} else {
				f.Cancel(id)
			}
		}
		for info := range f.Tasks() {
			equal(f, "first", info.ID, kept[0])
			break
		}
		for info := range f.Tasks() {
			listed = append(listed, info.ID)
			f.Cancel(info.ID)
		}
		equalSlices(f, "listed", listed, kept)
		equal(f, "left", len(slices.Collect(f.Tasks())), 0)
	})
}

func TestAccuracyFallsWithTheExcessAndIsAMeanOverTasksWithAWait(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		equal(f, "with no tasks", f.Accuracy(), 100)
		f.add(sched.Task{Func: ack, Period: time.Hour})
		f.add(sched.Task{Func: hang, Timeout: forever})
		f.until(sec)
		equal(f, "with no waits", f.Accuracy(), 100)

		var ids []sched.ID
		for _, takes := range []int{1, 8, 10, 12, 16} {
			p := f.probe(slices.Repeat([]step{{takes: seconds(takes)}}, 10)...)
			ids = append(ids, f.add(sched.Task{Func: p.run, Period: 8 * sec}))
		}
		ids = append(ids, f.add(sched.Task{Func: f.probe(step{takes: 40 * sec}, step{takes: forever}).run, Period: 8 * sec}))
		f.until(50 * sec)
		for i, want := range []float64{100, 100, 75, 50, 0, 0} {
			equal(f, "of one task", f.info(ids[i]).Accuracy, want)
		}
		f.Cancel(ids[5])
		equal(f, "mean", f.Accuracy(), 65)
		equal(f, "mean in Stats", f.Stats().Accuracy, 65)
		equal(f, "measured", f.Stats().Measured, 5)
		check(f, f.SetPeriod(ids[4], time.Hour))
		equal(f, "mean after SetPeriod", f.Accuracy(), 81.25)
	})
}

func TestLatenessShowsWhatAccuracyHides(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		f.add(sched.Task{Func: f.probe(step{takes: 18 * sec}).run, Period: 10 * sec})
		f.until(200 * sec)
		stats := f.Stats()
		equal(f, "accuracy", stats.Accuracy, 100)
		equal(f, "median", stats.Lateness.P50.Round(sec), 0)
		equal(f, "90th percentile", stats.Lateness.P90.Round(sec), 0)
		equal(f, "99th percentile", stats.Lateness.P99.Round(4*sec), 8*sec)
		equal(f, "greatest", stats.Lateness.Max, 8*sec)
	})
}

func TestTotalsOutliveTheirTasks(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		f.add(sched.Task{Func: f.probe(step{takes: 25 * sec, err: errBroken}).run, Period: 10 * sec})
		f.until(30 * sec)
		check(f, f.Close())
		stats := f.Stats()
		equal(f, "runs, failures and misses", [3]uint64{stats.Runs, stats.Failures, stats.Missed}, [3]uint64{3, 1, 1})
		equal(f, "tasks", stats.Tasks+stats.Measured+stats.Running, 0)
		equal(f, "accuracy", stats.Accuracy, 100)
	})
}
