package torture

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
)

// end is one port of a conversation. It makes some moves at random, from timers
// and from its handler, and then finishes its part, driven by events alone. This
// file has what it does; hearing_test.go has what it checks.
type end struct {
	*conversation
	host    *host
	peer    *end
	port    *port.Port
	options port.Options
	key     int // of its pattern

	moves      int
	quota      int // bytes to write
	plainQuota int // of them, before StartTLS
	ending     ending
	hoards     bool // it consumes nothing when it finishes
	asksOnce   bool // for each Read, when it finishes

	written, consumed, received int
	once, standing              bool // its requests for input
	awaitsWrote                 bool
	upgrading, upgraded         bool // StartTLS is due, or was called
	writeClosed, closed         bool // by its own call

	ticker         axle.Timer
	born, openedAt time.Time
	silentSince    time.Time // no later than the start of its ReadTimeout
	heard          []port.Kind
	over           bool
	lastEvent      func()

	woken, listed bool // as Wait should see it
}

type ending int

const (
	closeWrite ending = iota
	closeBoth
	awaitPeer
)

func (h *host) newEnd(c *conversation, on *host) *end {
	e := &end{
		conversation: c, host: on, key: h.newID(), born: time.Now(),
		moves: h.size(16) - 1, quota: h.size(h.maxBytes) - 1, ending: ending(h.IntN(3)),
		hoards: h.oneIn(4), asksOnce: h.oneIn(2),
		options: port.Options{
			HalfOpen: h.oneIn(2), KeepAlive: 5 * time.Second,
			WriteLimit: oneOf(h.dice, 16<<20, 64+h.size(h.maxBytes)+h.maxBytes/16), ReadLimit: 16 << 20,
		},
	}
	if c.upgrades {
		e.plainQuota = h.size(64)
		e.quota += e.plainQuota
	} else {
		e.options.TLS = c.tls
	}
	if c.rough {
		e.roughen(h.dice)
	}
	return e
}

func (e *end) roughen(d dice) {
	o := &e.options
	for _, timeout := range []*time.Duration{&o.ConnectTimeout, &o.ReadTimeout, &o.WriteTimeout} {
		if d.oneIn(4) {
			*timeout = 1 + d.pause()
		}
	}
	if d.oneIn(4) {
		o.ReadLimit = 64 + d.size(e.host.maxBytes) + e.host.maxBytes/64
	}
	if o.TLS != nil && d.oneIn(8) {
		o.TLS = o.TLS.Clone()
		o.TLS.ServerName = "somebody.else"
	}
}

func (e *end) String() string {
	role := "server"
	if e == e.client {
		role = "client"
	}
	if e.port == nil {
		return role + " with no port"
	}
	return fmt.Sprintf("%s %s %v -> %v (TLS %t, StartTLS %t, rough %t, HalfOpen %t) wrote %d of %d, received %d, closed %t/%t, heard %v, error %v",
		e.network, role, e.port.LocalAddr(), e.port.RemoteAddr(), e.tls != nil, e.upgrades, e.rough, e.options.HalfOpen,
		e.written, e.quota, e.received, e.writeClosed, e.closed, e.heard, e.port.Err())
}

func (e *end) failf(format string, args ...any) {
	e.host.failf("%s\n%v\n  with %v", fmt.Sprintf(format, args...), e, e.peer)
}

func (e *end) dial(address string) {
	e.host.call(func() { e.begin(port.Dial(e.host.loop, e.network, address, e.handle, e.options)) })
	if e.host.oneIn(2) {
		e.act()
	}
}

func (e *end) begin(p *port.Port) {
	h := e.host
	e.port, e.lastEvent = p, h.owe("a port's last event")
	h.ends = append(h.ends, e)
	p.SetHandler(e.handle)
	e.ticker = h.loop.After(h.pause(), e.tick)
}

func (e *end) retire() {
	e.over = true
	e.lastEvent()
	e.ticker.Cancel()
	e.host.ends = slices.DeleteFunc(e.host.ends, func(other *end) bool { return other == e })
	if e == e.client {
		e.clientEnded()
	}
}

func (e *end) tick() {
	if e.moves > 0 && !e.closed {
		e.ticker = e.host.loop.After(e.host.pause(), e.tick)
	}
	e.act()
}

func (e *end) act() {
	h := e.host
	switch {
	case e.closed || e.upgrading:
	case e.moves == 0:
		e.finish()
	case e.rough && h.oneIn(8):
		e.moves--
		oneOf(h.dice, e.abort, e.close, e.closeWrite, h.endAnyPort)()
	default:
		e.moves--
		oneOf(h.dice, e.write, e.write, e.receive, func() { e.writeBytes(0) }, func() { e.setReceiving(h.oneIn(2)) },
			func() { e.consume(h.IntN(len(e.port.Data()) + 1)) })()
	}
}

