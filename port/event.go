package port

import (
	"errors"
	"io"
	"net/netip"
	"strconv"
)

// Kind says what happened to a port. Any goroutine may use it.
type Kind uint8

// The kinds of event.
const (
	// Lookup: the host name was resolved. Closing the port now prevents connecting.
	Lookup Kind = iota + 1
	// Connect: a dialled port is ready, or the handshake of StartTLS is done.
	Connect
	// Accept: a listener has a new port, which has done its handshake if any.
	Accept
	// Read: Data has new bytes, or a new datagram.
	Read
	// Wrote: all that was queued has gone to the kernel.
	Wrote
	// EOF: the peer of a HalfOpen port has ended its stream.
	EOF
	// Close is the last event of a port that was closed, by either side.
	Close
	// Failed is the last event of any other.
	Failed
)

// String returns the constant's name. Any goroutine may call it.
func (k Kind) String() string {
	if k < Lookup || k > Failed {
		return "Kind(" + strconv.Itoa(int(k)) + ")"
	}
	return [...]string{"Lookup", "Connect", "Accept", "Read", "Wrote", "EOF", "Close", "Failed"}[k-Lookup]
}

// Event is one thing that happened to a port. Every port hears exactly one last
// event, Close or Failed, with its descriptor closed by then, and nothing after
// it. That is also so for an accepted port whose handshake fails before Accept.
// Use it on the loop.
type Event struct {
	_ [0]func()

	Kind Kind
	Port *Port // for Accept, the new port
	Err  error // for Failed
	// From is the sender of a datagram, as WriteToAddrPort takes it. For ICMP its
	// port is 0. On "unixgram" the zone of its address is the sender's path, and
	// it is not valid if the sender has none.
	From netip.AddrPort
	// TTL is what was left of a datagram's time to live, or hop limit. It is 0 if
	// unknown, as on any system but Linux.
	TTL int
}

// Handler hears a port's events, on the loop, and must not block. Returning true
// wakes the port: see [Wait]. A nil Handler wakes it on every event.
type Handler func(Event) (wake bool)

// announce delivers the events that are due, each kind at most once, in the
// order that they are promised. What a held port cannot hear stays due.
func (p *Port) announce() {
	if p.opening != 0 && !p.held() {
		p.announceOpening()
	}
	if p.lookedUp() && !p.held() {
		p.dialer.connect()
	}
	if p.readable() && !p.held() {
		p.announceRead()
	}
	if p.flushed() && !p.held() {
		p.unannounced = false
		p.emit(Event{Kind: Wrote})
	}
	if p.inputEnded() && !p.held() {
		p.announceInputEnd()
	}
	if p.phase == ended && !p.readable() && !p.held() {
		p.announceLast()
	}
}

func (p *Port) hasEvents() bool {
	return p.opening != 0 || p.lookedUp() || p.readable() || p.flushed() || p.inputEnded() || p.phase == ended
}

// lookedUp reports that the addresses are known, any Lookup was heard, and none has been tried.
func (p *Port) lookedUp() bool { return p.phase == dialling && p.opening == 0 && p.dialer.addrs != nil }

func (p *Port) readable() bool { return !p.ahead.Empty() && p.requested() }

func (p *Port) flushed() bool {
	return p.unannounced && p.queued == 0 && p.phase >= open && !p.closing
}

func (p *Port) inputEnded() bool {
	return p.inErr != nil && p.phase == open && p.ahead.Empty() && p.requested() && !p.eofHeard && p.err == nil
}

func (p *Port) announceOpening() {
	kind := p.opening
	p.opening = 0
	if !p.closing {
		p.emit(Event{Kind: kind})
	}
}

func (p *Port) announceInputEnd() {
	switch {
	case !errors.Is(p.inErr, io.EOF):
		p.fail("read", p.inErr)
	case p.setup.HalfOpen:
		p.eofHeard, p.once = true, false
		p.emit(Event{Kind: EOF})
		if p.writeClosed {
			p.beginClose()
		}
	default:
		p.beginClose()
	}
}

func (p *Port) announceLast() {
	if !p.datagram() {
		p.reveal()
	}
	p.ahead.Clear(p.pool())
	p.phase, p.unannounced = over, false
	p.loop.Detach(&p.hook)
	last := Event{Kind: Close}
	if p.err != nil {
		last = Event{Kind: Failed, Err: p.err}
	}
	p.emit(last)
	if p.setup.listener != nil && !p.listens() {
		p.setup.listener.children--
		p.setup.listener.forgetEnded()
	}
}

func (p *Port) emit(e Event) {
	defer p.loop.Catch()
	returned := false
	defer p.revisitUnless(&returned)
	e.Port = p
	if p.handler == nil || p.handler(e) {
		p.wake()
	}
	returned = true
}

// revisitUnless is deferred round the user's code. After runtime.Goexit the rest
// of the loop's visit to the port does not happen, so it needs another.
func (p *Port) revisitUnless(returned *bool) {
	if !*returned {
		p.dirty = false
		p.touch()
	}
}
