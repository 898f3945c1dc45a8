package sched_test

import (
	"context"
	"errors"
	"log"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/sched"
)

func TestOwnLoopRunsOnTheBubblesClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, Scheduler: newScheduler(t, sched.Options{}), start: time.Now()}
		p := f.probe(step{takes: 90 * sec})
		f.add(sched.Task{Func: p.run, Period: time.Minute, Timeout: time.Hour})
		f.until(3 * time.Minute)
		p.startedAt(0, 90, 120, 180)
	})
}

func TestOwnLoopLogsAPanicInACallbackAndGoesOn(t *testing.T) {
	defer log.SetOutput(log.Writer())
	synctest.Test(t, func(t *testing.T) {
		s := newScheduler(t, sched.Options{OnEvict: func(sched.Info) { panic(errBroken) }})
		f := &fixture{T: t, Scheduler: s, start: time.Now()}
		log.SetOutput(f) // where the default logger writes
		f.add(sched.Task{Func: hang})
		p := f.probe()
		f.add(sched.Task{Func: p.run, Period: 100 * sec})
		f.until(100 * sec)
		p.startedAt(0, 100)
		equal(f, "log lines", f.logged("callback panicked panic=broken"), 1)
	})
}

func TestRunsOnARealClockAndLeavesNothingBehind(t *testing.T) {
	leaktest.Check(t)
	l, err := axle.New(axle.Options{})
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	runInBackground(t, l)
	for _, o := range []sched.Options{{}, {Loop: l}} {
		const period = 2 * time.Millisecond
		s, start, starts := newScheduler(t, o), time.Now(), make(chan time.Duration)
		id, err := s.Every(period, sched.Blocking(func(ctx context.Context) error {
			select {
			case starts <- time.Since(start):
			case <-ctx.Done():
			}
			return nil
		}))
		check(t, err)
		for due := period; due <= 5*period; due += period {
			if at := <-starts; at < due {
				t.Errorf("the run due after %v started after %v", due, at)
			}
		}
		if info, _ := s.Info(id); info.LastStart.Before(start) || info.LastStart.After(time.Now()) {
			t.Errorf("last start is %v after the first was scheduled", info.LastStart.Sub(start))
		}
	}
}

func refusesAll(t *testing.T, s *sched.Scheduler, id sched.ID) {
	t.Helper()
	_, err := s.Every(sec, ack)
	matches(t, "Every", err, sched.ErrClosed)
	matches(t, "SetPeriod", s.SetPeriod(id, sec), sched.ErrClosed)
	equal(t, "Cancel", s.Cancel(id), false)
	_, there := s.Info(id)
	equal(t, "Info", there, false)
	check(t, s.Close())
}

func TestCloseEndsEveryTaskAndLeavesTheCallersLoopRunning(t *testing.T) {
	bubble(t, sched.Options{}, func(f *fixture) {
		f.add(sched.Task{Delay: 2 * sec, Func: func(sched.Run) { check(f, f.Close()) }})
		p := f.probe()
		id := f.add(sched.Task{Func: p.run, Period: sec})
		f.until(100 * sec)
		p.startedAt(0, 1)
		refusesAll(f.T, f.Scheduler, id)
		check(f, f.loop.Call(f.Context(), func() {}))
		equal(f, "timers left on the loop", f.loop.Stats().Timers, 0)
	})
}

func TestClosingALoopClosesItsSchedulers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(t, axle.Options{})
		s := newScheduler(t, sched.Options{Loop: l})
		var cause error
		id, err := s.NowAndEvery(sec, func(r sched.Run) {
			r.OnAbort(func() { cause = context.Cause(r.Context()) })
			l.Stop()
		})
		check(t, err)
		_, err = s.Once(0, sched.Blocking(func(ctx context.Context) error {
			<-ctx.Done()
			return nil
		}))
		check(t, err)
		check(t, l.Run(t.Context()))
		unserved := newScheduler(t, sched.Options{Loop: l})
		_, err = unserved.Once(0, func(sched.Run) { t.Error("a run started while the loop closed") })
		check(t, err)

		check(t, l.Close())
		matches(t, "cause", cause, sched.ErrClosed)
		refusesAll(t, s, id)
		refusesAll(t, unserved, id)
		_, err = sched.New(sched.Options{Loop: l})
		matches(t, "New", err, axle.ErrClosed)
	})
}

