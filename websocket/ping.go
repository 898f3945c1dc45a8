package websocket

import "time"

// longQueue is the length of the send queue from which no ping or pong joins it.
const longQueue = 16 << 10

// answerPing queues a pong. A peer that sends pings and reads nothing would make the queue grow, so behind a long queue
// only the latest ping is answered, later (RFC 6455, section 5.5.3).
func (c *Conn) answerPing(payload []byte) {
	if c.port.Queued() < min(longQueue, c.maxQueued) {
		c.sendOwedPong()
		_ = c.writeFrame(opPong, payload) // The port reports its own failure.
		return
	}
	b := c.ownBacklog()
	if b.owedPong == nil {
		b.owedPong = make([]byte, 0, maxControlPayload)
	}
	b.owedPong = append(b.owedPong[:0], payload...)
}

func (c *Conn) sendOwedPong() {
	if c.owedPong != nil && c.state == open {
		_ = c.writeFrame(opPong, c.owedPong) // The port reports its own failure.
		c.ownBacklog().owedPong = nil
	}
}

// checkPeer runs once in each ping interval. It drops a peer that has been silent since the last ping, and pings any other.
func (c *Conn) checkPeer() {
	if c.pinged && !c.heard && !c.paused {
		c.abort(errPingIgnored)
		return
	}
	// Behind a long queue a ping would be late through no fault of the peer's. The port's own timeout then drops a peer
	// that takes nothing.
	c.pinged, c.heard = c.port.Queued() < min(longQueue, c.maxQueued), false
	if c.pinged {
		_ = c.writeFrame(opPing, nil) // The port reports its own failure.
	}
	c.setTimer(c.pingInterval)
}

// setTimer has timeUp called after d, or never if d is negative.
func (c *Conn) setTimer(d time.Duration) {
	c.timer.Cancel()
	if d > 0 {
		c.timer = c.loop.After(d, c.timeUp)
	}
}

func (c *Conn) timeUp() {
	if c.state == open {
		c.checkPeer()
		return
	}
	c.end(errCloseIgnored)
	c.closePort()
}
