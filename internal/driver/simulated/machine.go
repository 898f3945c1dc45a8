package simulated

import (
	"net/netip"
	"slices"
	"sync/atomic"
	"time"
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
}

func newMachine(w *World, name string) *Machine {
	return &Machine{
		world: w, id: w.newID(), name: name,
		bindings: map[place][]*binding{},
		devices:  map[string]*device{},
		dialling: map[uint16]bool{},
		lastPort: uint16(firstPort + w.rand.IntN(portCount)),
	}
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
	m.world.note(stalled, m, 0)
	m.stalledUntil = max(m.stalledUntil, later(m.world.now(), max(d, 0)))
}

// StepClock moves the machine's wall clock, which keeps the step through a crash.
func (m *Machine) StepClock(d time.Duration) {
	m.world.note(clockStepped, m, 0)
	m.world.history.mix(uint64(d))
	m.clockStep.Add(int64(d))
}

// Now reads the wall clock of the driver's machine. Any goroutine may call it.
func (d *Driver) Now() time.Time { return time.Now().Add(time.Duration(d.machine.clockStep.Load())) }

// Crash cuts the machine's power: it forgets its connections without a word,
// and answers nothing until it is given a new driver. Its loops are ended as
// soon as they are not running.
func (m *Machine) Crash() {
	w := m.world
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
