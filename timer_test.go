package axle_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/axle/axle"
)

func TestTimerNeverFiresEarly(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		random, fired := rand.New(rand.NewPCG(1, 2)), 0
		var arm func()
		arm = func() {
			d, armed := time.Duration(random.Int64N(int64(8*ms))), time.Now()
			f.After(d, func() {
				if waited := time.Since(armed); waited < d {
					f.Errorf("a timer of %v fired after %v", d, waited)
				}
				fired++
				if fired <= 900 {
					arm()
				}
			})
		}
		for range 100 {
			arm()
		}
		f.drain()
		equal(f, "fired", fired, 1000)
	})
}

func TestDelayCountsFromTheCallAtTheEndOfALongCallback(t *testing.T) {
	virtual(t, axle.Options{}, func(f *fixture) {
		postponed := f.After(time.Minute, f.stamp("postponed"))
		f.After(10*ms, func() {
			time.Sleep(50 * ms)
			f.After(20*ms, f.stamp("armed"))
			postponed.Postpone(30 * ms)
		})
		f.drain()
		f.saw("armed@80ms", "postponed@90ms")
	})
}

func TestTimersFireInDeadlineOrderAndEqualOnesAsArmed(t *testing.T) {
	for _, stall := range []time.Duration{0, time.Minute} {
		virtual(t, axle.Options{}, func(f *fixture) {
			type timer struct {
				delay time.Duration
				index int
			}
			var armed, fired []timer
			random := rand.New(rand.NewPCG(3, 4))
			for i := range 2000 {
				// Many share a deadline, more share a tick, and they span several levels.
				t := timer{time.Duration(random.IntN(20)*30_000) << random.IntN(16), i}
				armed = append(armed, t)
				f.After(t.delay, func() { fired = append(fired, t) })
			}
			time.Sleep(stall)
			f.drain()
			slices.SortStableFunc(armed, func(a, b timer) int { return cmp.Compare(a.delay, b.delay) })
			equal(f, "in order", slices.Equal(fired, armed), true)
		})
	}
}

func TestTickRoundsDeadlinesUp(t *testing.T) {
	virtual(t, axle.Options{Tick: 10 * ms}, func(f *fixture) {
		f.After(11*ms, f.stamp("c"))
		f.After(10*ms, f.stamp("b"))
		f.After(1, f.stamp("a"))
		f.drain()
		f.saw("a@10ms", "b@10ms", "c@20ms")
	})
}

func TestZeroOrNegativeDelayFiresOnALaterTurn(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		f.After(0, func() {
			f.After(0, f.note("zero"))
			f.After(-longest-1, f.note("negative"))
			f.Defer(f.note("end of the turn"))
		})
		f.saw()
		f.drain()
		f.saw("end of the turn", "zero", "negative")
	})
}

func TestLongestDurationMeansNever(t *testing.T) {
	for _, tick := range []time.Duration{0, 1, 7 * ms} {
		onBothClocks(t, axle.Options{Tick: tick}, func(f *fixture) {
			time.Sleep(ms)
			timers := []axle.Timer{
				f.After(longest, f.note("after")), f.After(longest-1, f.note("nearly")),
				f.Every(longest, f.note("every")), f.After(0, f.note("postponed")),
			}
			timers[3].Postpone(longest)
			timers = append(timers, f.Every(longest, f.Stop))
			timers[4].Postpone(2 * ms) // its second firing is the one that could overflow
			f.run()
			f.After(2*ms, f.Stop)
			f.run()
			f.saw()
			for _, timer := range timers {
				equal(f, "still armed", timer.Cancel(), true)
			}
		})
	}
}

func TestEveryKeepsToItsGrid(t *testing.T) {
	virtual(t, axle.Options{Tick: ms}, func(f *fixture) {
		const period = 2500 * time.Microsecond // rounding each firing up would add up
		var due time.Duration
		f.Every(period, func() {
			due += period
			if late := time.Since(f.start) - due; late < 0 || late >= ms {
				f.Errorf("the firing due at %v is %v late", due, late)
			}
			time.Sleep(ms)
			if due >= sec {
				f.Stop()
			}
		})
		f.run()
	})
}

func TestEveryFiresOnceAfterAStallAndReturnsToItsGrid(t *testing.T) {
	virtual(t, axle.Options{}, func(f *fixture) {
		f.Every(10*ms, f.stamp("tick"))
		f.After(15*ms, func() { time.Sleep(42 * ms) })
		f.After(75*ms, f.Stop)
		f.run()
		f.saw("tick@10ms", "tick@57ms", "tick@60ms", "tick@70ms")
	})
}

