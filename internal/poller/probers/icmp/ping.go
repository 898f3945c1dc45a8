package icmp

import (
	"net/netip"
	"time"

	"github.com/axle/axle/coro"
)

// A ping is the requests of one probe, and what became of them. Pings are reused.
type ping struct {
	to    netip.Addr
	echo  *echo
	token uint64

	packets   []packet
	waiting   int    // packets that are awaited
	replies   int    // and that are answered
	lastBatch uint64 // the socket's, that has the last packet
	hopLimit  int    // of the last reply; 0 if unknown
	refusal   error  // why the kernel last refused a packet

	news *coro.Chan[struct{}] // tells that nothing is awaited
}

type packet struct {
	sent     time.Time
	rtt      time.Duration
	sequence uint16
	state    packetState
}

type packetState uint8

const (
	awaited packetState = iota
	answered
	refused
)

func (p *ping) sent(sequence uint16, now time.Time, batch uint64) {
	p.packets = append(p.packets, packet{sent: now, sequence: sequence})
	p.waiting++
	p.lastBatch = batch
}

func (p *ping) answered(index int, now time.Time, hopLimit int) {
	p.packets[index].rtt = now.Sub(p.packets[index].sent)
	p.replies++
	p.hopLimit = hopLimit
	p.settle(index, answered)
}

func (p *ping) refused(index int, err error) {
	p.refusal = err
	p.settle(index, refused)
}

func (p *ping) settle(index int, state packetState) {
	p.packets[index].state = state
	if p.waiting--; p.waiting == 0 {
		_ = p.news.TrySend(struct{}{}) // If it is full, the news is there already.
	}
}

// await waits until no reply is awaited.
func (p *ping) await(c *coro.Co) (err error) {
	for p.waiting > 0 && err == nil {
		_, err = p.news.Receive(c)
	}
	return err
}

// roundTrips are the times of a ping's replies.
type roundTrips struct {
	least, mean, most time.Duration
	jitter            time.Duration // the mean difference between one and the next
}

func (p *ping) roundTrips() (t roundTrips) {
	var previous, count time.Duration
	for _, packet := range p.packets {
		if packet.state != answered {
			continue
		}
		if count == 0 {
			t.least, previous = packet.rtt, packet.rtt
		}
		t.least, t.most = min(t.least, packet.rtt), max(t.most, packet.rtt)
		t.mean += packet.rtt
		t.jitter += (packet.rtt - previous).Abs()
		previous = packet.rtt
		count++
	}
	t.mean /= max(count, 1)
	t.jitter /= max(count-1, 1)
	return t
}
