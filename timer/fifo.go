package timer

// keptItems is the most room that an empty fifo keeps after a burst.
const keptItems = 1 << 14

// A fifo is a ring that grows as needed. Its items are numbered from 0 in the
// order they were pushed.
type fifo[T any] struct {
	ring       []T    // its length is a power of two
	head, tail uint64 // the numbers of the first item, and of the next to come
}

func (f *fifo[T]) len() int { return int(f.tail - f.head) }

func (f *fifo[T]) at(number uint64) *T { return &f.ring[number&uint64(len(f.ring)-1)] }

func (f *fifo[T]) push(item T) {
	if f.len() == len(f.ring) {
		old := *f
		f.ring = make([]T, max(2*len(f.ring), 1))
		for n := f.head; n < f.tail; n++ {
			*f.at(n) = *old.at(n)
		}
	}
	*f.at(f.tail) = item
	f.tail++
}

func (f *fifo[T]) pop() T {
	var item T
	item, *f.at(f.head) = *f.at(f.head), item
	f.head++
	if f.head == f.tail && len(f.ring) > keptItems {
		f.ring = nil
	}
	return item
}
