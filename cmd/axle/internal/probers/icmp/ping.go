package icmp

import (
	"net/netip"
	"sync"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/datagram"
)

// lastWait is how long the last request is given for its reply, unless half the timeout is less.
const lastWait = time.Second

// A ping is the requests of one probe, and what became of them. It goes on by
// callbacks, since a coroutine would cost a quarter of its time. Pings are reused.
type ping struct {
	*settings
	datagram.Member
	run    *probe.Run
	wake   func(struct{}, error) // for the coroutine that waits, if one does
	to     netip.Addr
	echo   *echo
	socket *socket // nil until the first request is due
	token  uint64

	lookup   time.Duration
	resolved time.Time
	drops    int // the socket's, before the first request

	planned  int        // requests
	lastCall time.Time  // for any but the first
	next     axle.Timer // for the next of them
	sendNext func()

	packets   []packet
	waiting   int    // packets that are awaited
	replies   int    // and that are answered
	lastBatch uint64 // the socket's, that has the last packet
	hopLimit  int    // of the last reply; 0 if unknown
	refusal   error  // why a packet was last refused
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

var sparePings sync.Pool

func newPing(s *settings, r *probe.Run) *ping {
	p, ok := sparePings.Get().(*ping)
	if !ok {
		p = new(ping)
		p.sendNext = p.Proceed
	}
	p.settings, p.run = s, r
	return p
}

// begin plans as many requests as can be answered in time, and submits the first.
func (p *ping) begin() {
	p.planned = 1
	if p.Count > 1 {
		left := max(p.run.TimeLeft(), 0)
		wait := min(lastWait, left/2)
		p.planned, p.lastCall = min(p.Count, 1+int((left-wait)/p.Interval)), p.run.Deadline().Add(-wait/2)
	}
	p.drops = p.socket.Dropped(p.resolved, datagram.DropsLife)
	p.Proceed()
}

// Proceed submits the next request, unless the poller is so late with it that it would pass for lost.
func (p *ping) Proceed() {
	if len(p.packets) == 0 || !p.run.Loop.Now().After(p.lastCall) {
		p.socket.submit(p)
		return
	}
	p.planned = len(p.packets)
	if p.waiting == 0 {
		p.Stop(nil)
	}
}

func (p *ping) sent(sequence uint16, now time.Time, batch uint64) {
	p.packets = append(p.packets, packet{sent: now, sequence: sequence})
	p.waiting++
	p.lastBatch = batch
	if n := len(p.packets); n < p.planned {
		due := p.packets[0].sent.Add(time.Duration(n) * p.Interval)
		p.next = p.run.Loop.After(due.Sub(now), p.sendNext)
	}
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
	p.waiting--
	if p.waiting == 0 && len(p.packets) == p.planned {
		p.Stop(nil)
	}
}

// Stop ends the ping: for want of time, for trouble of the poller's, or with nil because nothing is awaited.
func (p *ping) Stop(cause error) {
	if r := p.run; p.wake == nil {
		r.Finish(p.conclude(cause))
	} else {
		p.wake(struct{}{}, cause)
	}
}

// conclude reports on the ping, returns its verdict, and gives it up for reuse.
func (p *ping) conclude(cause error) error {
	if p.socket != nil {
		p.next.Cancel()
		cause = p.judge(cause) // first, since the socket may close when its last ping leaves
		p.socket.abandon(p)
	}
	p.report()
	*p = ping{packets: p.packets[:0], sendNext: p.sendNext}
	sparePings.Put(p)
	return cause
}
