package world

import "github.com/axle/axle/internal/sim/trace"

// path is the way from one host to another.
type path struct{ from, to *Host }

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

// Reaches reports whether a packet from h gets to other now.
func (h *Host) Reaches(other *Host) bool {
	if len(h.World.paths) == 0 || other.down {
		return !other.down
	}
	s := h.World.paths[path{h, other}]
	return s == nil || !s.cut
}

// Toward returns the faults of packets from h to other, which may be nil.
func (h *Host) Toward(other *Host) *Faults {
	w := h.World
	if len(w.paths) > 0 {
		if s := w.paths[path{h, other}]; s != nil && s.faults != nil {
			return s.faults
		}
	}
	return &w.faults
}

// tellBoth tells each host's kernel something about the other host.
func tellBoth(a, b *Host, tell func(Kernel, *Host)) {
	if a.Label.ID > b.Label.ID {
		a, b = b, a
	}
	tell(a.Kernel, b)
	if a != b {
		tell(b.Kernel, a)
	}
}

// SetLinkFaults applies to the packets that go from one host to another.
func (w *World) SetLinkFaults(from, to *Host, f Faults) {
	w.Record(trace.Event{Kind: trace.LinkFaultsSet, Subject: trace.Path{From: from.Label, To: to.Label}, Text: f.String()})
	w.stateOf(path{from, to}).faults = &f
}

// Block stops the packets from one host to another, those on their way too.
func (w *World) Block(from, to *Host) {
	w.Note(trace.Blocked, trace.Path{From: from.Label, To: to.Label}, 0)
	w.stateOf(path{from, to}).cut = true
	tellBoth(from, to, Kernel.Suspect)
}

// Partition is Block in both directions.
func (w *World) Partition(a, b *Host) {
	w.Note(trace.Partitioned, trace.Between(a.Label, b.Label), 0)
	w.stateOf(path{a, b}).cut, w.stateOf(path{b, a}).cut = true, true
	tellBoth(a, b, Kernel.Suspect)
}

// Heal undoes Partition and Block.
func (w *World) Heal(a, b *Host) {
	w.Note(trace.Healed, trace.Between(a.Label, b.Label), 0)
	w.stateOf(path{a, b}).cut, w.stateOf(path{b, a}).cut = false, false
	tellBoth(a, b, Kernel.Resume)
}

// Reset resets both ends of every TCP connection between a and b.
func (w *World) Reset(a, b *Host) {
	w.Note(trace.LinkReset, trace.Between(a.Label, b.Label), 0)
	tellBoth(a, b, Kernel.Reset)
}
