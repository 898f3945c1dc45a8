package fsm

// list is a doubly linked list whose links lie inside its elements, so that removal is O(1) and nothing is allocated.
// An element can be in several lists; the argument at says which of its links this one uses.
//
// The first element's prev is the last element, which saves every object a word for each of its lists.
type list[E any] struct{ first *E }

type links[E any] struct{ prev, next *E }

func (l *list[E]) push(e *E, at func(*E) *links[E]) {
	if l.first == nil {
		l.first, at(e).prev = e, e
		return
	}
	last := at(l.first).prev
	at(last).next, at(e).prev, at(l.first).prev = e, last, e
}

func (l *list[E]) remove(e *E, at func(*E) *links[E]) {
	prev, next := at(e).prev, at(e).next
	if e == l.first {
		l.first = next
	} else {
		at(prev).next = next
	}
	if next != nil {
		at(next).prev = prev
	} else if l.first != nil {
		at(l.first).prev = prev
	}
	*at(e) = links[E]{}
}
