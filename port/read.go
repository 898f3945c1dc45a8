package port

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/axle/axle/internal/driver"
)

// ErrReadLimit is why a port fails whose unconsumed input would pass
// Options.ReadLimit.
var ErrReadLimit = errors.New("unconsumed input would pass the read limit")

var errListener = errors.New("the port is a listener")

// Receive asks for one Read event. Requests do not add up, and may be made before
// the port is connected. Without a request at most 256 KiB is read ahead, so TCP
// slows the peer, and the end of its stream goes unnoticed. Call it on the loop.
func (p *Port) Receive() error {
	if err := p.usable("read"); err != nil {
		return err
	}
	p.once = true
	p.settle()
	return nil
}

// SetReceiving turns a standing request for Read events on or off. Turning it off
// also withdraws a Receive. Call it on the loop.
func (p *Port) SetReceiving(on bool) error {
	if err := p.usable("read"); err != nil {
		return err
	}
	p.standing, p.once = on, p.once && on
	p.settle()
	return nil
}

func (p *Port) usable(op string) error {
	p.loop.CheckCaller()
	switch {
	case p.closing || p.phase >= ended:
		return p.opError(op, net.ErrClosed)
	case p.phase == accepting:
		return p.opError(op, errListener)
	}
	return nil
}

// Data returns the input that was announced and not consumed, or the latest
// datagram. The slice is valid until Consume or the return to the loop.
// What is unconsumed stays here after the last event, joined by as much of a
// stream's unannounced input as ReadLimit allows. Call it on the loop.
func (p *Port) Data() []byte { return p.data[:len(p.data):len(p.data)] }

// Consume drops the first n bytes of Data, and panics if there are fewer. Slices
// from Data and Until may be overwritten from now on, even by a Write, so use
// them first. Call it on the loop.
func (p *Port) Consume(n int) {
	p.loop.CheckCaller()
	if n < 0 || n > len(p.data) {
		panic(fmt.Sprintf("port: Consume(%d) with %d bytes of Data", n, len(p.data)))
	}
	p.data, p.searched = p.data[n:], max(p.searched-n, 0)
	switch {
	case p.store == nil && len(p.data) == 0:
		p.data = nil
	case p.store == nil:
	case len(p.data) == 0:
		p.pool().Put(p.store)
		p.data, p.store = nil, nil
	default:
		p.store.Data = p.data
		p.store = p.pool().Shrink(p.store)
		p.data = p.store.Data
	}
}

// Until returns Data up to and including the first delimiter, such as "\n" or
// "\r\n.\r\n", or nil if that has not arrived. It consumes nothing. Asked for
// the same delimiter again it goes on where it stopped, so the cost is linear in
// the input however that is split. The slice is valid as long as Data's. Call it
// on the loop.
func (p *Port) Until(delimiter string) []byte {
	p.loop.CheckCaller()
	if delimiter != p.sought {
		p.sought, p.searched = delimiter, 0
	}
	i := bytes.Index(p.data[p.searched:], []byte(delimiter))
	if i < 0 {
		p.searched = max(len(p.data)-len(delimiter)+1, 0)
		return nil
	}
	p.searched += i
	end := p.searched + len(delimiter)
	return p.data[:end:end]
}

// Dropped returns how many datagrams the system has dropped since the port was
// opened, because they came faster than it read them. It is 0 for a stream, for a
// port that is not open, and on any system but Linux. Call it on the loop.
func (p *Port) Dropped() int {
	if p.phase != open || !p.datagram() {
		return 0
	}
	return p.loop.Driver().Dropped(p.socket)
}

func (p *Port) requested() bool { return (p.once || p.standing) && !p.closing }

// updateFlow sets the driver's flow and the read deadline. A flow that is on stays
// on until input arrives unasked, which spares the driver a change for each
// request.
func (p *Port) updateFlow() {
	awaited := p.requested() && p.ahead.Empty() && p.inErr == nil
	ending := p.closing || p.err != nil // so input is read to its end
	p.setFlow(!p.drained && (awaited || ending || p.receiving && p.ahead.Empty()))
	switch {
	case p.closing:
	case !awaited:
		p.readBy = 0
	case p.readBy == 0:
		p.readBy = p.deadline(p.setup.ReadTimeout)
	}
}

func (p *Port) setFlow(on bool) {
	if on != p.receiving {
		p.receiving = on
		p.loop.Driver().Receive(p.socket, on)
	}
}

func (p *Port) received(c *driver.Completion) {
	if c.Err != nil {
		p.receiving = false
		if p.listens() {
			// It was too long or, on some systems, an earlier one was refused.
			p.loop.Logger().Debug("port: a datagram was not received", "err", p.opError("read", c.Err))
			return
		}
		p.drained = true
	}
	p.heard = true
	switch {
	case p.phase == securing:
		p.tls.feed(c.Data, c.Err)
		return
	case p.closing:
		if p.drained {
			p.touch()
		}
		return
	}
	p.readBy = 0
	switch {
	case p.tls != nil:
		p.tls.decrypt(c.Data, c.Err)
	case c.Err != nil:
		p.own().inErr = c.Err
	default:
		p.arrived(c.Data, c.Peer, c.TTL)
	}
	if p.err != nil && p.phase == open && (p.drained || len(p.data)+p.ahead.Len() > p.setup.ReadLimit) {
		p.end(false)
	}
}

// arrived takes bytes that are only lent. If the handler can hear of them now
// it reads them in place, and only what it leaves is copied.
func (p *Port) arrived(b []byte, from netip.AddrPort, ttl uint8) {
	now := p.requested() && p.ahead.Empty() && p.opening == 0 && !p.held()
	switch {
	case p.datagram() && !now:
		p.ahead.WriteDatagram(p.pool(), b, from).TTL = ttl
		return
	case p.datagram():
		p.Consume(len(p.data))
	case !now || len(p.data)+len(b) > p.setup.ReadLimit:
		p.ahead.Write(p.pool(), b, false)
		return
	}
	if len(p.data) == 0 {
		p.data = b
		defer p.keep()
	} else {
		p.show(b)
	}
	p.once = false
	p.emit(Event{Kind: Read, From: from, TTL: int(ttl)})
}

// keep copies what is left of lent bytes.
func (p *Port) keep() {
	lent := p.data
	p.data = nil
	if len(lent) > 0 {
		p.show(lent)
	}
}

// show appends b to Data.
func (p *Port) show(b []byte) {
	if p.store != nil {
		p.store.Data = p.data
	}
	p.store = p.pool().Append(p.store, b)
	p.data = p.store.Data
}

func (p *Port) announceRead() {
	e := Event{Kind: Read}
	switch {
	case p.datagram():
		p.Consume(len(p.data))
		p.store = p.ahead.Pop()
		p.data, e.From, e.TTL = p.store.Data, p.store.Peer, int(p.store.TTL)
	case len(p.data) >= p.setup.ReadLimit:
		p.ahead.Clear(p.pool())
		p.fail("read", fmt.Errorf("%w of %d bytes", ErrReadLimit, p.setup.ReadLimit))
		return
	default:
		p.reveal()
	}
	p.once = false
	p.emit(e)
}

// reveal moves what fits of a stream's read-ahead into Data.
func (p *Port) reveal() {
	for c := p.ahead.Head(); c != nil && len(p.data) < p.setup.ReadLimit; c = p.ahead.Head() {
		n := min(len(c.Data), p.setup.ReadLimit-len(p.data))
		p.show(c.Data[:n])
		c.Data = c.Data[n:]
		if len(c.Data) == 0 {
			p.pool().Put(p.ahead.Pop())
		}
	}
}
