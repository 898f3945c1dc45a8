package websocket

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/core"
)

// maskingPiece is how much of a payload a client masks at a time.
const maskingPiece = 32 << 10

// Send queues a copy of m, which leaves at the end of the turn. It never waits. The error is [ErrFull] if the peer is too
// far behind: then skip the message, close the connection, or wait with [Conn.WaitForRoom]. Once the connection is
// closing, the error matches net.ErrClosed. Call Send on the loop.
func (c *Conn) Send(m Message) error {
	if !m.Binary && !utf8.Valid(m.Data) {
		return errTextIsNotUTF8
	}
	if err := c.beginSend(len(m.Data)); err != nil {
		return err
	}
	return c.writeFrame(m.opcode(), m.Data)
}

// Prepared is a message that is checked and framed already; [Prepare] makes one. It never changes, so the connections of
// any number of loops may share it.
type Prepared struct {
	opcode         opcode
	frame, payload []byte // the second is the end of the first
}

// Prepare frames a copy of m, for [Conn.SendPrepared]. It fails if m is a text that is not UTF-8. Any goroutine may call
// it.
func Prepare(m Message) (*Prepared, error) {
	if !m.Binary && !utf8.Valid(m.Data) {
		return nil, errTextIsNotUTF8
	}
	frame := append(appendHeader(make([]byte, 0, maxHeader+len(m.Data)), m.opcode(), len(m.Data)), m.Data...)
	return &Prepared{opcode: m.opcode(), frame: frame, payload: frame[len(frame)-len(m.Data):]}, nil
}

// SendPrepared is [Conn.Send] for a message that goes to many connections. Without TLS, a server sends a long one from
// p's own memory. Call it on the loop.
func (c *Conn) SendPrepared(p *Prepared) error {
	if err := c.beginSend(len(p.payload)); err != nil {
		return err
	}
	if c.isClient {
		return c.writeFrame(p.opcode, p.payload)
	}
	if _, err := c.port.WriteShared(p.frame); err != nil {
		return errClosed
	}
	return nil
}

// Queued returns how many bytes wait to be sent, as Options.MaxQueued counts them. Call it on the loop.
func (c *Conn) Queued() int { return c.port.Queued() }

// WaitForRoom waits until nothing is queued, so that the next message is accepted whatever its size. Several coroutines
// that wait take turns. Once the connection is closing, the error matches net.ErrClosed. Only co itself may call it.
func (c *Conn) WaitForRoom(co *coro.Co) error {
	self, err := c.caller(co)
	if err != nil {
		return err
	}
	isSelf := func(other core.Coroutine) bool { return other == self }
	for c.state == open && c.port.Queued() > 0 {
		b := c.ownBacklog()
		b.waiters = append(b.waiters, self)
		err := self.Suspend()
		b.waiters = slices.DeleteFunc(b.waiters, isSelf)
		if err != nil {
			return err
		}
	}
	if c.state != open || c.port.Err() != nil || c.loop.Closing() {
		return errClosed
	}
	return nil
}

// queueEmptied lets the waiters go on, one after the other, until one of them has sent something.
func (c *Conn) queueEmptied() {
	c.sending = c.sending && c.port.Queued() > 0
	for len(c.waiters) > 0 && c.port.Queued() == 0 {
		next := c.waiters[0]
		c.ownBacklog().waiters = slices.Delete(c.waiters, 0, 1)
		next.Wake()
	}
	c.sendOwedPong()
}

func (c *Conn) releaseWaiters() {
	for _, waiter := range c.waiters {
		c.loop.Defer(waiter.Wake)
	}
}

// beginSend refuses a message of that size, or makes ready for it. The answer to the handshake, pings and pongs are no
// sign of a slow peer, so by themselves they keep no message out.
func (c *Conn) beginSend(size int) error {
	switch queued := c.port.Queued(); {
	case c.state != open:
		return errClosed
	case c.sending && queued > 0 && size > c.maxQueued-queued-maxHeader:
		return ErrFull
	}
	c.sending = true
	c.sendOwedPong()
	return nil
}

// writeFrame queues a frame. The port has no limit of its own, so it refuses either all of the writes or none.
func (c *Conn) writeFrame(op opcode, payload []byte) error {
	var room [maxHeader]byte
	header := appendHeader(room[:0], op, len(payload))
	if c.isClient {
		return c.writeMasked(header, payload)
	}
	if _, err := c.port.Write(header); err != nil {
		return errClosed
	}
	_, _ = c.port.Write(payload)
	return nil
}

func (c *Conn) writeMasked(header, payload []byte) error {
	var random [4]byte
	c.loop.FillUnpredictable(random[:])
	header[1] |= maskBit
	if _, err := c.port.Write(append(header, random[:]...)); err != nil {
		return errClosed
	}
	key := maskKey(binary.LittleEndian.Uint32(random[:]))
	for piece := range slices.Chunk(payload, maskingPiece) {
		masked := c.loop.Buffers().Append(nil, piece)
		key = key.apply(masked.Data)
		_, _ = c.port.Write(masked.Data)
		c.loop.Buffers().Put(masked)
	}
	return nil
}
