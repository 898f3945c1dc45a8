package wheel

import "slices"

// A place says where an entry is: in one of the states below, or else in the
// cell with that number.
type place uint32

const (
	vacant   place = iota
	reserved       // has an ID and no deadline yet
	batched        // due, and waiting in the batch or being yielded
)

func (p place) filed() bool { return p >= chunkSize }

const (
	chunkSize = 32   // cells: more would mean fewer cache misses, but each bucket may waste a chunk
	blockSize = 1024 // cells that are allocated together
)

// A link is what a chunk knows of its chain.
type link struct {
	previous place // the last cell of the chunk before, or vacant
	bucket   uint32
}

// chunks is the pool that buckets are built from. The first chunk is never
// used, since its cells' numbers stand for states.
type chunks struct {
	blocks []*[blockSize]uint32 // the cells, each of which holds an arena slot
	links  []link               // by chunk; apart from the cells, so that they stay in the cache
	free   place                // the first cell of a free chunk; they chain through previous
}

func (c *chunks) cell(p place) *uint32 { return &c.blocks[p/blockSize][p%blockSize] }

func (c *chunks) link(p place) *link { return &c.links[p/chunkSize] }

// unload frees as many chunks from the end of a chain as slots has room for. It
// returns what they held, last first, and the new end of the chain.
func (c *chunks) unload(slots []uint32, last place) ([]uint32, place) {
	for ; last != vacant && len(slots)+chunkSize <= cap(slots); last = c.put(last) {
		end := last%blockSize + 1
		for _, slot := range slices.Backward(c.blocks[last/blockSize][end-1-last%chunkSize : end]) {
			slots = append(slots, slot)
		}
	}
	return slots, last
}

// ensure grows the pool to at least n chunks.
func (c *chunks) ensure(n int) {
	for len(c.links) <= n {
		first := place(len(c.blocks)) * blockSize
		c.blocks = append(c.blocks, new([blockSize]uint32))
		c.links = append(c.links, make([]link, blockSize/chunkSize)...)
		for p := first + blockSize - chunkSize; p >= first && p.filed(); p -= chunkSize {
			c.put(p)
		}
	}
}

// take returns the first cell of a free chunk, which it gives the link l.
func (c *chunks) take(l link) place {
	p := c.free
	own := c.link(p)
	c.free, *own = own.previous, l
	return p
}

// put frees p's chunk and returns the last cell of the one before it.
func (c *chunks) put(p place) place {
	own := c.link(p)
	previous := own.previous
	own.previous, c.free = c.free, p-p%chunkSize
	return previous
}
