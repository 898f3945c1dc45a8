package websocket

import (
	"bytes"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/coconn"
)

// Receive waits for the next message, whose Data the caller may keep. Once the connection has ended, every call returns
// its error. If the wait ends early, as under Co.Within, Receive returns the cause and nothing is lost. Only co itself
// may call it, and only one coroutine at a time.
//
// A message that nobody takes stops the connection from reading, which slows the peer. Pings and a close frame behind
// that message wait too. So a program that only sends should still call [Conn.Handle].
func (c *Conn) Receive(co *coro.Co) (Message, error) {
	self, err := c.caller(co)
	switch {
	case err != nil:
		return Message{}, err
	case c.receiver != nil:
		return Message{}, coconn.ErrBusy
	}
	for c.handler == nil {
		c.decodeInput()
		switch {
		case c.holding:
			m := c.takeHeld()
			c.decodeLater()
			return m, nil
		case c.state == ended:
			return Message{}, c.err
		}
		c.ownBacklog().receiver = self
		err := self.Suspend()
		c.ownBacklog().receiver = nil
		if err != nil {
			return Message{}, err
		}
	}
	return Message{}, errHasHandler
}

// Handle has fn called on the loop with each message, in order, and last of all once with the connection's error. The
// message's Data is valid only during the call. fn must not block. A later call of Handle replaces fn, and [Conn.Receive]
// fails from now on. Handle panics if fn is nil. Call it on the loop.
func (c *Conn) Handle(fn func(Message, error)) {
	if fn == nil {
		panic("websocket: Handle with a nil function")
	}
	c.loop.CheckCaller()
	c.handler = fn
	if c.receiver != nil {
		c.loop.Defer(c.receiver.Wake)
	}
	c.decodeLater()
}

func (c *Conn) takeHeld() Message {
	m := c.held
	c.ownBacklog().held, c.holding = Message{}, false
	return m
}

// decodeLater has decodeInput called from the loop, if it has anything to do. So no method calls the handler itself.
func (c *Conn) decodeLater() {
	if !c.decoding && (c.paused || c.holding || c.inputEnded || c.state == ended || len(c.early)+len(c.port.Data()) > 0) {
		c.loop.Defer(c.decodeInput)
	}
}

// decodeInput acts on the input that has arrived, up to the first message that nobody takes. A receiver is resumed from
// inside it, so it guards against being entered twice.
func (c *Conn) decodeInput() {
	if c.decoding {
		return
	}
	c.decoding = true
	input, used, returned := c.input(), 0, false
	defer func() {
		c.decoding = false
		c.consume(used)
		if !returned { // The handler has panicked.
			c.decodeLater()
		}
	}()
	if c.holding && c.handler != nil {
		c.handler(c.takeHeld(), nil)
	}
	for c.state != ended && !c.holding && used < len(input) {
		out, n, v := c.decoder.next(input[used:])
		used += n
		if v != nil {
			c.reject(v)
		} else if n == 0 {
			break
		}
		c.dispatch(out)
	}
	if c.inputEnded && !c.holding {
		c.lose()
	}
	if c.state == ended {
		used = len(input)
		c.deliverError()
	}
	if c.paused != c.holding {
		c.setPaused(c.holding)
	}
	returned = true
}

// input returns the bytes that have arrived and are not decoded.
func (c *Conn) input() []byte {
	data := c.port.Data()
	if c.early == nil {
		return data
	}
	b := c.ownBacklog()
	b.early = append(b.early, data...)
	c.port.Consume(len(data))
	return b.early
}

func (c *Conn) consume(n int) {
	switch {
	case c.early == nil:
		c.port.Consume(n)
	case n == len(c.early):
		c.ownBacklog().early = nil
	default:
		c.ownBacklog().early = c.early[n:]
	}
}

func (c *Conn) setPaused(paused bool) {
	c.paused, c.pinged = paused, false // The answer to a ping may lie unread.
	_ = c.port.SetReceiving(!paused)   // It fails only on a port whose last event is coming.
}

func (c *Conn) dispatch(out decoded) {
	switch {
	case out.opcode == opClose:
		c.peerClosed(out.payload)
	case c.state != open:
	case out.opcode == opPing:
		c.answerPing(out.payload)
	case out.opcode == opText, out.opcode == opBinary:
		c.deliver(out)
	}
}

func (c *Conn) deliver(out decoded) {
	m := Message{Binary: out.opcode == opBinary, Data: out.payload}
	if c.handler != nil {
		c.handler(m, nil)
		return
	}
	if !out.owned {
		m.Data = bytes.Clone(m.Data)
	}
	c.ownBacklog().held, c.holding = m, true
	if c.receiver != nil {
		c.receiver.Wake()
	}
}

func (c *Conn) deliverError() {
	if c.receiver != nil {
		c.receiver.Wake()
	}
	if c.handler != nil && !c.errDelivered {
		c.ownBacklog().errDelivered = true
		c.handler(Message{}, c.err)
	}
}
