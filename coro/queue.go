package coro

import "github.com/axle/axle/internal/list"

// waitQueue is a line of waiting coroutines, first come, first served. Each brings or is handed a T.
type waitQueue[T any] struct {
	line list.List[waiter[T]]
	free *waiter[T] // linked by Next; kept so that waiting does not allocate
}

type waiter[T any] struct {
	links     list.Links[waiter[T]]
	co        *Co
	value     T
	err       error
	satisfied bool
}

func waiterLinks[T any](w *waiter[T]) *list.Links[waiter[T]] { return &w.links }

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
	q.free, w.links.Next = w.links.Next, nil
	w.co, w.value, c.served = c, value, false
	q.line.Push(w, waiterLinks)
	return w
}

// leave ends what join began.
func (q *waitQueue[T]) leave(w *waiter[T]) {
	if w.links.Prev != nil {
		q.line.Remove(w, waiterLinks)
	}
	*w = waiter[T]{}
	w.links.Next, q.free = q.free, w
}

// pop takes the first waiter out of the line, or returns nil. It passes over those who have been served in another
// line, or whose wait has been cancelled, but who have not run since: they would not take what they were handed.
func (q *waitQueue[T]) pop() *waiter[T] {
	for q.line.First != nil {
		w := q.line.First
		q.line.Remove(w, waiterLinks)
		if !w.co.served && w.co.cause() == nil {
			return w
		}
	}
	return nil
}

// satisfy ends the wait of a popped waiter, which goes on at the next turn.
func (w *waiter[T]) satisfy() {
	w.satisfied, w.co.served = true, true
	w.co.wakeNextTurn()
}
