package sched_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/axle/axle/sched"
)

func TestFirstRunOfEachForm(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		every, now, once, delayed, negative := f.probe(), f.probe(), f.probe(), f.probe(), f.probe()
		_, err := f.Every(10*sec, every.run)
		check(f, err)
		_, err = f.NowAndEvery(10*sec, now.run)
		check(f, err)
		_, err = f.Once(7*sec, once.run)
		check(f, err)
		f.add(sched.Task{Func: delayed.run, Period: 10 * sec, Delay: 3 * sec})
		f.add(sched.Task{Func: negative.run, Period: 10 * sec, Delay: -forever})
		f.until(25 * sec)
		every.startedAt(10, 20)
		now.startedAt(0, 10, 20)
		once.startedAt(7)
		delayed.startedAt(3, 13, 23)
		negative.startedAt(0, 10, 20)
	})
}

func TestBetweenTicksAtOnceDoesNotWaitAndLaterIsNotEarly(t *testing.T) {
	const us = time.Microsecond
	bubble(t, sched.Options{}, func(f *fixture) {
		f.until(130 * us)
		p := f.probe()
		f.add(sched.Task{Func: p.run, Period: 250 * us})
		f.until(900 * us)
		equalSlices(f, "starts", p.starts.all(), []time.Duration{130 * us, 400 * us, 700 * us, 900 * us})
	})
}

func TestTimeThatARunTookIsDeducted(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		p := f.probe(step{takes: 3 * sec}, step{takes: 9 * sec, err: errBroken}, step{takes: time.Millisecond})
		id := f.add(sched.Task{Func: p.run, Period: 10 * sec})
		f.until(40 * sec)
		p.startedAt(0, 10, 20, 30, 40)
		equal(f, "missed", f.info(id).Missed, 0)
	})
}

func TestOverrun(t *testing.T) {
	long := step{takes: 35 * sec}
	for name, c := range map[string]struct {
		task   sched.Task
		script []step
		starts []int
		missed uint64
	}{
		"is followed at once by one run": {
			script: []step{long}, starts: []int{0, 35, 40, 50}, missed: 2,
		},
		"of less than a period misses none": {
			script: []step{{takes: 12 * sec}}, starts: []int{0, 12, 20, 30, 40, 50},
		},
		"skips to the grid": {
			task: sched.Task{SkipMissed: true}, script: []step{long}, starts: []int{0, 40, 50}, missed: 3,
		},
		"that ends on the grid skips no further": {
			task: sched.Task{SkipMissed: true}, script: []step{{takes: 20 * sec}},
			starts: []int{0, 20, 30, 40, 50}, missed: 1,
		},
		"overlaps up to the limit": {
			task: sched.Task{Overlap: 2}, script: []step{long, long},
			starts: []int{0, 10, 35, 40, 50}, missed: 1,
		},
		"overlaps and then skips": {
			task: sched.Task{Overlap: 2, SkipMissed: true}, script: []step{long, long},
			starts: []int{0, 10, 40, 50}, missed: 2,
		},
		"ends out of order": {
			task: sched.Task{Overlap: 3}, script: []step{{takes: 45 * sec}, {takes: 22 * sec}, {takes: 21 * sec}},
			starts: []int{0, 10, 20, 32, 40, 50},
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, sched.Options{}, func(f *fixture) {
				p := f.probe(c.script...)
				c.task.Func, c.task.Period = p.run, 10*sec
				id := f.add(c.task)
				f.until(50 * sec)
				p.startedAt(c.starts...)
				equal(f, "missed", f.info(id).Missed, c.missed)
				equal(f, "running", f.info(id).Running, 0)
			})
		})
	}
}

func TestAfterTheLoopStallsATaskRunsOnceAndReturnsToItsGrid(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		p := f.probe()
		id := f.add(sched.Task{Func: p.run, Period: 10 * sec})
		f.until(sec)
		check(f, f.loop.Post(func() { time.Sleep(33 * sec) }))
		f.until(50 * sec)
		p.startedAt(0, 34, 40, 50)
		equal(f, "missed", f.info(id).Missed, 2)
		equal(f, "greatest lateness", f.Stats().Lateness.Max.Round(sec), 24*sec)
	})
}

func TestPeriodBelowTheTickRunsOnceATick(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		id := f.add(sched.Task{Func: ack, Period: 10 * time.Microsecond})
		f.until(time.Millisecond)
		equal(f, "runs", f.info(id).Runs, 11)
		equal(f, "missed", f.info(id).Missed, 90)
	})
}

func TestLongestDurationsDoNotOverflow(t *testing.T) {
	bubble(t, sched.Options{CleanupPeriod: forever, Timeout: forever}, func(f *fixture) {
		f.until(sec)
		first, none := f.probe(), f.probe()
		failing := f.probe(slices.Repeat([]step{{err: errBroken}}, 100)...)
		f.add(sched.Task{Func: first.run, Period: forever})
		f.add(sched.Task{Func: none.run, Delay: forever})
		f.add(sched.Task{Func: none.run, Delay: forever, Period: forever, Key: "k", FirstWithin: sec})
		check(f, f.SetPeriod(f.add(sched.Task{Func: none.run, Delay: sec, Period: sec}), forever))
		f.add(sched.Task{Func: failing.run, Period: sec, MaxBackoff: forever})
		f.until(1000 * sec)
		first.startedAt(1)
		none.startedAt()
		failing.startedAt(1, 3, 7, 15, 31, 63, 127, 255, 511)
	})
}

