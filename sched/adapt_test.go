package sched_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/sched"
)

func TestPanicInACoroutineIsOneFailureAndTheTaskGoesOn(t *testing.T) {
	bubble(t, sched.Options{Timeout: 5 * sec}, func(f *fixture) {
		runs := 0
		id := f.add(sched.Task{Period: 10 * sec, Func: sched.Coroutine(func(c *coro.Co) error {
			runs++
			if c.Sleep(sec) == nil && runs == 2 {
				panic(errBroken)
			}
			return nil
		})})
		f.until(12 * sec)
		_, isPanic := errors.AsType[*axle.PanicError](f.info(id).LastErr)
		equal(f, "the error is the panic", isPanic, true)
		f.until(95 * sec)
		info := f.info(id)
		equal(f, "runs and failures", [2]uint64{info.Runs, info.Failures}, [2]uint64{10, 1})
		equal(f, "duration", info.LastDuration, sec)
		equal(f, "lines logged", len(f.logs.all()), 1)
		equal(f, "panics logged", f.logged("task panicked"), 1)
	})
}

func TestAbortCancelsTheCoroutineWithItsCause(t *testing.T) {
	bubble(t, sched.Options{Timeout: 5 * sec}, func(f *fixture) {
		var causes list[error]
		wait := sched.Coroutine(func(c *coro.Co) error {
			err := c.Sleep(forever)
			causes.add(err)
			return err
		})
		cancelled := f.add(sched.Task{Func: wait})
		f.add(sched.Task{Func: wait})
		f.add(sched.Task{Func: wait, Timeout: forever})
		f.until(sec)
		f.Cancel(cancelled)
		f.until(20 * sec)
		check(f, f.Close())
		f.until(21 * sec)
		equalSlices(f, "causes", causes.all(), []error{context.Canceled, sched.ErrEvicted, sched.ErrClosed})
		equal(f, "failures", f.Stats().Failures, 0)
		equal(f, "lines logged", len(f.logs.all()), 0)
	})
	equal(t, "Coroutine(nil) is nil", sched.Coroutine(nil) == nil, true)
}

func TestOnFailureHearsOfEachFailedRunOnce(t *testing.T) {
	var heard list[string]
	onFailure := func(info sched.Info) {
		heard.add(fmt.Sprint(info.Name, " ", info.Failures, " ", errors.Is(info.LastErr, errBroken)))
	}
	bubble(t, sched.Options{OnFailure: onFailure}, func(f *fixture) {
		f.add(sched.Task{Name: "periodic", Period: 10 * sec, Func: f.probe(step{sec, errBroken}, step{}, step{0, errBroken}).run})
		f.add(sched.Task{Name: "once", Delay: 2 * sec, Func: sched.Coroutine(func(*coro.Co) error { return errBroken })})
		f.add(sched.Task{Name: "panics", Delay: 3 * sec, Func: func(sched.Run) { panic(errBroken) }})
		f.add(sched.Task{Name: "gone", Delay: 4 * sec, Func: func(r sched.Run) { r.Done(nil); panic(errBroken) }})
		f.add(sched.Task{Name: "evicted", Func: hang})
		f.until(100 * sec)
		equalSlices(f, "heard", heard.all(), []string{"periodic 1 true", "once 1 true", "panics 1 true", " 1 true", "periodic 2 true"})
		equal(f, "failures", f.Stats().Failures, 5)
	})
}
