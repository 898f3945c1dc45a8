package port

import (
	"container/list"
	"net/netip"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/buffer"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/driver"
)

// Port is a connection or a listener. Once it has ended, or Close was called,
// its methods that can fail return an error that matches net.ErrClosed, and none
// can reach another connection. Use it on the loop.
type Port struct {
	loop    *core.Loop
	setup   *setup
	handler Handler
	*rare                 // only to read; write through own
	socket  driver.Socket // valid in phases securing, open and accepting
	phase   phase
	opening Kind // Lookup, Connect or Accept, if one is due
	dialled bool
	closing bool // gracefully; only the last event is still to be heard
	dirty   bool // the loop will flush it
	woken   bool

	// The flags stand together, so that no padding falls between them.
	inputFlags
	outputFlags
	input
	output

	// One timer serves both deadlines. Zero means none.
	readBy  time.Duration // for a read, the opening, or a closing port's next look
	writeBy time.Duration
	armedAt time.Duration
	timer   core.Timer
	onTimer func()

	tls    *tlsLayer
	local  *netip.AddrPort // shared with others that were accepted at that address
	remote netip.AddrPort
	hook   core.Hook
	value  any
}

// rare is the state that most accepted ports do not need until they end. Until
// then they all point to nothingRare, which keeps an idle connection small.
type rare struct {
	err    error
	inErr  error // what follows ahead: io.EOF, or a failure
	dialer *dialer
	waiter *waiter       // while a Wait lists it
	inLine *list.Element // among its listener's woken ports
}

var nothingRare rare

// own returns the port's rare state, for writing.
func (p *Port) own() *rare {
	if p.rare == &nothingRare {
		p.rare = new(rare)
	}
	return p.rare
}

// newPort returns a port that is the first to have s.
func newPort(l *axle.Loop, s *setup, h Handler) *Port {
	p := &Port{loop: (*core.Loop)(l), setup: s, handler: h, rare: &s.first, local: &s.local}
	p.loop.CheckCaller()
	return p
}

type phase uint8

const (
	dialling  phase = iota
	securing        // in a TLS handshake
	open            // a connection, or a listener for datagrams
	accepting       // a stream listener
	ended           // the socket is closed, and the last event is due
	over            // the last event was heard
)

// input is the receiving half of a port.
type input struct {
	data  []byte        // what Data shows
	store *buffer.Chunk // holds data, unless that is empty or lent by the driver
	ahead buffer.Queue  // received, and not yet announced

	sought   string // the delimiter of the last Until
	searched int    // how much of data cannot hold its start
}

type inputFlags struct {
	once, standing bool // requests for input
	receiving      bool // the driver's flow is on
	drained        bool // the driver has nothing more to give
	heard          bool // bytes arrived since the last send, or a closing port's last look
	eofHeard       bool
}

// output is the sending half of a port.
type output struct {
	out    buffer.Queue // for the driver
	queued int          // the user's bytes that have not gone to the kernel
}

type outputFlags struct {
	sending     bool // the driver holds the head of out
	sentAny     bool
	unannounced bool // a Write awaits its Wrote
	writeClosed bool // by CloseWrite
	shut        bool // the end of the stream was sent
}

// SetHandler replaces the handler, from the next event on. A listener passes
// its handler to the ports that it accepts afterwards. Call it on the loop.
func (p *Port) SetHandler(h Handler) {
	p.loop.CheckCaller()
	p.handler = h
}

// Err returns why the port failed, or nil if it did not. Call it on the loop.
func (p *Port) Err() error { return p.err }

// SetValue stores one value of the user's with the port. Call it on the loop.
func (p *Port) SetValue(v any) {
	p.loop.CheckCaller()
	p.value = v
}

// Value returns what SetValue stored, or nil. Call it on the loop.
func (p *Port) Value() any { return p.value }

func (p *Port) datagram() bool { return p.setup.traits().Datagram }

func (p *Port) listens() bool { return p.setup.listener != nil && p.setup.listener.port == p }

func (p *Port) pool() *buffer.Pool { return p.loop.Buffers() }

// engine is a Port as the loop sees it, with methods that users must not have.
type engine Port

// Complete takes a result from the driver.
func (e *engine) Complete(c *driver.Completion) {
	p := (*Port)(e)
	switch c.Op {
	case driver.Accepted:
		p.setup.listener.accepted(c)
		return
	case driver.Received:
		p.received(c)
	case driver.Sent:
		p.sending = false
		p.sent(c.N, c.Err)
		if !p.idle() {
			p.touch()
		}
	case driver.Writable:
		p.sending = false
		p.touch()
	}
	p.advance()
}

// Flush sends what the turn wrote, and announces what calls have made due.
func (e *engine) Flush() {
	p := (*Port)(e)
	p.announce()
	p.dirty = false
	p.transmit()
	p.advance()
}

// touch has the loop flush the port. Calls from the user do no more than that,
// so that none of them invokes a handler.
func (p *Port) touch() {
	if !p.dirty {
		p.dirty = true
		p.loop.FlushLater((*engine)(p))
	}
}

// advance is how the loop ends each visit to a port.
func (p *Port) advance() {
	p.announce()
	p.settle()
}

// settle brings the driver and the timer into line with what the port wants now.
func (p *Port) settle() {
	if p.phase == open {
		p.updateFlow()
	}
	p.retime()
	if p.hasEvents() {
		p.touch()
	}
}
