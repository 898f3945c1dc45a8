package world

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/saturate"
)

// GuestKind says what runs on a host. It decides when a crash ends the guest.
type GuestKind uint8

// The kinds of guest.
const (
	Loop       GuestKind = iota // ends once it is not running
	Goroutines                  // end at the same instant as the disk's view
	Program                     // ends before the disk loses anything
)

// Runner is what the world needs in order to run a guest that nobody else runs.
type Runner interface {
	// Step runs one turn without waiting.
	Step() error
	// Rest returns the time since Born until which the guest has nothing to do,
	// which may be driver.Poll or driver.Never.
	Rest() time.Duration
	// Running reports that a turn is under way.
	Running() bool
	// Kill ends the guest without waiting for anything. It may be called again.
	Kill()
}

// Guest is one process on a host, as the world schedules it.
type Guest struct {
	// HasNews, if set, reports that the guest has work whatever Rest says.
	HasNews func() bool

	world *World
	host  *Host
	kind  GuestKind
	born  time.Duration

	runner   Runner
	alarm    Alarm // for its next deadline
	listed   bool  // in the world's next round
	stepping bool
	crashed  bool

	woken, closed atomic.Bool
}

// Start adds a guest to the host, which starts again if it crashed.
func (h *Host) Start(kind GuestKind) *Guest {
	w := h.World
	h.boot()
	g := &Guest{world: w, host: h, kind: kind, born: w.Elapsed()}
	g.alarm.Ring = g.Enlist
	w.guests = append(w.guests, g)
	return g
}

// Serve has the world run the guest whenever nobody else does.
func (g *Guest) Serve(r Runner) { g.runner = r }

// Born is when the guest started, on the world's clock.
func (g *Guest) Born() time.Duration { return g.born }

// Crashed reports that the guest's host has lost power since the guest started.
func (g *Guest) Crashed() bool { return g.crashed }

// Stepping reports that the world is running one of the guest's turns.
func (g *Guest) Stepping() bool { return g.stepping }

// Closed reports that Close has been called. Any goroutine may call it.
func (g *Guest) Closed() bool { return g.closed.Load() }

// Close takes the guest out of the world.
func (g *Guest) Close() {
	w := g.world
	g.closed.Store(true)
	w.alarms.clear(&g.alarm)
	w.guests = slices.DeleteFunc(w.guests, func(other *Guest) bool { return other == g })
}

// Wait drives the world until the guest has news, or until a time since Born. If
// the world is running the guest's turn, Wait returns at once.
func (g *Guest) Wait(deadline time.Duration) error {
	if !g.stepping {
		if err := g.world.drive(g, saturate.Add(g.born, max(deadline, 0))); err != nil {
			return err
		}
	}
	if g.woken.Load() {
		g.woken.Store(false)
	}
	return nil
}

// Wake ends the current Wait or the next, or else gives the guest a turn. Any
// goroutine may call it.
func (g *Guest) Wake() {
	if !g.closed.Load() && !g.woken.Swap(true) {
		g.world.woken.Store(true)
		g.world.ringBell()
	}
}

func (g *Guest) hasNews() bool { return g.HasNews != nil && g.HasNews() || g.woken.Load() }

// waitEnd returns when a Wait with the given deadline ends, as things stand.
func (g *Guest) waitEnd(deadline time.Duration) time.Duration {
	if g.hasNews() {
		deadline = driver.Poll
	}
	return max(deadline, g.host.stalledUntil)
}

func (g *Guest) endIfCrashed() {
	if g.crashed && g.runner != nil && !g.runner.Running() {
		g.runner.Kill()
	}
}

// Plan arranges the guest's next turn. The world calls it after each turn.
func (g *Guest) Plan() {
	w := g.world
	if !g.steppable() {
		if g.crashed && !g.closed.Load() {
			g.Enlist() // to be ended
		}
		return
	}
	at := driver.Poll
	if rest := g.runner.Rest(); rest != driver.Poll && !g.hasNews() {
		at = saturate.Add(g.born, rest)
	}
	at = max(at, g.host.stalledUntil)
	switch {
	case at == driver.Poll:
		g.Enlist()
	case at == driver.Never:
		w.alarms.clear(&g.alarm)
	case !g.alarm.IsSet() || g.alarm.at != at:
		w.alarms.set(&g.alarm, at)
	}
}

func (g *Guest) steppable() bool {
	return g.runner != nil && !g.closed.Load() && !g.crashed && !g.world.frozen && !g.runner.Running()
}

// Enlist puts the guest into the next round.
func (g *Guest) Enlist() {
	if !g.listed && !g.stepping {
		g.listed = true
		g.world.ready = append(g.world.ready, g)
	}
}

// step runs one turn of a guest that nobody else is running.
func (g *Guest) step() error {
	w, h := g.world, g.host
	if !g.steppable() {
		g.endIfCrashed()
		return nil
	}
	if h.stalledUntil != 0 {
		if h.stalledUntil > w.Elapsed() {
			g.Plan()
			return nil
		}
		h.stalledUntil = 0
	}
	err := g.turn()
	g.endIfCrashed()
	w.History.SealIfFailed()
	if len(w.releases)+len(w.offloads) > 0 {
		w.settle()
	}
	g.Plan()
	return err
}

// turn gives the world up meanwhile, since a callback may run another loop.
func (g *Guest) turn() error {
	g.stepping = true
	g.world.driving.Store(false)
	defer func() {
		g.world.driving.Store(true)
		g.stepping = false
	}()
	return g.runner.Step()
}
