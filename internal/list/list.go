// Package list is a doubly linked list whose links lie inside its elements, so
// that removal takes constant time and nothing is allocated.
package list

// List is a list of elements of type E. The zero List is empty.
//
// An element can be in several lists. The argument at says which of its links
// this one uses.
type List[E any] struct{ First *E }

// Links are an element's place in one list. The first element's Prev is the last
// element, which saves each list a word.
type Links[E any] struct{ Prev, Next *E }

// Push adds e at the end.
func (l *List[E]) Push(e *E, at func(*E) *Links[E]) {
	last := e
	if l.First == nil {
		l.First = e
	} else {
		first := at(l.First)
		last, first.Prev = first.Prev, e
		at(last).Next = e
	}
	at(e).Prev = last
}

// Remove takes out e, which must be in the list.
func (l *List[E]) Remove(e *E, at func(*E) *Links[E]) {
	own := at(e)
	prev, next := own.Prev, own.Next
	*own = Links[E]{}
	if e == l.First {
		l.First = next
	} else {
		at(prev).Next = next
	}
	if next != nil {
		at(next).Prev = prev
	} else if l.First != nil {
		at(l.First).Prev = prev
	}
}
