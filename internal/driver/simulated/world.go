package simulated

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/axle/axle/internal/goroutine"
	"github.com/axle/axle/internal/saturate"
	"github.com/axle/axle/internal/sim/simdisk"
)

// Faults mirrors sim.Faults, where the fields are explained.
type Faults struct {
	Latency, Jitter time.Duration
	Split           bool
	Buffer          int
	Sockets         int
	Refuse, Reset   float64
	Loss, Reorder   float64
	OffloadDelay    time.Duration
	DiskDelay       time.Duration
	DiskError       float64
	DiskSize        int64
}

// World is a set of machines and the network between them. It must be made and
// used inside one synctest bubble.
type World struct {
	// Exact says that goroutines run one at a time, in an order that the seed
	// decides, and that the clock moves while one waits for a mutex.
	Exact bool

	seed       uint64
	diskFaults atomic.Pointer[simdisk.Faults]
	epoch      time.Time
	rand       *rand.Rand
	faults     Faults
	names      names
	paths      map[path]*pathState // those that were ever cut or given faults
	machines   []*Machine

	alarms       alarms
	drivers      []*Driver // the open ones, oldest first
	ready, spare []*Driver // those whose loops get a turn in the next round
	pace         pace
	frozen       bool

	releases []func() // each lets one goroutine run
	offloads []*offload
	errands  errands
	owner    goroutine.ID // made the world, and may drive it while it waits
	progress atomic.Uint64
	driving  atomic.Bool
	stirred  atomic.Bool   // a driver was woken
	returned atomic.Bool   // an offload's work has ended
	bell     chan struct{} // ends the world's sleep
	timer    *time.Timer   // ends it too

	received []byte // what Completion.Data points into
	history  history
	lastID   uint64
}

// NewWorld returns an empty world, all of whose chance comes from seed.
func NewWorld(seed uint64) *World {
	const stream = 0x9e3779b97f4a7c15
	w := &World{
		seed:    seed,
		history: history{recent: ring{limit: mostRecent}, faults: ring{limit: mostFaults}},
		epoch:   time.Now(),
		rand:    rand.New(rand.NewPCG(seed, stream)),
		paths:   map[path]*pathState{},
		owner:   goroutine.Self(),
		bell:    make(chan struct{}, 1),
	}
	w.diskFaults.Store(&simdisk.Faults{})
	return w
}

// Seed returns a seed for another source of chance.
func (w *World) Seed() uint64 { return w.rand.Uint64() }

// SetFaults applies to what happens from now on.
func (w *World) SetFaults(f Faults) {
	w.faults = f
	w.diskFaults.Store(&simdisk.Faults{Delay: f.DiskDelay, Error: f.DiskError, Size: f.DiskSize})
	w.record(event{kind: faultsSet, text: f.String()})
}

// After has the goroutine that drives the world call fn after d, unless the
// world is being closed by then.
func (w *World) After(d time.Duration, fn func()) {
	w.after(d, func() {
		if !w.frozen {
			fn()
		}
	})
}

func (w *World) after(d time.Duration, fn func()) {
	w.alarms.set(&alarm{ring: fn}, saturate.Add(w.now(), d))
}

// Elapsed reads the world's clock.
func (w *World) Elapsed() time.Duration { return w.now() }

// Progress returns a number that grows while the world is driven. Any goroutine may call it.
func (w *World) Progress() uint64 { return w.progress.Load() }

// Freeze ends all stalls, and from now on gives no loop a turn that it does not
// run itself, so that closing one loop runs none of the others.
func (w *World) Freeze() {
	w.frozen = true
	for _, d := range w.drivers {
		d.machine.stalledUntil = 0
	}
}

// now avoids time.Since, which is slow in a bubble, whose clock never jumps.
func (w *World) now() time.Duration { return time.Duration(time.Now().UnixNano() - w.epoch.UnixNano()) }

func (w *World) newID() uint64 {
	w.lastID++
	return w.lastID
}

func (w *World) chance(p float64) bool { return p > 0 && w.rand.Float64() < p }

func (w *World) coin() bool { return w.rand.Uint64()&1 == 0 }

// upTo returns a duration from zero to most.
func (w *World) upTo(most time.Duration) time.Duration {
	if most <= 0 {
		return 0
	}
	return time.Duration(w.rand.Uint64N(uint64(most) + 1))
}

// delay returns how long one packet travels.
func (w *World) delay(f *Faults) time.Duration { return saturate.Add(f.Latency, w.upTo(f.Jitter)) }

// piece returns how many of n bytes to move in one go. Tiny pieces are favoured
// because they fall inside headers and delimiters.
func (w *World) piece(f *Faults, n int) int {
	if !f.Split || n < 2 {
		return n
	}
	switch w.rand.IntN(4) {
	case 0:
		return n
	case 1:
		return 1 + w.rand.IntN(min(n, 4))
	default:
		return 1 + w.rand.IntN(n)
	}
}

// bufferSize is what a socket holds in each direction.
func (f *Faults) bufferSize() int {
	if f.Buffer > 0 {
		return f.Buffer
	}
	return 256 << 10
}

// lend copies b to where it stays until the next completion.
func (w *World) lend(b []byte) []byte {
	w.received = append(w.received[:0], b...)
	return w.received[:len(b):len(b)]
}