// finish reads everything, writes the rest a piece for each Wrote, and ends.
func (e *end) finish() {
	if !e.hoards {
		e.consume(len(e.port.Data()))
	}
	if e.asksOnce {
		e.receive()
	} else {
		e.setReceiving(true)
	}
	if !e.awaitsWrote {
		e.write()
	}
	eof := slices.Contains(e.heard, port.EOF)
	switch {
	case e.upgrades && !e.upgraded:
		if eof {
			e.close()
		}
	case e.written < e.quota && !e.writeClosed:
	case e.ending == closeBoth || e.ending == awaitPeer && eof:
		e.close()
	case e.ending == closeWrite && !e.writeClosed:
		e.closeWrite()
	}
}

// request makes a call that may fail only because the port is ending.
func (e *end) request(name string, call func() error) (ok bool) {
	var err error
	e.host.call(func() { err = call() })
	switch {
	case err == nil && (e.closed || e.over):
		e.failf("%s succeeded on a closed port", name)
	case err != nil && !errors.Is(err, net.ErrClosed) && !errors.Is(err, e.port.Err()):
		e.failf("%s: %v", name, err)
	}
	return err == nil
}

func (e *end) requested() bool { return e.once || e.standing }

func (e *end) beforeRequest() {
	if !e.requested() {
		e.silentSince = time.Now()
	}
}

func (e *end) receive() {
	e.beforeRequest()
	if e.request("Receive", e.port.Receive) {
		e.once = true
	}
}

func (e *end) setReceiving(on bool) {
	e.beforeRequest()
	if e.request("SetReceiving", func() error { return e.port.SetReceiving(on) }) {
		e.standing, e.once = on, e.once && on
	}
}

func (e *end) consume(n int) {
	e.checkData(0, n)
	e.port.Consume(n)
	e.consumed += n
}

// write writes some of what the end may write now.
func (e *end) write() {
	left := e.quota - e.written
	if e.upgrades && !e.upgraded {
		left = e.plainQuota - e.written
		if e == e.server {
			return
		}
	}
	if left > 0 {
		e.writeBytes(min(max(e.host.size(left), e.quota/8), left, e.options.WriteLimit))
	}
}

func (e *end) writeBytes(n int) {
	b := slices.Clone(pattern(e.key, e.written, n))
	fits := e.port.Queued()+n <= e.options.WriteLimit
	e.request("Write", func() error {
		switch took, err := e.port.Write(b); {
		case errors.Is(err, port.ErrFull) && !fits && took == 0:
			e.host.saw("write queue full")
		case err != nil && took == 0:
			return err
		case took != n || !fits || e.writeClosed:
			e.failf("Write took %d of %d bytes, with error %v", took, n, err)
		default:
			e.written, e.awaitsWrote = e.written+n, true
		}
		return nil
	})
	clear(b)
}

func (e *end) closeWrite() {
	if e.request("CloseWrite", e.port.CloseWrite) {
		e.writeClosed = true
	}
}

func (e *end) close() {
	if len(e.heard) == 1 && e.heard[0] == port.Lookup {
		e.rough = true // Closing from that event prevents connecting.
	}
	e.request("Close", e.port.Close)
	e.closed = true
}

func (e *end) abort() {
	e.host.call(e.port.Abort)
	e.closed = true
}

// upgrade follows the last plain byte from the peer. The server answers, and
// either end may let the peer's handshake arrive before it starts its own.
func (e *end) upgrade() {
	h := e.host
	if !e.rough || !h.oneIn(8) {
		e.consume(len(e.port.Data()))
	}
	if e == e.server {
		e.writeBytes(e.plainQuota)
	}
	if h.oneIn(2) {
		e.startTLS()
		return
	}
	e.setReceiving(false)
	e.upgrading = true
	h.loop.After(h.pause(), func() {
		if !e.over {
			e.startTLS()
			e.act()
		}
	})
}

func (e *end) startTLS() {
	var err error
	e.host.call(func() { err = e.port.StartTLS(e.tls) })
	e.upgrading, e.upgraded = false, true
	switch unconsumed := len(e.port.Data()) > 0; {
	case err == nil && unconsumed:
		e.failf("StartTLS let plain bytes pass")
	case errors.Is(err, port.ErrUnconsumed):
		e.host.saw("plain bytes unconsumed")
	case err != nil:
		e.abort()
	}
}
