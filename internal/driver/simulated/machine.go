package simulated

import (
	"net/netip"
	"slices"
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

	streams  []*stream // those that the kernel knows, released or not
	bindings map[place][]*binding
	dialling map[uint16]bool // the ports of dialled streams
	lastPort uint16
}

func newMachine(w *World, name string) *Machine {
	return &Machine{
		world: w, id: w.newID(), name: name,
		bindings: map[place][]*binding{},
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

// reaches reports whether a packet from m gets to other now.
func (m *Machine) reaches(other *Machine) bool {
	cuts := m.world.cuts
	return !other.down && (len(cuts) == 0 || !cuts[between(m, other)])
}

// Stall keeps the machine's loops from running for d. Its kernel goes on.
func (m *Machine) Stall(d time.Duration) {
	m.world.note(stalled, m, 0)
	m.stalledUntil = max(m.stalledUntil, later(m.world.now(), max(d, 0)))
}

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

// link is the path between two machines.
type link struct{ a, b *Machine }

func between(a, b *Machine) link {
	if a.id > b.id {
		a, b = b, a
	}
	return link{a, b}
}

func (l link) String() string { return l.a.name + " <-> " + l.b.name }

func (l link) identity() uint64 { return l.a.id<<32 ^ l.b.id }

func (l link) eachStream(do func(*stream)) {
	l.a.eachStreamTo(l.b, do)
	if l.a != l.b {
		l.b.eachStreamTo(l.a, do)
	}
}

// Partition stops all packets between a and b, those on their way too.
func (w *World) Partition(a, b *Machine) {
	l := between(a, b)
	w.note(partitioned, l, 0)
	w.cuts[l] = true
	l.eachStream((*stream).suspect)
}

// Heal undoes Partition.
func (w *World) Heal(a, b *Machine) {
	l := between(a, b)
	w.note(healed, l, 0)
	delete(w.cuts, l)
	l.eachStream((*stream).resume)
}

// Reset resets both ends of every TCP connection between a and b.
func (w *World) Reset(a, b *Machine) { between(a, b).eachStream((*stream).reset) }