func TestEveryIsNeverEarlyOnAnyClock(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		var due time.Duration
		var timer axle.Timer
		timer = f.Every(ms, func() {
			due += ms
			if time.Since(f.start) < due {
				f.Errorf("the firing due at %v came at %v", due, time.Since(f.start))
			}
			if due == 20*ms {
				timer.Cancel()
			}
		})
		f.drain()
		equal(f, "last firing", due, 20*ms)
	})
}

func TestCancelReportsWhetherItPreventedAFiring(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		var oneShot, sameTurn, periodic axle.Timer
		waiting := f.After(ms, f.note("cancelled timer"))
		oneShot = f.After(ms, func() {
			f.record("own one-shot ", oneShot.Cancel(), oneShot.Postpone(ms))
			f.record("same turn ", sameTurn.Cancel(), sameTurn.Cancel())
		})
		sameTurn = f.After(ms, f.note("cancelled timer"))
		periodic = f.Every(ms, func() { f.record("own periodic ", periodic.Cancel(), periodic.Cancel()) })
		f.record("waiting ", waiting.Cancel(), waiting.Cancel())
		time.Sleep(2 * ms)
		f.drain()
		f.saw("waiting true false", "own one-shot false false", "same turn true false", "own periodic true false")
	})
}

func TestFinishedTimerTouchesNothingHoweverOftenItsSlotIsReused(t *testing.T) {
	virtual(t, axle.Options{}, func(f *fixture) {
		finished, fired := []axle.Timer{{}}, 0
		for i := range 300 {
			live := f.After(ms, func() { fired++ })
			for _, timer := range finished {
				if timer.Cancel() || timer.Postpone(longest) {
					f.Fatalf("a finished timer took effect after %d reuses", i)
				}
			}
			if i%2 == 0 {
				equal(f, "cancelled", live.Cancel(), true)
			}
			f.drain()
			finished = append(finished, live)
		}
		equal(f, "fired", fired, 150)
	})
}

func TestPostponeCountsFromNowInEitherDirection(t *testing.T) {
	virtual(t, axle.Options{}, func(f *fixture) {
		var sameTurn axle.Timer
		later, sooner := f.After(20*ms, f.stamp("later")), f.After(time.Hour, f.stamp("sooner"))
		f.After(10*ms, func() { f.record(later.Postpone(30*ms), sooner.Postpone(5*ms), sameTurn.Postpone(30*ms)) })
		sameTurn = f.After(10*ms, f.stamp("same turn"))
		f.After(40*ms, f.stamp("unmoved"))
		f.drain()
		f.saw("true true true", "sooner@15ms", "unmoved@40ms", "later@40ms", "same turn@40ms")
	})
}

func TestPostponeMovesAPeriodicTimersGrid(t *testing.T) {
	virtual(t, axle.Options{}, func(f *fixture) {
		var timer axle.Timer
		timer = f.Every(10*ms, func() {
			f.stamp("tick")()
			if time.Since(f.start) == 28*ms {
				timer.Postpone(25 * ms)
			}
		})
		f.After(15*ms, func() { timer.Postpone(3 * ms) })
		f.After(70*ms, f.Stop)
		f.run()
		f.saw("tick@10ms", "tick@18ms", "tick@28ms", "tick@53ms", "tick@63ms")
	})
}

func TestIdleLoopNeverWakes(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		f.After(ms, nothing).Cancel()
		defer f.inBackground()()
		time.Sleep(30 * ms)
		equal(f, "turns", f.Stats().Turns, 0)
	})
}

func TestDistantTimerCostsAHandfulOfWakeUps(t *testing.T) {
	handful := func(f *fixture, d time.Duration) {
		f.After(d, f.note("fired"))
		check(f, f.RunUntilIdle(f.Context()))
		f.saw("fired")
		if turns := f.Stats().Turns; turns > 8 {
			f.Errorf("a timer of %v took %d turns", d, turns)
		}
	}
	virtual(t, axle.Options{}, func(f *fixture) { handful(f, 1000*24*time.Hour+1234567) })
	handful(newFixture(t, axle.Options{}), 40*ms)
}

func TestNowIsNeverCached(t *testing.T) {
	onBothClocks(t, axle.Options{}, func(f *fixture) {
		f.Defer(func() {
			before := f.Now()
			time.Sleep(ms)
			f.record(f.Now().Sub(before) >= ms)
		})
		f.drain()
		f.saw("true")
	})
}
