package websocket

import (
	"net"
	"time"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/coconn"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/upgrade"
	"github.com/axle/axle/port"
)

// Message is a text or a run of bytes. Any goroutine may use it.
type Message struct {
	// Binary is false for a text, which is always valid UTF-8.
	Binary bool
	Data   []byte
}

func (m Message) opcode() opcode {
	if m.Binary {
		return opBinary
	}
	return opText
}

// Conn is a WebSocket connection; [Accept] and [Dial] make one. It lasts until either end closes it, it fails, or its
// loop closes, and then frees itself. Use it on the loop.
//
// A connection ends with one error, which [Conn.Receive] or the handler gets after the last message. That is a
// [*CloseError] after a closing handshake. Any other error means that messages may have been lost on the way.
type Conn struct {
	loop        *core.Loop
	port        *port.Port
	member      upgrade.Member
	subprotocol string
	decoder     decoder
	handler     func(Message, error)
	*backlog    // only to read; write through ownBacklog

	maxQueued    int
	pingInterval time.Duration
	timer        core.Timer // for the next ping, or for the end of closing

	state      state
	isClient   bool
	holding    bool // held is a message
	paused     bool // the port is not receiving, because of that
	decoding   bool
	sending    bool // a message has been queued since the queue was last empty
	inputEnded bool // the port has nothing more to announce
	pinged     bool // at the last interval
	heard      bool // input has come since then
}

// backlog is all that waits to be taken or sent, and who waits for it. An idle connection with a handler has none of
// that, and points to noBacklog, which keeps it small.
type backlog struct {
	early    []byte           // input that came with the handshake, and precedes the port's
	held     Message          // what neither a handler nor a receiver has taken yet
	receiver core.Coroutine   // while it waits in Receive
	waiters  []core.Coroutine // in WaitForRoom, the longest waiting first
	owedPong []byte           // the payload of the latest ping that found the queue long, or nil

	err          error // set in state ended
	errDelivered bool  // to the handler
}

var noBacklog backlog

func (c *Conn) ownBacklog() *backlog {
	if c.backlog == &noBacklog {
		c.backlog = new(backlog)
	}
	return c.backlog
}

type state uint8

const (
	open    state = iota
	closing       // this end has sent its close frame, and waits for the peer's
	ended         // nothing more is sent or delivered, though the port may still be closing
)

// newConn takes over a connection whose handshake is done, or queued.
func newConn(h upgrade.Handover, subprotocol string, o *Options) *Conn {
	c := &Conn{
		loop: h.Loop, port: h.Port, subprotocol: subprotocol, isClient: h.Roster == nil, inputEnded: h.EOF,
		maxQueued: o.MaxQueued, pingInterval: o.PingInterval, backlog: &noBacklog,
	}
	c.decoder = decoder{maxMessage: o.MaxMessage, masked: !c.isClient}
	c.port.SetHandler(c.hear)
	c.setPaused(false)
	c.setTimer(c.pingInterval)
	if len(h.Input) > 0 {
		c.ownBacklog().early = h.Input
	}
	c.decodeLater()
	if !c.isClient {
		h.Roster.Join(&c.member, (*protocol)(c))
	}
	return c
}

// hear is the handler of the port.
func (c *Conn) hear(e port.Event) bool {
	switch e.Kind {
	case port.Read:
		c.heard = true
	case port.Wrote:
		c.queueEmptied()
		return false
	case port.EOF:
		c.inputEnded = true
	case port.Close, port.Failed:
		c.inputEnded = true
		c.timer.Cancel()
		c.member.Leave()
		c.releaseWaiters()
	}
	c.decodeInput()
	return false
}

// Subprotocol returns the subprotocol that the handshake chose, or the empty string. Call it on the loop.
func (c *Conn) Subprotocol() string { return c.subprotocol }

// RemoteAddr returns the peer's address. Call it on the loop.
func (c *Conn) RemoteAddr() net.Addr { return c.port.RemoteAddr() }

// caller returns the coroutine that calls a method which waits.
func (c *Conn) caller(co *coro.Co) (core.Coroutine, error) {
	self := c.loop.Coroutine()
	if self == nil || co == nil || (*core.Loop)(co.Loop()) != c.loop {
		return nil, coconn.ErrNoCoroutine
	}
	return self, nil
}
