package websocket

import (
	"fmt"
	"time"

	"github.com/axle/axle"
)

// closeTimeout is how long a connection waits for the peer's part in closing it.
const closeTimeout = 5 * time.Second

// Close starts the closing handshake, and does not wait for it. Messages that are queued are sent first. Incoming
// messages that nobody has taken yet are dropped. The connection ends with the peer's answer, or after 5 seconds without
// one.
//
// The reason is cut to 123 bytes. A code that RFC 6455 forbids to send is logged, and replaced with
// [CloseInternalError]. Close does nothing to a connection that is closing already. Call it on the loop.
func (c *Conn) Close(code int, reason string) {
	c.loop.CheckCaller()
	if c.state != open {
		return
	}
	if !isSendable(code) && code != CloseNoCode {
		c.loop.Logger().Warn("websocket: Close was given a code that may not be sent, and sends 1011", "code", code)
		code = CloseInternalError
	}
	c.sendClose(code, reason)
	if c.holding {
		c.takeHeld()
	}
	c.setTimer(closeTimeout)
	c.decodeLater()
}

// sendClose queues this end's close frame, unless it has done so before.
func (c *Conn) sendClose(code int, reason string) {
	if c.state == open {
		c.sendOwedPong()
		_ = c.writeFrame(opClose, closePayload(code, reason)) // The port reports its own failure.
		c.state = closing
		c.releaseWaiters()
	}
}

// peerClosed takes the peer's close frame.
func (c *Conn) peerClosed(payload []byte) {
	farewell, v := parseClose(payload)
	if v != nil {
		c.reject(v)
		return
	}
	c.sendClose(farewell.Code, farewell.Reason)
	c.end(farewell)
	if c.isClient && !c.inputEnded {
		c.setTimer(closeTimeout) // The server is to close TCP first (RFC 6455, section 7.1.1).
	} else {
		c.closePort()
	}
}

// reject ends the connection because of the peer's input.
func (c *Conn) reject(v *violation) {
	c.sendClose(v.code, v.reason)
	c.end(v.asError())
	c.closePort()
}

// lose ends a connection whose input has run out.
func (c *Conn) lose() {
	switch {
	case c.port.Err() != nil:
		c.end(fmt.Errorf("websocket: %w", c.port.Err()))
	case c.loop.Closing():
		c.end(axle.ErrClosed)
	default:
		c.end(errNoCloseFrame)
	}
	c.closePort()
}

func (c *Conn) abort(cause error) {
	c.end(cause)
	c.port.Abort()
}

// end settles the connection's error. Only the first call counts.
func (c *Conn) end(err error) {
	if c.state != ended {
		c.state, c.ownBacklog().err, c.decoder.partial = ended, err, nil
		c.timer.Cancel()
		c.releaseWaiters()
		c.decodeLater()
	}
}

// closePort sends what is queued, and then closes the socket.
func (c *Conn) closePort() {
	_ = c.port.Close() // It fails only if the port is closing already.
}

// protocol is a Conn as its server sees it, with methods that users must not have.
type protocol Conn

// GoAway implements upgrade.Protocol.
func (p *protocol) GoAway() { (*Conn)(p).Close(CloseGoingAway, "the server is shutting down") }

// Lingers implements upgrade.Protocol.
func (p *protocol) Lingers() bool { return p.state == ended && p.port.Queued() == 0 }

// Abort implements upgrade.Protocol.
func (p *protocol) Abort(cause error) { (*Conn)(p).abort(fmt.Errorf("websocket: %w", cause)) }
