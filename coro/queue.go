package coro

// waitQueue is a line of waiting coroutines, first come, first served. Each brings or is handed a T. It links them
// itself, because a list.List of a generic type would add a tenth to the cost of a Send.
type waitQueue[T any] struct {
	first, last *waiter[T]
	free        *waiter[T] // linked by next; kept so that waiting does not allocate
}

type waiter[T any] struct {
	prev, next *waiter[T]
	co         *Co
	value      T
	err        error
	inLine     bool
	satisfied  bool
}

// wait queues c with a value until somebody pops and satisfies it, and returns the value and error that they left.
func (q *waitQueue[T]) wait(c *Co, value T) (T, error) {
	w := q.join(c, value)
	if err := c.parkUntil(&c.served); err != nil {
		w.err = err
	}
	value, err := w.value, w.err
	q.leave(w)
	return value, err
}

// join puts c at the end of the line. It may stand in several lines at once, and is served in only one.
func (q *waitQueue[T]) join(c *Co, value T) *waiter[T] {
	w := q.free
	if w == nil {
		w = new(waiter[T])
	}
	q.free, w.next = w.next, nil
	w.prev, w.co, w.value, w.inLine = q.last, c, value, true
	if q.last == nil {
		q.first = w
	} else {
		q.last.next = w
	}
	q.last, c.served = w, false
	return w
}

// leave ends what join began.
func (q *waitQueue[T]) leave(w *waiter[T]) {
	if w.inLine {
		q.remove(w)
	}
	*w = waiter[T]{}
	w.next, q.free = q.free, w
}

// pop takes the first waiter out of the line, or returns nil. It passes over those who have been served in another
// line, or whose wait has been cancelled, but who have not run since: they would not take what they were handed.
func (q *waitQueue[T]) pop() *waiter[T] {
	for q.first != nil {
		w := q.first
		q.remove(w)
		if !w.co.served && w.co.cause() == nil {
			return w
		}
	}
	return nil
}

func (q *waitQueue[T]) remove(w *waiter[T]) {
	if w.prev == nil {
		q.first = w.next
	} else {
		w.prev.next = w.next
	}
	if w.next == nil {
		q.last = w.prev
	} else {
		w.next.prev = w.prev
	}
	w.inLine = false
}

// satisfy ends the wait of a popped waiter, which goes on at the next turn.
func (w *waiter[T]) satisfy() {
	w.satisfied, w.co.served = true, true
	w.co.wakeNextTurn()
}
