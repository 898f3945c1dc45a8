package sched

import (
	"cmp"
	"slices"
)

// flight is the set of runs that have started and not ended.
type flight struct {
	runs  []*run // in no useful order
	spare *run
}

func (f *flight) begin(t *task) *run {
	r := f.spare
	if r != nil {
		f.spare = r.older
	} else {
		r = new(run)
	}
	r.task, r.index, r.older = t, len(f.runs), t.newest
	f.runs = append(f.runs, r)
	if r.older != nil {
		r.older.newer = r
	}
	t.newest = r
	t.running++
	return r
}

func (f *flight) end(r *run) {
	last := len(f.runs) - 1
	f.runs[last].index = r.index
	f.runs[r.index], f.runs[last] = f.runs[last], nil
	f.runs = f.runs[:last]

	if r.older != nil {
		r.older.newer = r.newer
	}
	if r.newer != nil {
		r.newer.older = r.older
	} else {
		r.task.newest = r.older
	}
	r.task.running--
	r.task, r.older, r.newer = nil, nil, nil
}

// recycle keeps an acknowledged run for reuse.
func (f *flight) recycle(r *run) {
	if x := r.extra; x != nil {
		x.onAbort = slices.Delete(x.onAbort, 0, len(x.onAbort))
	}
	r.serial, r.onAbort = 0, nil
	r.older, f.spare = f.spare, r
}

// oldestFirst returns the runs that match, in the order they started.
func (f *flight) oldestFirst(match func(*run) bool) []*run {
	var runs []*run
	for _, r := range f.runs {
		if match(r) {
			runs = append(runs, r)
		}
	}
	slices.SortFunc(runs, func(a, b *run) int { return cmp.Compare(a.serial, b.serial) })
	return runs
}
