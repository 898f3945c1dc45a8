package sched

import "math"

const (
	chunkSize      = 127 // with the allocator's header, a chunk of tasks just fills 32 KiB
	nextGeneration = 1 << 32
)

// A registry holds tasks in chunks, so that they never move and growing copies
// none. An ID is a generation above a slot number.
type registry struct {
	chunks []*[chunkSize]task
	vacant []uint32
	slots  uint32 // how many have ever been used
	live   int
}

func (id ID) slot() uint32 { return uint32(id & math.MaxUint32) }

func (r *registry) at(slot uint32) *task {
	return &r.chunks[slot/chunkSize][slot%chunkSize]
}

// add returns an empty task with a new id.
func (r *registry) add() *task {
	r.live++
	if last := len(r.vacant) - 1; last >= 0 {
		t := r.at(r.vacant[last])
		r.vacant = r.vacant[:last]
		t.id += nextGeneration
		return t
	}
	if r.slots%chunkSize == 0 {
		r.chunks = append(r.chunks, new([chunkSize]task))
	}
	t := r.at(r.slots)
	t.id = nextGeneration + ID(r.slots)
	r.slots++
	return t
}

// find returns the live task with this id, or nil.
func (r *registry) find(id ID) *task {
	if id.slot() >= r.slots {
		return nil
	}
	if t := r.at(id.slot()); t.id == id && t.fn != nil {
		return t
	}
	return nil
}

// remove vacates t's slot, for good if its generations are used up.
func (r *registry) remove(t *task) {
	r.live--
	*t = task{id: t.id}
	if t.id/nextGeneration < math.MaxUint32 {
		r.vacant = append(r.vacant, t.id.slot())
	}
}