func TestTasksDueTogetherRunInTheOrderAdded(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		var added []sched.ID
		var ran list[sched.ID]
		for range 3000 {
			added = append(added, f.add(sched.Task{Period: sec, Delay: sec, Func: func(r sched.Run) {
				ran.add(r.ID())
				r.Done(nil)
			}}))
		}
		f.until(2 * sec)
		equal(f, "in order", slices.Equal(ran.all(), slices.Repeat(added, 2)), true)
	})
}

func TestCrowdOfTasksLetsTheLoopTurn(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		const crowd = 3000
		var runsBefore uint64
		f.add(sched.Task{Delay: sec, Func: func(r sched.Run) {
			f.loop.Defer(func() { runsBefore = f.Stats().Runs })
			r.Done(nil)
		}})
		for range crowd - 1 {
			f.add(sched.Task{Delay: sec, Func: ack})
		}
		f.until(sec)
		equal(f, "runs", f.Stats().Runs, crowd)
		if runsBefore == 0 || runsBefore == crowd {
			f.Errorf("the deferred function ran after %d of %d runs", runsBefore, crowd)
		}
	})
}

func TestKeysSpreadTasksOverThePeriod(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		var perSecond [10]int
		for i := range 1000 {
			id := f.add(sched.Task{Func: ack, Period: 10 * sec, Delay: 5 * sec, Key: fmt.Sprintf("10.0.0.1:%d", 9000+i)})
			perSecond[(f.info(id).Due.Sub(f.start)-5*sec)/sec]++
		}
		if slices.Min(perSecond[:]) < 65 || slices.Max(perSecond[:]) > 135 {
			f.Errorf("tasks due in each second: %v", perSecond)
		}
	})
}

func TestKeyKeepsItsPhaseWheneverTheTaskIsAdded(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		task := sched.Task{Func: ack, Period: 7 * sec, Key: "mail"}
		first := f.info(f.add(task)).Due
		for range 10 {
			f.until(f.now() + 1234567*time.Microsecond)
			due := f.info(f.add(task)).Due
			equal(f, "phase", due.Sub(first)%task.Period, 0)
			if wait := time.Until(due); wait < 0 || wait >= task.Period {
				f.Errorf("first run in %v", wait)
			}
		}
	})
}

func TestFirstWithinGivesOneEarlyRunAndThenTheOffset(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		offsets := map[sched.ID]time.Time{}
		seconds := map[time.Duration]bool{}
		for i := range 100 {
			task := sched.Task{Func: ack, Period: time.Hour, Key: fmt.Sprint("target ", i)}
			plain := f.add(task)
			task.FirstWithin = 10 * sec
			id := f.add(task)
			offsets[id] = f.info(plain).Due
			seconds[f.info(id).Due.Sub(f.start)/sec] = true
		}
		equal(f, "seconds that have a first run", len(seconds), 10)
		f.until(10 * sec)
		for id := range offsets {
			equal(f, "runs within 10s", f.info(id).Runs, 1)
		}
		f.until(2 * time.Hour)
		for id, offset := range offsets {
			info := f.info(id)
			equal(f, "due", info.Due.Sub(offset), 2*time.Hour)
			equal(f, "missed", info.Missed, 0)
			equal(f, "waits", len(info.Waits), 1)
		}
	})
}

func TestBackoff(t *testing.T) {
	fail := step{err: errBroken}
	for name, c := range map[string]struct {
		overlap int
		script  []step
		starts  []int
		missed  uint64
	}{
		"doubles up to the limit and ends with a success": {
			script: []step{fail, fail, fail, fail, {}, fail},
			starts: []int{0, 20, 60, 110, 160, 170, 190, 200},
		},
		"counts from the end of a slow failure": {
			script: []step{{takes: 25 * sec, err: errBroken}},
			starts: []int{0, 40, 50}, missed: 2,
		},
		"does not add up over overlapping failures": {
			overlap: 2, script: []step{{takes: 13 * sec, err: errBroken}, {takes: 4 * sec, err: errBroken}},
			starts: []int{0, 10, 50, 60},
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, sched.Options{}, func(f *fixture) {
				p := f.probe(c.script...)
				id := f.add(sched.Task{Func: p.run, Period: 10 * sec, MaxBackoff: 55 * sec, Overlap: c.overlap})
				f.until(seconds(slices.Max(c.starts)))
				p.startedAt(c.starts...)
				equal(f, "missed", f.info(id).Missed, c.missed)
				equal(f, "accuracy", f.Accuracy(), 100)
				equal(f, "tasks measured", f.Stats().Measured, 1)
				equal(f, "greatest lateness", f.Stats().Lateness.Max, 0)
			})
		})
	}
}
