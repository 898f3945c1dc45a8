package fsm

import "github.com/axle/axle"

// postLimit is how many posts may wait in one tree.
const postLimit = 1 << 16

// Post runs to's transition for s on the next turn. from may be nil. Posts arrive first in, first out, and in order
// with the loop's deferred functions. An error on arrival, having no caller, is logged.
//
// A post to an object that is destroyed meanwhile is dropped. One from an object that is destroyed meanwhile arrives
// with a nil Source. At most 65,536 posts wait in one tree: beyond that the error matches [axle.ErrQueueFull], though
// the built-in classes go on working. Once the loop is closing it matches [axle.ErrClosed]. Call it on the loop.
func (s Signal[P]) Post(from, to *Object, data P) error {
	if err := s.id.checkRoute("post", from, to); err != nil {
		return err
	}
	t := to.tree
	switch {
	case t.loop.Closing():
		return to.signalFailure("post", s.id, axle.ErrClosed)
	case t.posts.len == postLimit:
		return to.signalFailure("post", s.id, axle.ErrQueueFull)
	}
	p := t.posts.push()
	p.signal, p.from, p.to, p.data = s, from, to, data
	t.loop.Defer(t.posts.onTurn)
	return nil
}

func (s Signal[P]) deliverBoxed(from, to *Object, data any) error {
	payload, _ := data.(P) // This fails only for a nil interface, which is the zero P.
	return deliver(s.id, to, Event[P]{Data: payload, Source: from, Name: s.id.name})
}

// deliverPost delivers the oldest post. It is deferred once for each.
func (t *tree) deliverPost() {
	// Copying the post whole would stall the processor on the narrower stores that have just filled it.
	p := t.posts.pop()
	signal, from, to, data := p.signal, p.from, p.to, p.data
	*p = post{}
	if to.destroyed {
		return
	}
	if err := signal.deliverBoxed(from.unlessDestroyed(), to, data); err != nil {
		logError(to, to.actionFailure(signal.identity(), err))
	}
}

type post struct {
	signal   AnySignal
	from, to *Object
	data     any
}

// postQueue is a ring whose size is a power of two.
type postQueue struct {
	ring      []post
	head, len int
	onTurn    func() // the tree's deliverPost, made once because a method value allocates
}

// push adds an empty post, for the caller to fill.
func (q *postQueue) push() *post {
	if q.len == len(q.ring) {
		grown := make([]post, max(8, 2*q.len))
		n := copy(grown, q.ring[q.head:])
		copy(grown[n:], q.ring[:q.head])
		q.ring, q.head = grown, 0
	}
	q.len++
	return &q.ring[(q.head+q.len-1)&(len(q.ring)-1)]
}

// pop removes the oldest post, for the caller to read and clear.
func (q *postQueue) pop() *post {
	p := &q.ring[q.head]
	q.head = (q.head + 1) & (len(q.ring) - 1)
	q.len--
	return p
}
