package axle_test

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
)

// stallLog is a logger that hands on the stacks of stall reports.
type stallLog struct {
	slog.Handler
	stacks chan string
}

func newStallLog() *stallLog { return &stallLog{slog.DiscardHandler, make(chan string, 100)} }

func (*stallLog) Enabled(context.Context, slog.Level) bool { return true }

func (s *stallLog) Handle(_ context.Context, r slog.Record) error {
	for a := range r.Attrs {
		if a.Key == "stack" {
			s.stacks <- a.Value.String()
		}
	}
	return nil
}

// nextLine names the line after the call, as axle prints it.
func nextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", file, line+1)
}

func nested(depth int, fn func()) {
	if depth == 0 {
		fn()
		return
	}
	nested(depth-1, fn)
}

func TestBlockedHandlerIsTracedToItsLineWhileItBlocks(t *testing.T) {
	spawn := func(f *fixture, block func()) {
		coro.Spawn(f.Loop, func(*coro.Co) error { block(); return nil })
	}
	for name, start := range map[string]func(f *fixture, block func()){
		"timer":          func(f *fixture, block func()) { f.After(sec, block) },
		"chain":          func(f *fixture, block func()) { f.Defer(func() { f.Defer(func() { f.Defer(block) }) }) },
		"coroutine":      spawn,
		"deep coroutine": func(f *fixture, block func()) { spawn(f, func() { nested(300, block) }) },
		"own labels": func(f *fixture, block func()) {
			f.Defer(func() { pprof.Do(context.Background(), pprof.Labels("a", "b"), func(context.Context) { block() }) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			log := newStallLog()
			virtual(t, axle.Options{Logger: slog.New(log)}, func(f *fixture) {
				log.stacks = make(chan string, 1) // Only a wait on the bubble's own channel lets its time pass.
				bystander := func(c *coro.Co) error { nested(300, func() { _ = c.Sleep(time.Minute) }); return nil }
				coro.Spawn(f.Loop, bystander)
				start(f, func() {
					began, line := time.Now(), nextLine()
					stack := <-log.stacks
					if first := strings.Split(stack, "\n")[1]; first != "\t"+line || strings.Contains(stack, "Sleep") {
						f.Errorf("want %s alone, got:\n%s", line, stack)
					}
					equal(f, "reported after", time.Since(began).Round(ms), 250*ms)
					equal(f, "current turn", f.Stats().CurrentTurn, time.Since(began))
				})
				f.drain()
				equal(f, "current turn afterwards", f.Stats().CurrentTurn, 0)
			})
		})
	}
}

func TestEachStalledLoopReportsItsOwnCode(t *testing.T) {
	release := make(chan struct{})
	var spinning atomic.Bool
	spinning.Store(true)
	logs := map[string]*stallLog{}
	for name, block := range map[string]func(){
		"waitOnChannel": func() { waitOnChannel(release) },
		"spinOnFlag":    func() { spinOnFlag(&spinning) },
	} {
		logs[name] = newStallLog()
		f := newFixture(t, axle.Options{Logger: slog.New(logs[name])})
		f.Defer(block)
		defer f.inBackground()()
	}
	for name, log := range logs {
		if stack := <-log.stacks; !strings.Contains(stack, name) || strings.Count(stack, "axle_test.waitOn")+strings.Count(stack, "axle_test.spinOn") != 1 {
			t.Errorf("want %s alone, got:\n%s", name, stack)
		}
	}
	close(release)
	spinning.Store(false)
}

func waitOnChannel(release <-chan struct{}) { <-release }

func spinOnFlag(flag *atomic.Bool) {
	for flag.Load() {
		runtime.Gosched()
	}
}

func TestStallsAreReportedOnceEachAndAtALimitedRate(t *testing.T) {
	log := newStallLog()
	virtual(t, axle.Options{Logger: slog.New(log)}, func(f *fixture) {
		stall := func(at, d time.Duration) { f.After(at, func() { time.Sleep(d) }) }
		stall(0, 250*ms) // not slow
		stall(1*sec, sec)
		stall(3*sec, sec)       // over before the quiet is
		stall(5*sec, time.Hour) // outlasts it
		defer f.inBackground()()
		for _, step := range []struct {
			at      time.Duration
			reports int
		}{{sec, 0}, {2 * sec, 1}, {11 * sec, 1}, {12 * sec, 2}, {2 * time.Hour, 2}} {
			time.Sleep(step.at - time.Since(f.start))
			synctest.Wait()
			equal(f, fmt.Sprint("reports by ", step.at), len(log.stacks), step.reports)
		}
	})
}

func TestWatchingForStallsDoesNotWakeAnIdleLoop(t *testing.T) {
	virtual(t, axle.Options{}, func(f *fixture) {
		f.Defer(nothing)
		defer f.inBackground()()
		time.Sleep(sec)
		turns := f.Stats().Turns
		equal(f, "allocations in an idle hour", testing.AllocsPerRun(10, func() { time.Sleep(time.Hour) }), 0)
		equal(f, "turns", f.Stats().Turns, turns)
	})
}
