package http1

import (
	"net"
	"time"

	"github.com/axle/axle"
)

// rawConn is a wire as users get it, from Hijack and from httptrace. Like a stream.Conn, it is for the loop's
// coroutines.
type rawConn struct{ *wire }

var _ net.Conn = rawConn{}

func (c rawConn) Close() error {
	if c.stopped != nil {
		return c.opError("close", net.ErrClosed)
	}
	c.close()
	return nil
}

// CloseWrite ends this side's stream after what is queued.
func (c rawConn) CloseWrite() error { return c.explain(c.port.CloseWrite()) }

func (c rawConn) LocalAddr() net.Addr  { return c.port.LocalAddr() }
func (c rawConn) RemoteAddr() net.Addr { return c.port.RemoteAddr() }

func (c rawConn) SetDeadline(t time.Time) error {
	if err := c.SetReadDeadline(t); err != nil {
		return err
	}
	return c.SetWriteDeadline(t)
}

// SetReadDeadline takes the place of the limit on silence.
func (c rawConn) SetReadDeadline(t time.Time) error {
	c.maxSilence = 0
	return c.limit(&c.reader, t)
}

func (c rawConn) SetWriteDeadline(t time.Time) error { return c.limit(&c.writer, t) }

func (c rawConn) limit(d *direction, t time.Time) error {
	c.loop.CheckCaller()
	if c.stopped != nil {
		return c.opError("set", net.ErrClosed)
	}
	d.by = 0
	if !t.IsZero() {
		// Zero would mean no deadline, and a simulated clock stands at zero until it first moves.
		if d.by = c.loop.Deadline(t.Sub((*axle.Loop)(c.loop).Now())); d.by == 0 {
			d.by = -1
		}
	}
	c.wakeLater(d)
	return nil
}
