package coro

// waitQueue is a line of waiting coroutines, first come, first served. Each brings or is handed a T.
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
	w := q.free
	if w == nil {
		w = new(waiter[T])
	}
	q.free = w.next
	*w = waiter[T]{prev: q.last, co: c, value: value, inLine: true}
	if q.last == nil {
		q.first = w
	} else {
		q.last.next = w
	}
	q.last = w

	if err := c.parkUntil(&w.satisfied); err != nil {
		w.err = err
	}
	if w.inLine {
		q.remove(w)
	}
	value, err := w.value, w.err
	*w = waiter[T]{next: q.free}
	q.free = w
	return value, err
}

// pop takes the first waiter out of the line, or returns nil. It passes over those whose wait has been cancelled but
// who have not run since, so that nothing is handed to a coroutine that is about to return a cause.
func (q *waitQueue[T]) pop() *waiter[T] {
	for q.first != nil {
		w := q.first
		q.remove(w)
		if w.co.cause() == nil {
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
	w.satisfied = true
	w.co.wakeNextTurn()
}
