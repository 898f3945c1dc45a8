package buffer

import (
	"net/netip"
	"testing"
)

// kept counts the bytes on a pool's lists.
func kept(p *Pool) (n int) {
	for _, c := range p.free {
		for ; c != nil; c = c.next {
			n += cap(c.whole)
		}
	}
	return n
}

// burst takes count chunks of one size at once, and gives them back.
func burst(p *Pool, count, size int) {
	var q Queue
	for range count {
		q.push(p.Get(size))
	}
	q.Clear(p)
}

func TestChunkComesBackEmptyAndLargeEnough(t *testing.T) {
	var p Pool
	for _, size := range []int{0, 1, 64, 65, 128, MaxChunk - 1, MaxChunk, MaxChunk + 1, 1, 65} {
		c := p.Get(size)
		if len(c.Data) != 0 || c.Room() < size || c.Room() > max(2*size, 64) || c.Peer.IsValid() {
			t.Fatalf("Get(%d) has %d bytes, room for %d and peer %v", size, len(c.Data), c.Room(), c.Peer)
		}
		c.Data, c.Peer = append(c.Data, "used"...)[2:], netip.MustParseAddrPort("127.0.0.1:1")
		p.Put(c)
	}
}

func TestPoolKeepsABoundedAmount(t *testing.T) {
	var p Pool
	for _, size := range []int{1 << 10, MaxChunk, 2 * MaxChunk, 1 << 14} {
		burst(&p, 2*maxIdle/size, size)
		if n := kept(&p); n > maxIdle || n < maxIdle/2 {
			t.Fatalf("after chunks of %d bytes the pool keeps %d", size, n)
		}
	}
}

func TestBurstOfOneSizeDoesNotShutOthersOut(t *testing.T) {
	for _, sizes := range [][2]int{{MaxChunk, 64}, {MaxChunk, MaxChunk / 2}, {1 << 10, MaxChunk}} {
		var p Pool
		burst(&p, maxIdle/sizes[0], sizes[0])
		if allocs := testing.AllocsPerRun(10, func() { burst(&p, 4, sizes[1]) }); allocs != 0 {
			t.Errorf("after a burst of size %d, chunks of %d cost %v allocations", sizes[0], sizes[1], allocs)
		}
	}
}

func TestAppendMovesALinearAmount(t *testing.T) {
	const rounds, piece = 20_000, 16
	// A reader that leaves a chunk nearly full would have each piece move it all.
	for _, left := range []int{100, 1<<12 - piece, 1 << 12, rounds * piece} {
		var p Pool
		c, moved := p.Append(nil, make([]byte, piece)), 0
		for range rounds {
			before := c.Data
			c = p.Append(c, make([]byte, piece))
			if &c.Data[0] != &before[0] {
				moved += len(before)
			}
			c.Data = c.Data[max(len(c.Data)-left, 0):]
		}
		if moved > 3*rounds*piece || cap(c.whole) > 4*(left+piece) {
			t.Errorf("leaving %d bytes moved %d, in a chunk of %d", left, moved, cap(c.whole))
		}
	}
}
