package world

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/axle/axle/internal/goroutine"
	"github.com/axle/axle/internal/sim/simdisk"
	"github.com/axle/axle/internal/sim/trace"
)

// World is a set of hosts and the network between them. It must be made and
// used inside one synctest bubble.
type World struct {
	// Exact says that goroutines run one at a time, in an order that the seed
	// decides, and that the clock moves while one waits for a mutex.
	Exact bool
	// History and Rand are for the goroutine that drives the world.
	History *trace.History
	Rand    *rand.Rand

	seed       uint64
	diskFaults atomic.Pointer[simdisk.Faults]
	epoch      time.Time
	faults     Faults
	names      names
	paths      map[path]*pathState // those that were ever cut or given faults
	hosts      []*Host
	newKernel  func(*Host) Kernel

	alarms       alarms
	guests       []*Guest // the open ones, oldest first
	ready, spare []*Guest // those that get a turn in the next round
	roundLeft    int      // how many guests come after the present one in this round
	pace         pace
	frozen       bool
	breakpoint   breakpoint

	releases []func() // each lets one goroutine run
	offloads []*offload
	requests requests
	owner    goroutine.ID // made the world, and may drive it while it waits
	progress atomic.Uint64
	driving  atomic.Bool
	woken    atomic.Bool   // a guest was woken
	returned atomic.Bool   // an offload's work has ended
	bell     chan struct{} // ends the world's sleep
	timer    *time.Timer   // ends it too

	lastID uint64
}

// New returns an empty world, all of whose randomness comes from seed. It calls
// newKernel for each host that it adds.
func New(seed uint64, newKernel func(*Host) Kernel) *World {
	const stream = 0x9e3779b97f4a7c15
	w := &World{
		History:   trace.NewHistory(),
		Rand:      rand.New(rand.NewPCG(seed, stream)),
		seed:      seed,
		epoch:     time.Now(),
		paths:     map[path]*pathState{},
		newKernel: newKernel,
		owner:     goroutine.Self(),
		bell:      make(chan struct{}, 1),
	}
	w.diskFaults.Store(&simdisk.Faults{})
	return w
}

// Seed returns a seed for another source of randomness.
func (w *World) Seed() uint64 { return w.Rand.Uint64() }

// Epoch is the time at which Elapsed was zero.
func (w *World) Epoch() time.Time { return w.epoch }

// Elapsed reads the world's clock. It avoids time.Since, which is slow in a bubble.
func (w *World) Elapsed() time.Duration {
	return time.Duration(time.Now().UnixNano() - w.epoch.UnixNano())
}

// Progress returns a number that grows while the world is driven. Any goroutine may call it.
func (w *World) Progress() uint64 { return w.progress.Load() }

// NoteProgress says that the world is not stuck, although a turn takes long.
func (w *World) NoteProgress() { w.progress.Add(1) }

// Freeze ends all stalls, and from now on gives no guest a turn that it does not
// run itself, so that closing one loop runs none of the others.
func (w *World) Freeze() {
	w.frozen = true
	for _, g := range w.guests {
		g.host.stalledUntil = 0
	}
}

// NewID returns a number that nothing else in the world has.
func (w *World) NewID() uint64 {
	w.lastID++
	return w.lastID
}

// Note records an event that has no text.
func (w *World) Note(k trace.Kind, s trace.Subject, size int) {
	w.Record(trace.Event{Kind: k, Subject: s, Size: size})
}

// Record puts an event into the history, at the present time.
func (w *World) Record(e trace.Event) {
	e.At = w.Elapsed()
	w.History.Record(&e)
}

// Seal ends the history that reports are made from.
func (w *World) Seal() {
	w.RunRequests()
	w.History.Seal()
}
