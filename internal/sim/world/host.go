package world

import (
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/axle/axle/internal/saturate"
	"github.com/axle/axle/internal/sim/simdisk"
	"github.com/axle/axle/internal/sim/trace"
)

// Kernel is what the world needs of a host's sockets.
type Kernel interface {
	// Crash forgets every socket, and tells no peer.
	Crash()
	// Suspect says that packets may no longer get to or from the other host.
	Suspect(other *Host)
	// Resume says that they may again.
	Resume(other *Host)
	// Reset resets the TCP connections to the other host.
	Reset(other *Host)
}

// Host is a machine, with its addresses, its clock and its disk. Its exported
// fields never change.
type Host struct {
	World  *World
	Label  *trace.Host
	V4, V6 netip.Addr
	Kernel Kernel

	down         bool
	stalledUntil time.Duration
	clockStep    atomic.Int64 // what its wall clock is ahead by
	disk         *simdisk.Disk
	triggers     []*trigger
}

func newHost(w *World, name string) *Host {
	h := &Host{World: w, Label: &trace.Host{ID: w.NewID(), Name: name}}
	h.Kernel = w.newKernel(h)
	h.disk = simdisk.New(h, rand.New(rand.NewPCG(w.seed, uint64(len(w.hosts)))))
	return h
}

func (h *Host) String() string { return h.Label.Name }

// Owns reports whether the address is one of the host's.
func (h *Host) Owns(a netip.Addr) bool { return a == h.V4 || a == h.V6 || a.IsLoopback() }

// Route returns the host that has the address, as h sees it, or nil.
func (h *Host) Route(to netip.Addr) *Host {
	if to.IsLoopback() {
		return h
	}
	return h.World.names.byAddress[to]
}

// Source returns the address that h sends from to reach the given one.
func (h *Host) Source(to netip.Addr) netip.Addr {
	switch {
	case to == Loopback6:
		return Loopback6
	case to.IsLoopback():
		return Loopback4
	case to.Is4():
		return h.V4
	default:
		return h.V6
	}
}

// Log puts a line of the test's into the history, but not into the digest. Any
// goroutine may call it.
func (h *Host) Log(text string) {
	w, at := h.World, h.World.Elapsed()
	w.Ask(func() { w.History.Remember(&trace.Event{At: at, Kind: trace.Logged, Subject: h.Label, Text: text}) })
}

// Stall keeps the host's guests from running for d. Its kernel goes on.
func (h *Host) Stall(d time.Duration) {
	h.World.Record(trace.Event{Kind: trace.Stalled, Subject: h.Label, Size: int(min(d.Milliseconds(), math.MaxInt32)), Text: d.String()})
	h.stalledUntil = max(h.stalledUntil, saturate.Add(h.World.Elapsed(), max(d, 0)))
}

// StepClock moves the host's wall clock, which keeps the step through a crash.
func (h *Host) StepClock(d time.Duration) {
	h.World.Record(trace.Event{Kind: trace.ClockStepped, Subject: h.Label, Text: d.String()})
	h.World.History.Mix(uint64(d))
	h.clockStep.Add(int64(d))
}

// ClockStep is how far the host's wall clock is ahead. Any goroutine may call it.
func (h *Host) ClockStep() time.Duration { return time.Duration(h.clockStep.Load()) }

// Now reads the host's wall clock. Any goroutine may call it.
func (h *Host) Now() time.Time { return time.Now().Add(h.ClockStep()) }

// Crash cuts the host's power: it loses what its disk had not synced, forgets
// its connections without a word, and answers nothing until it is given a new
// guest. Its loops are ended as soon as they are not running.
func (h *Host) Crash() {
	w := h.World
	w.RunRequests() // so that the disk's last calls come first in the history
	w.Note(trace.Crashed, h.Label, 0)
	h.down, h.stalledUntil = true, 0
	h.Kernel.Crash()
	victims := slices.DeleteFunc(slices.Clone(w.guests), func(g *Guest) bool { return g.host != h })
	for _, g := range victims {
		g.crashed = true
	}
	kill := func(kind GuestKind) {
		for _, g := range victims {
			if g.kind == kind {
				g.runner.Kill()
			}
		}
	}
	kill(Program)
	// No goroutine may see its context end while its disk works, or the reverse.
	if damaged := h.disk.Crash(func() { kill(Goroutines) }); len(damaged) > 0 {
		w.Record(trace.Event{Kind: trace.DiskDamaged, Subject: h.Label, Text: strings.Join(damaged, ", ")})
	}
	for _, g := range victims {
		g.endIfCrashed()
	}
}

// boot brings a crashed host back, and with it what waited to reach it.
func (h *Host) boot() {
	if !h.down {
		return
	}
	h.down = false
	h.World.Note(trace.Restarted, h.Label, 0)
	for _, other := range h.World.hosts {
		other.Kernel.Resume(h)
	}
}

// EndProcesses crashes the hosts that have processes of goroutines.
func (w *World) EndProcesses() {
	for _, g := range slices.Clone(w.guests) {
		if g.kind == Goroutines && !g.crashed {
			g.host.Crash()
		}
	}
}
