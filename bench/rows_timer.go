package main

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/axle/axle"
)

const afterFunc = "`time.AfterFunc`"

func init() {
	register(
		row{
			id: "timer/rearm/10k", work: "Cancel and arm anew, 10,000 live",
			ours: loopTimers(10_000, loopRearm), peers: rearmPeers(10_000, 4, 1.5, 3),
		},
		row{
			id: "timer/rearm/1m", work: "Cancel and arm anew, a million live",
			ours:  loopTimers(1_000_000, loopRearm),
			peers: append(rearmPeers(1_000_000, 3.5, 2, 2.5), peer{"three dependent cache misses, the floor", 0, dependentMisses(1_000_000)}),
		},
		row{
			id: "timer/postpone/10k", work: "Postpone to a later time, 10,000 live",
			ours: loopTimers(10_000, loopPostpone), peers: []peer{{"`Timer.Reset`", 1.3, stdTimers(10_000, 1, stdPostpone)}},
		},
		row{
			id: "timer/postpone/1m", work: "Postpone to a later time, a million live",
			ours: loopTimers(1_000_000, loopPostpone), peers: []peer{{"`Timer.Reset`", 2, stdTimers(1_000_000, 1, stdPostpone)}},
		},
		row{
			id: "timer/move/1m", work: "Postpone to a random time, sooner or later, a million live",
			ours: loopTimers(1_000_000, loopMove), peers: []peer{{"`Timer.Reset`", 0, stdTimers(1_000_000, 1, stdMove)}},
		},
		row{
			id: "timer/fire/100k", work: "Arm and fire 100,000 within 100ms",
			ours: loopFire(100_000, 100*time.Millisecond), peers: []peer{{afterFunc, 4, stdFire(100_000, 100*time.Millisecond)}},
		},
		row{
			id: "timer/fire/1m", work: "Arm and fire a million within a second (three slices)", slices: 3,
			ours: loopFire(1_000_000, time.Second), peers: []peer{{afterFunc, 4, stdFire(1_000_000, time.Second)}},
		},
		row{
			id: "timer/memory", work: "Memory for a live timer", unit: asBytes, limit: 48, slices: 3,
			ours: loopTimerMemory, peers: []peer{{afterFunc, 0, stdTimerMemory}},
		},
		row{
			id: "timer/lateness", work: "Median lateness of a 250µs timer, idle",
			ours: loopLateness, peers: []peer{{afterFunc, 6, stdLateness}},
		},
	)
	for live := 1000; live <= 10_000_000; live *= 10 {
		register(row{
			id: "timer/growth/rearm/" + grouped(live), work: grouped(live), series: "Loop timers: cancel and arm anew",
			ours: loopTimers(live, loopRearm), peers: []peer{{afterFunc, 0, stdTimers(live, 1, stdRearm)}},
		})
	}
	for n := 1000; n <= 10_000_000; n *= 10 {
		register(row{
			id: "timer/growth/fire/" + grouped(n), work: grouped(n), series: "Loop timers: arm and fire, ten a microsecond",
			ours: loopFire(n, time.Duration(n)*100), slices: 3,
		})
	}
}

func rearmPeers(live int, stdTarget, libuvTarget, asioTarget float64) []peer {
	return []peer{
		{afterFunc, stdTarget, stdTimers(live, 1, stdRearm)},
		{libuv.name, libuvTarget, libuv.rearm(live)},
		{asio.name, asioTarget, asio.rearm(live)},
		{tokio.name, 0, tokio.rearm(live)},
	}
}

// A scatter picks timers and delays at random: the same ones for every side,
// and too cheaply to blur a ratio. It is a linear congruential generator.
type scatter uint64

func (s *scatter) below(n int) int {
	*s = *s*6364136223846793005 + 1442695040888963407
	return int(uint64(*s) >> 32 * uint64(n) >> 32)
}

// longestTimeout is what timers are postponed by, so that like an idle timeout
// each moves later.
const longestTimeout = 11 * time.Minute

// timeout returns a delay of 10 to 11 minutes, so that none fires in a run.
func (s *scatter) timeout() time.Duration {
	return longestTimeout - time.Duration(s.below(60_000_000))*time.Microsecond
}

// within returns a delay between a quarter of d and d.
func (s *scatter) within(d time.Duration) time.Duration {
	return d - time.Duration(s.below(int(d*3/4)))
}

// The operations in a slice, and in one of a peer that takes microseconds for each.
const timerSlice, slowTimerSlice = 100_000, 20_000

// timerSizes returns how many timers to keep live, and to change in a slice.
func timerSizes(b *bench, live, n int) (timers, operations int) {
	return b.size(live, min(live, 2000)), b.size(n, 2000)
}

func neverFires() { panic("a timer fired minutes early") }

func mustBePending(b *bench, pending bool) {
	if !pending {
		b.Fatalf("a live timer was not pending")
	}
}

func newTimerLoop(b *bench) *axle.Loop {
	l, err := axle.New(axle.Options{SlowTurn: -1}) // Set-up and slices are long turns.
	b.check(err)
	b.Cleanup(func() { _ = l.Close() })
	return l
}

// inOneTurn runs fn on the loop, as a program's callbacks do.
func inOneTurn(b *bench, l *axle.Loop, fn func()) {
	l.Defer(func() { fn(); l.Stop() })
	b.check(l.Run(context.Background()))
}

