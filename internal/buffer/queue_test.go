package buffer

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"testing"
)

// modelled is a queue beside the bytes that it should hold.
type modelled struct {
	Queue
	want   []byte
	pinned []byte // the head as its reader saw it
}

// read takes up to n bytes from the head, and reports whether they are right.
func (m *modelled) read(p *Pool, n int) bool {
	c := m.Head()
	n = min(n, len(c.Data))
	ok := n > 0 && bytes.HasPrefix(m.want, c.Data[:n]) && bytes.HasPrefix(m.want, m.pinned) && cap(c.whole) <= MaxChunk
	if m.pinned != nil {
		ok = ok && &m.pinned[0] == &c.Data[0]
	}
	m.want, m.pinned, c.Data = m.want[n:], nil, c.Data[n:]
	if len(c.Data) == 0 {
		p.Put(m.Pop())
	}
	return ok
}

// The queues share a pool, so a chunk that is recycled too soon spoils another's bytes.
func TestQueuesThatShareAPoolMatchPlainSlices(t *testing.T) {
	noise := make([]byte, 4*MaxChunk)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		var p Pool
		var queues [3]modelled
		for step := range 400 {
			m, size := &queues[r.IntN(len(queues))], r.IntN(1<<r.IntN(maxShift+3))
			switch op := r.IntN(20); {
			case op < 8:
				b := noise[r.IntN(len(noise)-size+1):][:size]
				m.Write(&p, b, m.pinned != nil)
				m.want = append(m.want, b...)
			case m.Empty():
			case op < 11 && m.pinned == nil:
				m.pinned = m.Head().Data
			case op == 11:
				m.Clear(&p)
				m.want, m.pinned = nil, nil
			case !m.read(&p, size+1):
				t.Fatalf("seed %d, step %d: the head is wrong, or moved while pinned", seed, step)
			}
			if m.Len() != len(m.want) || m.Empty() != (len(m.want) == 0) {
				t.Fatalf("seed %d, step %d: Len is %d, want %d", seed, step, m.Len(), len(m.want))
			}
		}
	}
}

func TestSmallWritesStayInOnePiece(t *testing.T) {
	var p Pool
	var q Queue
	for range 1000 {
		q.Write(&p, make([]byte, 100), false)
	}
	if n := len(q.Head().Data); n != 100_000 {
		t.Errorf("the head has %d bytes", n)
	}
}

func TestDatagramsStayApartWithTheirPeers(t *testing.T) {
	var p Pool
	var q Queue
	peer := func(i int) netip.AddrPort { return netip.AddrPortFrom(netip.IPv6Loopback(), uint16(i)) }
	datagrams := []string{"one", "", "three"}
	for i, d := range datagrams {
		q.WriteDatagram(&p, []byte(d), peer(i))
	}
	for i, want := range datagrams {
		if c := q.Pop(); string(c.Data) != want || c.Peer != peer(i) {
			t.Errorf("datagram %d is %q from %v", i, c.Data, c.Peer)
		}
	}
	if !q.Empty() {
		t.Error("a chunk is left")
	}
}
