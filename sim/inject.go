package sim

import (
	"slices"
	"syscall"
	"time"

	"github.com/axle/axle/internal/sim/world"
)

// aim injects the fault at its moment, if it has one and that comes in time.
func (w *World) aim(f fault, restart func(string)) {
	if !f.isAimed() {
		w.inject(f, restart)
		return
	}
	w.machine(f.hosts[0]).At(f.moment, f.skip, f.patience, func(reached bool) {
		if !reached {
			f.moment = world.Moment{}
		}
		w.inject(f, restart)
	})
}

func (w *World) inject(f fault, restart func(string)) {
	f.start = w.net.Elapsed()
	if (f.kind == kill || f.kind == terminate) && slices.ContainsFunc(f.hosts, w.canOnlyCrash) {
		f.kind = crash
	}
	w.chaos.injected = append(w.chaos.injected, f)
	first, others := f.hosts[0], f.hosts[1:]
	switch f.kind {
	case stall:
		w.Stall(first, f.length)
	case clockStep:
		w.StepClock(first, f.step)
		w.net.After(f.length, func() { w.StepClock(first, -f.step) })
	case crash, kill, terminate:
		for _, host := range f.hosts {
			w.takeDown(f, host)
			hold(w, w.chaos.down, host, f.length, func() { restart(host) })
		}
	default:
		for _, other := range others {
			w.injectBetween(f, first, other)
		}
	}
}

// canOnlyCrash reports that the host is up, and that signals would not end all that runs there.
func (w *World) canOnlyCrash(host string) bool {
	return w.chaos.down[host] == 0 && !w.machine(host).RunsOnlyPrograms()
}

// takeDown ends all that runs on the host, by the end of the fault at the latest.
func (w *World) takeDown(f fault, host string) {
	if f.kind == crash {
		w.Crash(host)
		return
	}
	for _, p := range w.programsOn(host) {
		if f.kind == kill {
			p.Signal(syscall.SIGKILL)
			continue
		}
		p.Signal(syscall.SIGTERM)
		w.net.After(f.length, func() { p.Signal(syscall.SIGKILL) })
	}
}

func (w *World) injectBetween(f fault, a, b string) {
	switch f.kind {
	case reset:
		w.Reset(a, b)
		return
	case block:
		w.Block(a, b)
	default:
		w.Partition(a, b)
	}
	hold(w, w.chaos.apart, [2]string{min(a, b), max(a, b)}, f.length, func() { w.Heal(a, b) })
}

// hold calls repair after d, unless another fault then has the same victim.
func hold[K comparable](w *World, faults map[K]int, victim K, d time.Duration, repair func()) {
	faults[victim]++
	w.net.After(d, func() {
		faults[victim]--
		if faults[victim] == 0 {
			repair()
		}
	})
}
