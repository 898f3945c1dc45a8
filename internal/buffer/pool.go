// Package buffer holds the bytes of ports in chunks that a loop recycles, so
// that an idle port owns no memory and a busy one allocates none.
package buffer

import (
	"math/bits"
	"net/netip"
	"slices"
)

const (
	minShift = 6
	maxShift = 18

	// MaxChunk is the largest chunk that a pool recycles.
	MaxChunk = 1 << maxShift
	// maxIdle bounds the bytes that a pool keeps.
	maxIdle = 8 << 20
)

// Chunk is a run of bytes with room to append.
type Chunk struct {
	Data []byte
	Peer netip.AddrPort // of a datagram
	TTL  uint8          // of one that was received

	whole []byte // nil if Data is shared
	next  *Chunk
}

// Room is how much can be appended to Data without moving it.
func (c *Chunk) Room() int { return cap(c.Data) - len(c.Data) }

// Pool recycles chunks for one goroutine. The zero value is ready.
type Pool struct {
	free [maxShift + 1]*Chunk
	held [maxShift + 1]int // the bytes of each list
	idle int               // and of all
}

func shiftFor(size int) int { return max(bits.Len(uint(max(size, 1)-1)), minShift) }

// Get returns an empty chunk with room for size bytes.
func (p *Pool) Get(size int) *Chunk {
	shift := shiftFor(size)
	if shift > maxShift || p.free[shift] == nil {
		whole := make([]byte, 0, 1<<shift)
		return &Chunk{Data: whole, whole: whole}
	}
	return p.take(shift)
}

func (p *Pool) take(shift int) *Chunk {
	c := p.free[shift]
	p.free[shift], c.next = c.next, nil
	p.held[shift] -= cap(c.whole)
	p.idle -= cap(c.whole)
	return c
}

// Put takes back a chunk that nobody reads any more.
func (p *Pool) Put(c *Chunk) {
	size := cap(c.whole)
	if size == 0 || size > MaxChunk {
		return
	}
	shift := shiftFor(size)
	c.Data, c.Peer, c.next = c.whole, netip.AddrPort{}, p.free[shift]
	p.free[shift] = c
	p.held[shift] += size
	p.idle += size
	if p.idle > maxIdle {
		p.trim()
	}
}

// trim drops chunks of the size that takes most room, so that what a burst has
// left behind cannot keep every other size out.
func (p *Pool) trim() {
	for p.idle > maxIdle {
		p.take(slices.Index(p.held[:], slices.Max(p.held[:])))
	}
}

// Shrink returns a chunk that holds c's bytes, and is not much larger than they
// need. Bytes may move, at a cost that is linear in all that is consumed.
func (p *Pool) Shrink(c *Chunk) *Chunk {
	const small, waste = 4 << 10, 8
	if cap(c.whole) <= max(small, waste*len(c.Data)) {
		return c
	}
	smaller := p.Append(nil, c.Data)
	p.Put(c)
	return smaller
}

// Append adds b to c, which may be nil, and returns the chunk that holds the
// result. Bytes may move, at a cost that is linear in all that is appended.
func (p *Pool) Append(c *Chunk, b []byte) *Chunk {
	switch {
	case c == nil:
		c = p.Get(len(b))
	case len(b) <= c.Room():
	case 2*len(c.Data)+len(b) <= cap(c.whole):
		c.Data = append(c.whole, c.Data...)
	default:
		larger := p.Get(max(len(c.Data)+len(b), 2*len(c.Data)))
		larger.Data = append(larger.Data, c.Data...)
		p.Put(c)
		c = larger
	}
	c.Data = append(c.Data, b...)
	return c
}
