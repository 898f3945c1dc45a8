package simulated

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
)

// Machine is a host: its addresses, and what its kernel knows.
type Machine struct {
	world  *World
	id     uint64
	name   string
	v4, v6 netip.Addr

	down         bool
	stalledUntil time.Duration
	clockStep    atomic.Int64 // what its wall clock is ahead by

	streams  []*stream          // those that the kernel knows, released or not
	devices  map[string]*device // serial, by path
	bindings map[place][]*binding
	dialling map[uint16]bool // the ports of dialled streams
	lastPort uint16
	disk     *simdisk.Disk
}

func newMachine(w *World, name string) *Machine {
	m := &Machine{
		world: w, id: w.newID(), name: name,
		bindings: map[place][]*binding{},
		devices:  map[string]*device{},
		dialling: map[uint16]bool{},
		lastPort: uint16(firstPort + w.rand.IntN(portCount)),
	}
	m.disk = simdisk.New(m, rand.New(rand.NewPCG(w.seed, uint64(len(w.machines)))))
	return m
}

func (m *Machine) String() string { return m.name }

func (m *Machine) identity() uint64 { return m.id }

func (m *Machine) owns(a netip.Addr) bool { return a == m.v4 || a == m.v6 || a.IsLoopback() }

// route returns the machine that has the address, as m sees it, or nil.
func (m *Machine) route(to netip.Addr) *Machine {
	if to.IsLoopback() {
		return m
	}
	return m.world.names.byAddress[to]
}

// source returns the address that m sends from to reach the given one.
func (m *Machine) source(to netip.Addr) netip.Addr {
	switch {
	case to == loopback6:
		return loopback6
	case to.IsLoopback():
		return loopback4
	case to.Is4():
		return m.v4
	default:
		return m.v6
	}
}

// Stall keeps the machine's loops from running for d. Its kernel goes on.
func (m *Machine) Stall(d time.Duration) {
	m.world.record(event{kind: stalled, subject: m, size: int(min(d.Milliseconds(), math.MaxInt32)), text: d.String()})
	m.stalledUntil = max(m.stalledUntil, saturate.Add(m.world.now(), max(d, 0)))
}

// StepClock moves the machine's wall clock, which keeps the step through a crash.
func (m *Machine) StepClock(d time.Duration) {
	m.world.record(event{kind: clockStepped, subject: m, text: d.String()})
	m.world.history.mix(uint64(d))
	m.clockStep.Add(int64(d))
}

// Now reads the wall clock of the driver's machine. Any goroutine may call it.
func (d *Driver) Now() time.Time { return time.Now().Add(time.Duration(d.machine.clockStep.Load())) }

// Crash cuts the machine's power: it loses what its disk had not synced, forgets
// its connections without a word, and answers nothing until it is given a new
// driver. Its loops are ended as soon as they are not running.
func (m *Machine) Crash() {
	w := m.world
	w.RunErrands() // so that the disk's last calls come first in the history
	w.note(crashed, m, 0)
	m.down, m.stalledUntil = true, 0
	for len(m.streams) > 0 {
		m.streams[len(m.streams)-1].vanish()
	}
	clear(m.bindings)
	victims := slices.DeleteFunc(slices.Clone(w.drivers), func(d *Driver) bool { return d.machine != m })
	for _, d := range victims {
		d.crashed = true
	}
	// No goroutine may see its context end while its disk works, or the reverse.
	damaged := m.disk.Crash(func() {
		for _, d := range victims {
			if p, ok := d.loop.(*Process); ok {
				p.Kill()
			}
		}
	})
	if len(damaged) > 0 {
		w.record(event{kind: diskDamaged, subject: m, text: strings.Join(damaged, ", ")})
	}
	for _, d := range victims {
		d.endIfCrashed()
	}
}

// boot brings a crashed machine back, and with it what waited to reach it.
func (m *Machine) boot() {
	if !m.down {
		return
	}
	m.down = false
	m.world.note(restarted, m, 0)
	for _, other := range m.world.machines {
		other.eachStreamTo(m, (*stream).resume)
	}
}

func (m *Machine) eachStreamTo(other *Machine, do func(*stream)) {
	for _, s := range slices.Clone(m.streams) {
		if s.remote == other && !s.unix {
			do(s)
		}
	}
}
