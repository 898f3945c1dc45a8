package buffer

import "net/netip"

// Queue is a line of chunks, first in, first out. The zero value is empty.
type Queue struct {
	tail *Chunk // The chunks form a ring, so the head is next after it.
}

// Head returns the oldest chunk, or nil. Its reader shortens Data from the front.
func (q *Queue) Head() *Chunk {
	if q.tail == nil {
		return nil
	}
	return q.tail.next
}

// Empty reports whether there is no chunk.
func (q *Queue) Empty() bool { return q.tail == nil }

// All yields the chunks, oldest first.
func (q *Queue) All(yield func(*Chunk) bool) {
	for c := q.Head(); c != nil && yield(c) && c != q.tail; {
		c = c.next
	}
}

// Len counts the bytes, chunk by chunk.
func (q *Queue) Len() (n int) {
	for c := range q.All {
		n += len(c.Data)
	}
	return n
}

// Write adds stream bytes. Unless the head is pinned, because somebody is
// reading it, a lone chunk grows, so that small writes leave in one piece.
func (q *Queue) Write(p *Pool, b []byte, pinned bool) {
	if len(b) == 0 {
		return
	}
	if q.fitsOneChunk(len(b), pinned) {
		q.tail = p.Append(q.tail, b)
		q.tail.next = q.tail
		return
	}
	for len(b) > 0 {
		if q.tail == nil || q.tail.Room() == 0 {
			size := len(b)
			if q.tail != nil {
				size = max(size, 2*cap(q.tail.whole))
			}
			q.push(p.Get(min(size, MaxChunk)))
		}
		n := min(len(b), q.tail.Room())
		q.tail.Data = append(q.tail.Data, b[:n]...)
		b = b[n:]
	}
}

// fitsOneChunk reports that the queue can take n more bytes and be one chunk,
// which has to stay small enough to be recycled even if it doubles.
func (q *Queue) fitsOneChunk(n int, pinned bool) bool {
	if q.tail == nil {
		return n <= MaxChunk
	}
	return q.tail.next == q.tail && !pinned && len(q.tail.Data)+n <= MaxChunk/2
}

// WriteShared adds stream bytes without copying them. They must never change.
func (q *Queue) WriteShared(b []byte) { q.push(&Chunk{Data: b[:len(b):len(b)]}) }

// WriteDatagram adds b as a chunk of its own, even if it is empty, and returns it.
func (q *Queue) WriteDatagram(p *Pool, b []byte, peer netip.AddrPort) *Chunk {
	c := p.Append(nil, b)
	c.Peer = peer
	q.push(c)
	return c
}

func (q *Queue) push(c *Chunk) {
	if q.tail == nil {
		c.next = c
	} else {
		c.next, q.tail.next = q.tail.next, c
	}
	q.tail = c
}

// Pop removes the oldest chunk, which now belongs to the caller.
func (q *Queue) Pop() *Chunk {
	c := q.tail.next
	q.tail.next = c.next
	if c == q.tail {
		q.tail = nil
	}
	c.next = nil
	return c
}

// Clear gives every chunk back.
func (q *Queue) Clear(p *Pool) {
	for q.tail != nil {
		p.Put(q.Pop())
	}
}
