package world

import (
	"errors"
	"fmt"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/saturate"
)

const (
	year = 365 * 24 * time.Hour
	// A bubble's clock overflows after 262 years, so later times mean never.
	horizon = 200 * year
	// With no alarm set, another goroutine may still be sleeping. This long
	// without a sign of it is a deadlock.
	deadlockAfter = year
)

var (
	errDeadlock = errors.New("deadlock: nothing is left in the simulated world that could end this wait")
	errDriven   = errors.New("another goroutine is driving the simulated world; running one loop runs them all")
)

// Run drives the world for d, which includes what happens at its last instant.
// It stops early at an error from a guest's turn.
func (w *World) Run(d time.Duration) error { return w.run(nil, d) }

// RunUntil is Run, but it stops as soon as done reports true between two rounds.
func (w *World) RunUntil(d time.Duration, done func() bool) error {
	return w.run(&Guest{world: w, host: &Host{}, HasNews: done}, d)
}

func (w *World) run(waiter *Guest, d time.Duration) error {
	err := w.drive(waiter, saturate.Add(w.Elapsed(), max(d, 0)))
	if errors.Is(err, errDeadlock) {
		return nil
	}
	return err
}

// drive runs the world until the given time, or until there is something for
// the waiter, if any, to do.
func (w *World) drive(waiter *Guest, until time.Duration) error {
	if w.driving.Swap(true) {
		return errDriven
	}
	defer w.driving.Store(false)
	for _, g := range w.guests {
		g.Plan() // The caller may have given any guest work.
	}
	for w.settle(); ; {
		w.breakIfDue()
		w.alarms.ringDue(w.Elapsed())
		if len(w.releases) > 0 {
			w.settle()
		}
		if err := w.round(); err != nil {
			return err
		}
		now := w.Elapsed()
		if waiter != nil || now >= until || w.isBusy(now) {
			w.settle() // Otherwise the sleep below does as well, and costs less.
		}
		end := until
		if waiter != nil {
			if waiter.crashed {
				return fmt.Errorf("host %s has crashed", waiter.host)
			}
			end = waiter.waitEnd(until)
			if end <= now {
				w.spend(now, driver.Never)
				return nil
			}
		}
		switch busy := w.isBusy(now); {
		case now >= end && (!busy || w.pace.spinning()):
			w.pace = pace{}
			return nil
		case busy:
			w.spend(now, end)
		case !w.sleep(now, min(w.alarms.next(), end)):
			return errDeadlock
		default:
			w.settle()
		}
	}
}

// IsQuietUntil reports that no alarm rings, and no guest gets a turn, up to the given time.
func (w *World) IsQuietUntil(t time.Duration) bool { return !w.isBusy(t) && w.roundLeft == 0 }

func (w *World) isBusy(now time.Duration) bool { return len(w.ready) > 0 || w.alarms.next() <= now }

// spend counts a round after which the world is not idle.
func (w *World) spend(now, limit time.Duration) {
	if cost := w.pace.charge(now, min(w.alarms.next(), limit)); cost > 0 {
		time.Sleep(cost)
		w.settle()
	}
}

// round gives one turn to each guest that is ready, in an order left to chance.
func (w *World) round() error {
	batch := w.ready
	if len(batch) == 0 {
		return nil
	}
	w.ready, w.spare = w.spare[:0], nil
	w.Rand.Shuffle(len(batch), func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
	for _, g := range batch {
		g.listed = false // If the round is cut short, the next drive plans anew.
	}
	for i, g := range batch {
		w.roundLeft = len(batch) - i - 1
		if err := g.step(); err != nil {
			return fmt.Errorf("host %s: %w", g.host, err)
		}
	}
	w.spare = batch
	return nil
}

// sleep lets the clock run to the given time, unless another goroutine brings
// work first. It reports false for a sleep that would never end.
func (w *World) sleep(now, until time.Duration) bool {
	w.pace = pace{}
	select {
	case <-w.bell: // It rang for what has been dealt with.
	default:
	}
	if w.woken.Load() || w.returned.Load() || w.requests.waiting.Load() {
		return true
	}
	length := until - now
	if until > horizon {
		length = deadlockAfter
		if now > horizon {
			return false
		}
	}
	if w.timer == nil {
		w.timer = time.NewTimer(length)
	} else {
		w.timer.Reset(length)
	}
	select {
	case <-w.timer.C:
		return until <= horizon
	case <-w.bell:
		w.timer.Stop()
		return true
	}
}

// ringBell ends the world's sleep. Any goroutine may call it.
func (w *World) ringBell() {
	select {
	case w.bell <- struct{}{}:
	default:
	}
}

// pace makes time pass in a world that is never idle. Turns are free, so a loop
// that spins until a timer fires would otherwise spin for ever.
type pace struct {
	rounds int           // since the world was last idle
	last   time.Duration // when the last of them ended
}

const freeRounds = 1000

func (p *pace) spinning() bool { return p.rounds > freeRounds }

// charge returns what one more round costs, which takes the clock no further
// than next.
func (p *pace) charge(now, next time.Duration) time.Duration {
	if now != p.last {
		p.rounds = 0
	}
	p.rounds = min(p.rounds+1, 2*freeRounds)
	cost := time.Duration(max(p.rounds-freeRounds, 0)) * time.Microsecond
	if next > now {
		cost = min(cost, next-now)
	}
	p.last = now + cost
	return cost
}
