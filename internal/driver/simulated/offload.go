package simulated

import (
	"slices"
	"sync/atomic"

	"github.com/axle/axle/internal/saturate"
)

type offload struct {
	driver   *Driver
	finish   func()
	returned atomic.Bool
}

// Offload implements driver.Driver. The work starts once the turn is over and
// all other goroutines are blocked.
func (d *Driver) Offload(work, finish func()) {
	w := d.world
	o := &offload{driver: d, finish: finish}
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
		if !w.sleep(w.now(), horizon+1) {
			return errDeadlock
		}
	}
	return nil
}

// settle lets other goroutines run until they block, and then takes in what
// they did, in an order that does not depend on which of them ran first.
func (w *World) settle() {
	w.quiesce()
	w.history.sealIfFailed()
	for i := 0; i < len(w.releases); i++ { // A release may add others.
		release := w.releases[i]
		w.releases[i] = nil
		release()
		w.quiesce()
	}
	w.releases = w.releases[:0]
	if w.returned.Load() {
		w.returned.Store(false)
		w.offloads = slices.DeleteFunc(w.offloads, (*offload).collect)
	}
	if w.stirred.Load() {
		w.stirred.Store(false)
		for _, d := range w.drivers {
			if d.woken.Load() {
				d.enlist()
			}
		}
	}
}

// collect hands an offload back to its loop, if its work has ended.
func (o *offload) collect() bool {
	if !o.returned.Load() {
		return false
	}
	w := o.driver.world
	if delay := w.upTo(w.faults.OffloadDelay); delay > 0 {
		w.alarms.set(&alarm{ring: o.handBack}, saturate.Add(w.now(), delay))
	} else {
		o.handBack()
	}
	return true
}

func (o *offload) handBack() {
	o.driver.world.note(offloadEnded, o.driver.machine, 0)
	o.finish()
}
