package world

import (
	"slices"
	"sync/atomic"

	"github.com/axle/axle/internal/sim/trace"
)

type offload struct {
	host     *Host
	work     func()
	finish   func() (again bool)
	returned atomic.Bool
}

// Offload is that of driver.Driver. The work starts once the turn is over and
// all other goroutines are blocked.
func (h *Host) Offload(work func(), finish func() (again bool)) {
	w := h.World
	o := &offload{host: h, work: work, finish: finish}
	w.Unblock(func() {
		w.offloads = append(w.offloads, o)
		go func() {
			defer func() {
				o.returned.Store(true)
				w.returned.Store(true)
				w.ringBell()
			}()
			work()
		}()
	})
}

// Unblock calls release once the turn is over, and lets the goroutines that it
// wakes run alone until they end or block.
func (w *World) Unblock(release func()) { w.releases = append(w.releases, release) }

// Drain drives the world until every offload has ended, also those that their
// loops abandoned.
func (w *World) Drain() error {
	if w.driving.Swap(true) {
		return errDriven
	}
	defer w.driving.Store(false)
	for w.settle(); len(w.offloads) > 0; w.settle() {
		if !w.sleep(w.Elapsed(), horizon+1) {
			return errDeadlock
		}
	}
	return nil
}

// settle lets other goroutines run until they block, and then takes in what
// they did, in an order that does not depend on which of them ran first.
func (w *World) settle() {
	w.quiesce()
	w.History.SealIfFailed()
	for more := true; more; more = len(w.releases) > 0 { // A worker whose offload has ended may begin its next.
		w.runReleases()
		if w.returned.Load() {
			w.returned.Store(false)
			w.offloads = slices.DeleteFunc(w.offloads, (*offload).collect)
		}
	}
	if w.woken.Load() {
		w.woken.Store(false)
		for _, g := range w.guests {
			if g.woken.Load() {
				g.Enlist()
			}
		}
	}
}

func (w *World) runReleases() {
	for i := 0; i < len(w.releases); i++ { // A release may add others.
		release := w.releases[i]
		w.releases[i] = nil
		release()
		w.quiesce()
	}
	w.releases = w.releases[:0]
}

// collect hands an offload back to its loop, if its work has ended.
func (o *offload) collect() bool {
	if !o.returned.Load() {
		return false
	}
	w := o.host.World
	if delay := w.UpTo(w.faults.OffloadDelay); delay > 0 {
		w.Later(delay, o.handBack)
	} else {
		o.handBack()
	}
	return true
}

func (o *offload) handBack() {
	o.host.World.Note(trace.OffloadEnded, o.host.Label, 0)
	if o.finish() {
		o.host.Offload(o.work, o.finish)
	}
}