// slowPort keeps a Shutdown running the loop for five seconds.
type slowPort struct {
	loop *core.Loop
	hook core.Hook
}

func (p *slowPort) Drain()       { p.loop.After(5*sec, func() { p.loop.Detach(&p.hook) }) }
func (*slowPort) CloseWithLoop() {}

func TestNoRunStartsWhileTheLoopShutsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, start := newLoop(t, axle.Options{}), time.Now()
		s := newScheduler(t, sched.Options{Loop: l})
		_, err := s.NowAndEvery(sec, func(r sched.Run) {
			r.Done(nil)
			l.Stop()
		})
		check(t, err)
		check(t, l.Run(t.Context()))
		p := &slowPort{loop: (*core.Loop)(l)}
		p.loop.AttachPort(&p.hook, p)
		check(t, l.Shutdown(t.Context()))
		equal(t, "took", time.Since(start), 5*sec)
		equal(t, "runs", s.Stats().Runs, 1)
	})
}

func TestGoexitInATaskLosesNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(t, axle.Options{})
		f := &fixture{T: t, Scheduler: newScheduler(t, sched.Options{Loop: l}), start: time.Now()}
		p := f.probe()
		f.add(sched.Task{Func: func(sched.Run) { runtime.Goexit() }})
		f.add(sched.Task{Func: p.run, Period: sec})
		go func() { t.Errorf("Run returned %v", l.Run(t.Context())) }()
		synctest.Wait()
		runInBackground(t, l)
		f.until(2 * sec)
		p.startedAt(0, 1, 2)
	})
}

func TestLoopFallsIdleWithItsLastTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, start := newLoop(t, axle.Options{}), time.Now()
		s := newScheduler(t, sched.Options{Loop: l})
		id, err := s.Every(time.Hour, ack)
		check(t, err)
		time.AfterFunc(sec, func() { s.Cancel(id) })
		check(t, l.RunUntilIdle(t.Context()))
		equal(t, "idle after Cancel", time.Since(start), sec)

		_, err = s.Once(0, func(r sched.Run) { time.AfterFunc(sec, func() { r.Done(nil) }) })
		check(t, err)
		check(t, l.RunUntilIdle(t.Context()))
		equal(t, "idle after Done", time.Since(start), 2*sec)
	})
}

func TestCloseFromATaskDoesNotWaitForItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start, result := newScheduler(t, sched.Options{}), time.Now(), make(chan error)
		_, err := s.Once(0, func(sched.Run) { result <- s.Close() })
		check(t, err)
		if err := <-result; !errors.Is(err, axle.ErrRunning) || time.Since(start) > sec {
			t.Errorf("Close returned %v after %v", err, time.Since(start))
		}
	})
}

func TestCloseWaitsForItsOwnLoopButNotForEver(t *testing.T) {
	for _, c := range []struct {
		lingers, waits time.Duration
		err            error
	}{
		{lingers: 5 * sec, waits: 5 * sec},
		{lingers: time.Hour, waits: time.Minute, err: context.DeadlineExceeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, start := newScheduler(t, sched.Options{}), time.Now()
			_, err := s.Once(0, sched.Blocking(func(ctx context.Context) error {
				<-ctx.Done()
				time.Sleep(c.lingers)
				return nil
			}))
			check(t, err)
			synctest.Wait()
			matches(t, "Close", s.Close(), c.err)
			equal(t, "waited", time.Since(start), c.waits)
			time.Sleep(c.lingers)
		})
	}
}
