package sched_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/sched"
	"github.com/axle/axle/sim"
)

// model steps through the seconds, and returns the starts and misses of a task
// whose runs take as long as the script says.
func model(task sched.Task, script []step, until int) (starts []int, missed uint64) {
	var ends []time.Duration
	var owed uint64
	for second := range until + 1 {
		now := seconds(second)
		ends = slices.DeleteFunc(ends, func(end time.Duration) bool { return end <= now })
		if now%task.Period == 0 {
			owed++
		}
		switch {
		case owed > 0 && len(ends) < task.Overlap:
			if len(starts) < len(script) {
				ends = append(ends, now+script[len(starts)].takes)
			}
			starts, missed, owed = append(starts, second), missed+owed-1, 0
		case task.SkipMissed:
			missed, owed = missed+owed, 0
		}
	}
	return starts, missed
}

func TestOverrunPoliciesAgreeWithAPlainModel(t *testing.T) {
	const until, scripted, longest = 300, 20, 14
	bubble(t, sched.Options{}, func(f *fixture) {
		random := rand.New(rand.NewPCG(5, 6))
		var checks []func()
		for range 60 {
			p := f.probe()
			for range scripted {
				p.script = append(p.script, step{takes: seconds(random.IntN(longest))})
			}
			task := sched.Task{
				Func: p.run, Period: seconds(2 + random.IntN(5)), Overlap: 1 + random.IntN(3), SkipMissed: random.IntN(2) == 0,
			}
			id := f.add(task)
			checks = append(checks, func() {
				starts, missed := model(task, p.script, until)
				p.startedAt(starts...)
				equal(f, "missed", f.info(id).Missed, missed)
			})
		}
		f.until(until * sec)
		for _, compare := range checks {
			compare()
		}
	})
}

// history runs tasks that fail, hang and overrun at random on a simulated loop.
func history(t *testing.T, seed uint64) (events []string) {
	sim.Test(t, sim.Options{Seed: seed}, func(t *testing.T, w *sim.World) {
		l, start := w.Host("poller", axle.Options{Workers: 8}), time.Now()
		note := func(what string, id sched.ID) { events = append(events, fmt.Sprint(time.Since(start), what, id)) }
		s := newScheduler(t, sched.Options{Loop: l, CleanupPeriod: sec, Timeout: 5 * sec, OnEvict: func(i sched.Info) {
			note("evicted", i.ID)
		}})
		for i := range 20 {
			_, err := s.Add(sched.Task{Period: 2 * sec, Key: fmt.Sprint(i % 5), MaxBackoff: 8 * sec, Func: func(r sched.Run) {
				note("started", r.ID())
				r.OnAbort(func() { note("aborted", r.ID()) })
				takes, err := seconds(l.Rand().IntN(7)), []error{nil, errBroken}[l.Rand().IntN(2)]
				sched.Blocking(func(ctx context.Context) error {
					ctx, cancel := context.WithTimeout(ctx, takes)
					defer cancel()
					<-ctx.Done()
					return err
				})(r)
			}})
			check(t, err)
		}
		check(t, w.Run(30*sec))
		if stats := s.Stats(); stats.Evictions == 0 || stats.Failures == 0 || stats.Missed == 0 {
			t.Errorf("too little happened: %+v", stats)
		}
		check(t, l.Close())
	})
	return events
}

func TestOneSeedGivesOneHistoryOnASimulatedLoop(t *testing.T) {
	t.Setenv("AXLE_SEED", "")
	first := history(t, 1)
	for range 5 {
		equalSlices(t, "history", history(t, 1), first)
	}
	equal(t, "the same under another seed", slices.Equal(history(t, 2), first), false)
}
