package core

// maxSpare is the most room that an emptied queue keeps after a burst.
const maxSpare = 1 << 17

// queue is run in batches: what is pushed during one waits for the next, and a
// batch that was cut short is finished first.
type queue[T any] struct {
	batch   []T
	taken   int
	waiting []T
}

func (q *queue[T]) push(v T) { q.waiting = append(q.waiting, v) }

func (q *queue[T]) len() int { return len(q.batch) - q.taken + len(q.waiting) }

// begin makes all that is queued the current batch.
func (q *queue[T]) begin() {
	if len(q.waiting) == 0 {
		return
	}
	if q.taken == len(q.batch) {
		q.batch, q.waiting, q.taken = q.waiting, q.batch[:0], 0
		return
	}
	q.batch, q.taken = append(q.batch[q.taken:], q.waiting...), 0
	clear(q.waiting)
	q.waiting = q.waiting[:0]
}

func (q *queue[T]) pop() (v T, ok bool) {
	if q.taken == len(q.batch) {
		if cap(q.batch) > maxSpare {
			q.batch, q.taken = nil, 0
		}
		return v, false
	}
	v, q.batch[q.taken] = q.batch[q.taken], v
	q.taken++
	return v, true
}
