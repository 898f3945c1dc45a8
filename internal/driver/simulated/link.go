package simulated

// path is the way from one machine to another.
type path struct{ from, to *Machine }

func (p path) String() string { return p.from.name + " -> " + p.to.name }

func (p path) identity() uint64 { return p.from.id<<32 ^ p.to.id }

// pathState is what sets a path apart from the rest of the network.
type pathState struct {
	cut    bool
	faults *Faults // nil: the world's
}

func (w *World) stateOf(p path) *pathState {
	if w.paths[p] == nil {
		w.paths[p] = &pathState{}
	}
	return w.paths[p]
}

// reaches reports whether a packet from m gets to other now.
func (m *Machine) reaches(other *Machine) bool {
	if len(m.world.paths) == 0 || other.down {
		return !other.down
	}
	s := m.world.paths[path{m, other}]
	return s == nil || !s.cut
}

// toward returns the faults of packets from m to other, which may be nil.
func (m *Machine) toward(other *Machine) *Faults {
	w := m.world
	if len(w.paths) > 0 {
		if s := w.paths[path{m, other}]; s != nil && s.faults != nil {
			return s.faults
		}
	}
	return &w.faults
}

// link is both paths between two machines.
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

// SetLinkFaults applies to the packets that go from one machine to another.
func (w *World) SetLinkFaults(from, to *Machine, f Faults) {
	p := path{from, to}
	w.record(event{kind: linkFaultsSet, subject: p, text: f.String()})
	w.stateOf(p).faults = &f
}

// Block stops the packets from one machine to another, those on their way too.
func (w *World) Block(from, to *Machine) {
	p := path{from, to}
	w.note(blocked, p, 0)
	w.stateOf(p).cut = true
	between(from, to).eachStream((*stream).suspect)
}

// Partition is Block in both directions.
func (w *World) Partition(a, b *Machine) {
	l := between(a, b)
	w.note(partitioned, l, 0)
	w.stateOf(path{a, b}).cut, w.stateOf(path{b, a}).cut = true, true
	l.eachStream((*stream).suspect)
}

// Heal undoes Partition and Block.
func (w *World) Heal(a, b *Machine) {
	l := between(a, b)
	w.note(healed, l, 0)
	w.stateOf(path{a, b}).cut, w.stateOf(path{b, a}).cut = false, false
	l.eachStream((*stream).resume)
}

// Reset resets both ends of every TCP connection between a and b.
func (w *World) Reset(a, b *Machine) {
	l := between(a, b)
	w.note(linkReset, l, 0)
	l.eachStream((*stream).reset)
}
