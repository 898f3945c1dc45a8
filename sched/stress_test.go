package sched_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/axle/axle/sched"
)

// An account is what was seen of one task, from outside the scheduler.
type account struct {
	id                 atomic.Uint64
	task               sched.Task
	cancelled, evicted atomic.Int32
	runs               list[*runAccount]
}

type runAccount struct {
	ctx    context.Context
	aborts atomic.Int32
}

// A storm is a scheduler that many goroutines use at random, on the real clock.
type storm struct {
	*testing.T
	s        *sched.Scheduler
	accounts sync.Map // by name
	unacked  chan sched.Run
}

func TestEveryTaskEndsExactlyOnceUnderStress(t *testing.T) {
	const workers, steps = 6, 400
	for round := range uint64(12) {
		st := &storm{T: t, unacked: make(chan sched.Run, 256)}
		st.s = newScheduler(t, sched.Options{CleanupPeriod: time.Millisecond, OnEvict: func(i sched.Info) {
			a, _ := st.accounts.Load(i.Name)
			a.(*account).evicted.Add(1)
		}})
		var wg sync.WaitGroup
		for worker := range uint64(workers) {
			wg.Go(func() {
				random := rand.New(rand.NewPCG(round, worker))
				var mine []*account
				for i := range steps/2 + random.IntN(steps) {
					if len(mine) == 0 || random.IntN(4) == 0 {
						mine = append(mine, st.add(random, fmt.Sprint(worker, "/", i)))
					}
					st.meddle(random, mine[random.IntN(len(mine))])
				}
				if round%2 == 0 {
					st.close() // under the others' feet
				} else {
					st.cancelAll(mine)
				}
			})
		}
		wg.Wait()
		left := st.s.Stats()
		equal(t, "tasks, runs and waits left", left.Tasks+left.Running+left.Measured, 0)
		st.close()
		st.audit(round%2 == 0)
	}
}

func (st *storm) add(random *rand.Rand, name string) *account {
	a := &account{task: sched.Task{
		Name:    name,
		Delay:   time.Duration(random.IntN(2)) * time.Millisecond,
		Timeout: time.Duration(1+random.IntN(8)) * time.Millisecond,
	}}
	if random.IntN(3) > 0 {
		a.task.Period, a.task.Overlap, a.task.SkipMissed = time.Millisecond, random.IntN(3), random.IntN(2) == 0
		a.task.MaxBackoff = time.Duration(random.IntN(2)*4) * time.Millisecond
	}
	manner := random.IntN(3)
	a.task.Func = func(r sched.Run) {
		ra := &runAccount{ctx: r.Context()}
		r.OnAbort(func() { ra.aborts.Add(1) })
		a.runs.add(ra)
		if info, ok := st.s.Info(r.ID()); ok && info.Running > max(a.task.Overlap, 1) {
			st.Errorf("task %s has %d runs in flight", name, info.Running)
		}
		if manner == 0 {
			r.Done(nil)
			return
		}
		select {
		case st.unacked <- r:
		default:
		}
	}
	st.accounts.Store(name, a)
	id, err := st.s.Add(a.task)
	if errors.Is(err, sched.ErrClosed) {
		st.accounts.Delete(name)
	} else if err != nil {
		st.Error(err)
	}
	a.id.Store(uint64(id))
	return a
}

func (st *storm) meddle(random *rand.Rand, a *account) {
	id := sched.ID(a.id.Load())
	switch random.IntN(12) {
	case 0:
		st.cancelAll([]*account{a})
	case 1, 2:
		if st.s.SetPeriod(id, time.Duration(1+random.IntN(2))*time.Millisecond) == nil && a.cancelled.Load() > 0 {
			st.Errorf("task %s took a new period after it was cancelled", a.task.Name)
		}
	case 3:
		time.Sleep(time.Duration(random.IntN(600)) * time.Microsecond)
	case 4:
		if stats := st.s.Stats(); stats.Accuracy < 0 || stats.Accuracy > 100 || stats.Measured > stats.Tasks {
			st.Errorf("stats: %+v", stats)
		}
	default:
		select {
		case r := <-st.unacked:
			r.Done([]error{nil, errBroken}[random.IntN(2)])
			r.Done(nil)
		default:
			runtime.Gosched()
		}
	}
}

func (st *storm) cancelAll(accounts []*account) {
	for _, a := range accounts {
		if st.s.Cancel(sched.ID(a.id.Load())) {
			a.cancelled.Add(1)
		}
	}
}

func (st *storm) close() {
	if err := st.s.Close(); err != nil {
		st.Error(err)
	}
}

// audit counts how each task ended. Close ends a waiting task without a sign, so
// a task may lack an end only if the scheduler was closed with tasks in it.
func (st *storm) audit(closedEarly bool) {
	var runs, evictions uint64
	for name, value := range st.accounts.Range {
		a := value.(*account)
		ends, closedInFlight := a.cancelled.Load()+a.evicted.Load(), false
		for _, r := range a.runs.all() {
			runs++
			cause, aborts := context.Cause(r.ctx), r.aborts.Load()
			if cause == nil || aborts > 1 || aborts == 0 && !errors.Is(cause, context.Canceled) {
				st.Errorf("a run of task %s ended with %v and %d aborts", name, cause, aborts)
			}
			if aborts == 0 && a.task.Period == 0 {
				ends++
			}
			closedInFlight = closedInFlight || errors.Is(cause, sched.ErrClosed)
		}
		if closedInFlight {
			ends++
		}
		if ends > 1 || ends == 0 && !closedEarly || a.task.Period == 0 && len(a.runs.all()) > 1 {
			st.Errorf("task %s ended %d times, after %d runs", name, ends, len(a.runs.all()))
		}
		evictions += uint64(a.evicted.Load())
	}
	equal(st, "runs", st.s.Stats().Runs, runs)
	equal(st, "evictions", st.s.Stats().Evictions, evictions)
}
