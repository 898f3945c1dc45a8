package main

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/go-co-op/gocron/v2"

	"github.com/axle/axle/sched"
)

const (
	tickerPeer = "goroutine and `Ticker`"
	gocronPeer = "gocron v2"
	taskPeriod = 200 * time.Millisecond
)

func init() {
	register(row{
		id: "sched/run/100k", work: "A run, 100,000 tasks every 200ms, started together",
		ours:  runsTogether(axleTasks, 100_000),
		peers: []peer{{tickerPeer, 3, runsTogether(tickerTasks, 100_000)}},
	}, row{
		id: "sched/spread/100k", work: "A run, 100,000 tasks spread over 200ms", slices: 10,
		ours:  runsSpread(axleTasks, 100_000, taskPeriod),
		peers: []peer{{tickerPeer, 0, runsSpread(tickerTasks, 100_000, taskPeriod)}},
	}, row{
		id: "sched/run/5k", work: "A run, 5,000 tasks every 200ms, started together",
		ours:  runsTogether(axleTasks, 5_000),
		peers: []peer{{gocronPeer, 30, runsTogether(gocronTasks, 5_000)}},
	}, row{
		id: "sched/spread/5k", work: "A run, 5,000 tasks spread over 200ms (25 to a wake-up)", slices: 10,
		ours:  runsSpread(axleTasks, 5_000, taskPeriod),
		peers: []peer{{gocronPeer, 20, runsSpread(gocronTasks, 5_000, taskPeriod)}},
	}, row{
		id: "sched/memory", work: "Memory for a task", unit: asBytes, limit: 400, slices: 3,
		ours: taskMemory(axleTasks, 50_000),
		peers: []peer{
			{tickerPeer, 0, taskMemory(tickerTasks, 50_000)},
			{gocronPeer, 0, taskMemory(gocronTasks, 2_000)},
		},
	})
	for _, tasks := range []int{1_000, 10_000, 100_000, 1_000_000} {
		period := time.Duration(tasks) * 2 * time.Microsecond
		register(row{
			id: fmt.Sprint("sched/growth/", tasks), work: fmt.Sprintf("%s tasks every %v", grouped(tasks), period),
			series: "CPU time of a run as the tasks grow in number, at 500,000 runs a second",
			ours:   runsSpread(axleTasks, tasks, period),
		})
	}
}

// A taskRunner starts a scheduler, and returns the way to give it a task that
// counts its runs in a shard of the tally.
type taskRunner func(b *bench, runs *runTally) (add func(shard int, first time.Time, period time.Duration))

func axleTasks(b *bench, runs *runTally) func(int, time.Time, time.Duration) {
	slog.SetLogLoggerLevel(slog.LevelError) // A turn in which the process is stopped would be logged as slow.
	s, err := sched.New(sched.Options{})
	b.check(err)
	b.Cleanup(func() { s.Close() })
	var funcs [len(runs)]sched.Func
	for i := range funcs {
		funcs[i] = func(r sched.Run) {
			runs[i].Add(1)
			r.Done(nil)
		}
	}
	return func(shard int, first time.Time, period time.Duration) {
		_, err := s.Add(sched.Task{Func: funcs[shard], Delay: time.Until(first), Period: period})
		b.check(err)
	}
}

// tickerTasks is the cheapest form: its tasks cannot be stopped, and keep no account.
func tickerTasks(_ *bench, runs *runTally) func(int, time.Time, time.Duration) {
	return func(shard int, first time.Time, period time.Duration) {
		go func() {
			ticker := time.NewTicker(max(time.Until(first), time.Millisecond))
			<-ticker.C
			ticker.Reset(period)
			runs[shard].Add(1)
			for range ticker.C {
				runs[shard].Add(1)
			}
		}()
	}
}

func gocronTasks(b *bench, runs *runTally) func(int, time.Time, time.Duration) {
	s, err := gocron.NewScheduler()
	b.check(err)
	s.Start()
	return func(shard int, first time.Time, period time.Duration) {
		_, err := s.NewJob(gocron.DurationJob(period), gocron.NewTask(func() { runs[shard].Add(1) }),
			gocron.WithStartAt(gocron.WithStartDateTimePast(first)))
		b.check(err)
	}
}

// A runTally counts runs, in shards so that goroutines do not contend for it.
type runTally [64]struct {
	atomic.Int64
	_ [56]byte
}

// during returns how many runs come in about d, and how long it really took.
func (t *runTally) during(d time.Duration) (runs int, took time.Duration) {
	start, before := time.Now(), t.total()
	time.Sleep(d)
	return t.total() - before, time.Since(start)
}

func (t *runTally) total() (runs int) {
	for i := range t {
		runs += int(t[i].Load())
	}
	return runs
}

// cost gives the CPU time of each of the runs that come in d.
func (t *runTally) cost(b *bench, d time.Duration) sample {
	return b.cpu(func() int {
		before := t.total()
		time.Sleep(d)
		t.await(b, before+1)
		return t.total() - before
	})
}

// await waits for the total to reach runs.
func (t *runTally) await(b *bench, runs int) {
	for deadline := time.Now().Add(patience / 2); t.total() < runs; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("only %d of %d runs came", t.total(), runs)
		}
	}
}

// runsTogether adds tasks one after another, and measures whole periods. What
// fell due while the process was stopped is one more burst like the others.
func runsTogether(runner taskRunner, full int) side {
	return func(b *bench) func() sample {
		tasks, runs := b.size(full, 500), new(runTally)
		add := runner(b, runs)
		for i := range tasks {
			add(i%len(runs), time.Now().Add(taskPeriod), taskPeriod)
		}
		runs.await(b, tasks)
		return func() sample { return runs.cost(b, taskPeriod) }
	}
}

// runsSpread spreads tasks evenly over their period, in an order unrelated to the
// one in which they were added, and measures the runs of a stretch of time.
func runsSpread(runner taskRunner, full int, period time.Duration) side {
	return func(b *bench) func() sample {
		tasks, runs := b.size(full, min(full, 500)), new(runTally)
		add, start := runner(b, runs), time.Now().Add(min(period, 500*time.Millisecond))
		for i, place := range rand.New(rand.NewPCG(1, 2)).Perm(tasks) {
			add(i%len(runs), start.Add(period/time.Duration(tasks)*time.Duration(place)), period)
		}
		runs.await(b, min(tasks, 100_000)) // A ticker takes its phase from its first run.
		due := func(d time.Duration) float64 { return float64(tasks) * d.Seconds() / period.Seconds() }
		return func() sample {
			// What fell due while the process was stopped comes in a rush.
			for range 50 {
				if n, took := runs.during(10 * time.Millisecond); n > 0 && float64(n) < 1.15*due(took) {
					break
				}
			}
			return runs.cost(b, 50*time.Millisecond)
		}
	}
}

// taskMemory measures tasks that have run once and are waiting.
func taskMemory(runner taskRunner, full int) side {
	return func(b *bench) func() sample {
		tasks, runs := b.size(full, 500), new(runTally)
		add := runner(b, runs)
		return func() sample {
			return b.memory(tasks, func() {
				before := runs.total()
				for i := range tasks {
					add(i%len(runs), time.Now().Add(20*time.Millisecond), time.Hour)
				}
				runs.await(b, before+tasks)
			})
		}
	}
}