// loopTimers keeps live timers, of which change alters n at random.
func loopTimers(live int, change func(b *bench, l *axle.Loop, timers []axle.Timer, r *scatter, n int)) side {
	return func(b *bench) func() sample {
		live, n := timerSizes(b, live, timerSlice)
		l, timers, r := newTimerLoop(b), make([]axle.Timer, live), new(scatter)
		for i := range timers {
			timers[i] = l.After(r.timeout(), neverFires)
		}
		return func() sample {
			return b.cpu(func() int {
				inOneTurn(b, l, func() { change(b, l, timers, r, n) })
				return n
			})
		}
	}
}

func loopRearm(b *bench, l *axle.Loop, timers []axle.Timer, r *scatter, n int) {
	for range n {
		t := &timers[r.below(len(timers))]
		mustBePending(b, t.Cancel())
		*t = l.After(r.timeout(), neverFires)
	}
}

func loopPostpone(b *bench, _ *axle.Loop, timers []axle.Timer, r *scatter, n int) {
	for range n {
		mustBePending(b, timers[r.below(len(timers))].Postpone(longestTimeout))
	}
}

func loopMove(b *bench, _ *axle.Loop, timers []axle.Timer, r *scatter, n int) {
	for range n {
		mustBePending(b, timers[r.below(len(timers))].Postpone(r.timeout()))
	}
}

// stdTimers is loopTimers for package time, on any number of goroutines.
func stdTimers(live, goroutines int, change func(b *bench, timers []*time.Timer, r *scatter, n int)) side {
	return func(b *bench) func() sample {
		return sharedTimers(b, live, goroutines, timerSlice,
			func(r *scatter) *time.Timer { return time.AfterFunc(r.timeout(), neverFires) },
			func(timers []*time.Timer, r *scatter, n int) { change(b, timers, r, n) })
	}
}

func stdRearm(b *bench, timers []*time.Timer, r *scatter, n int) {
	for range n {
		t := &timers[r.below(len(timers))]
		mustBePending(b, (*t).Stop())
		*t = time.AfterFunc(r.timeout(), neverFires)
	}
}

func stdPostpone(b *bench, timers []*time.Timer, r *scatter, n int) {
	for range n {
		mustBePending(b, timers[r.below(len(timers))].Reset(longestTimeout))
	}
}

func stdMove(b *bench, timers []*time.Timer, r *scatter, n int) {
	for range n {
		mustBePending(b, timers[r.below(len(timers))].Reset(r.timeout()))
	}
}

// loopFire arms n timers and waits for them all. A slice repeats a small n.
func loopFire(n int, within time.Duration) side {
	return func(b *bench) func() sample {
		n, within, rounds := fireSizes(b, n, within)
		l, r, fired := newTimerLoop(b), new(scatter), 0
		count := func() { fired++ }
		arm := func() {
			for range n {
				l.After(r.within(within), count)
			}
		}
		return func() sample {
			return b.cpu(func() int {
				fired = 0
				for range rounds {
					l.Defer(arm)
					b.check(l.RunUntilIdle(context.Background()))
				}
				if fired != n*rounds {
					b.Fatalf("%d of %d timers fired", fired, n*rounds)
				}
				return fired
			})
		}
	}
}

func fireSizes(b *bench, n int, within time.Duration) (timers int, longest time.Duration, rounds int) {
	if b.role.Short {
		return 1000, 10 * time.Millisecond, 1
	}
	return n, within, max(100_000/n, 1)
}

func stdFire(n int, within time.Duration) side {
	return func(b *bench) func() sample {
		n, within, _ := fireSizes(b, n, within)
		var left atomic.Int64
		r, done := new(scatter), make(chan struct{})
		count := func() {
			if left.Add(-1) == 0 {
				done <- struct{}{}
			}
		}
		return func() sample {
			return b.cpu(func() int {
				left.Store(int64(n))
				for range n {
					time.AfterFunc(r.within(within), count)
				}
				<-done
				return n
			})
		}
	}
}

// timerMemory leaves out the handles, which a program need not keep.
func timerMemory(b *bench, arm func(time.Duration)) func() sample {
	n, r := b.size(250_000, 2000), new(scatter)
	return func() sample {
		return b.memory(n, func() {
			for range n {
				arm(r.timeout())
			}
		})
	}
}

func loopTimerMemory(b *bench) func() sample {
	l := newTimerLoop(b)
	return timerMemory(b, func(d time.Duration) { l.After(d, neverFires) })
}

func stdTimerMemory(b *bench) func() sample {
	return timerMemory(b, func(d time.Duration) { time.AfterFunc(d, neverFires) })
}

// timerLateness runs a chain of timers, each armed by the one before. run must
// call start and then wait until finish is called.
func timerLateness(b *bench, arm func(time.Duration, func()), run func(start func()), finish func()) func() sample {
	const delay = 250 * time.Microsecond
	late := make([]time.Duration, 0, b.size(51, 5))
	var armed time.Time
	var fired func()
	next := func() {
		armed = time.Now()
		arm(delay, fired)
	}
	fired = func() {
		late = append(late, time.Since(armed)-delay)
		if len(late) < cap(late) {
			next()
		} else {
			finish()
		}
	}
	return func() sample {
		late = late[:0]
		run(next)
		if least := percentile(late, 0); least < 0 {
			b.Fatalf("a timer fired %v early", -least)
		}
		return sample{Cost: float64(percentile(late, 50))}
	}
}

func loopLateness(b *bench) func() sample {
	l := newTimerLoop(b)
	return timerLateness(b,
		func(d time.Duration, fn func()) { l.After(d, fn) },
		func(start func()) { start(); b.check(l.Run(context.Background())) },
		l.Stop)
}

func stdLateness(b *bench) func() sample {
	done := make(chan struct{})
	return timerLateness(b,
		func(d time.Duration, fn func()) { time.AfterFunc(d, fn) },
		func(start func()) { start(); <-done },
		func() { done <- struct{}{} })
}
