package coconn

import (
	"errors"
	"io"

	"github.com/axle/axle/port"
)

// Read waits for input and copies what fits into b. Bytes that arrived before a failure come before its error.
func (c *Conn) Read(b []byte) (int, error) {
	data, err := c.Peek(min(len(b), 1))
	if err != nil || len(b) == 0 {
		return 0, err
	}
	n := copy(b, data)
	if c.Datagrams {
		c.Consume(len(data))
	} else {
		c.Consume(n)
	}
	return n, nil
}

// Peek waits until n bytes are unread, or a datagram is, and returns all that is unread. With Settings.ReadAhead, n
// must not be above that.
func (c *Conn) Peek(n int) ([]byte, error) {
	if c.Loop.Coroutine() == nil {
		return nil, ErrNoCoroutine // The caller may be another goroutine, which must not look at the port.
	}
	err := c.check("read", &c.Reader)
	if err == nil && !c.has(n) {
		err = c.fill(n)
	}
	return c.Port.Data(), err
}

func (c *Conn) has(n int) bool { return len(c.Port.Data()) >= n || c.unread }

func (c *Conn) fill(n int) error {
	silentBy := c.Deadline(c.MaxSilence)
	for !c.has(n) {
		if c.eof && !c.closed {
			return io.EOF
		}
		if c.ReadAhead == 0 {
			_ = c.Port.Receive() // It fails only on a port whose last event is coming.
		}
		if err := c.Wait("read", &c.Reader, silentBy); err != nil {
			if c.ReadAhead == 0 {
				_ = c.Port.SetReceiving(false) // Likewise.
			}
			return err
		}
	}
	return nil
}

// Consume drops the first n of the unread bytes.
func (c *Conn) Consume(n int) {
	c.Port.Consume(n)
	if len(c.Port.Data()) > 0 {
		return
	}
	c.unread = false
	if c.paused {
		c.SetPaused(false)
	}
}

// SetPaused stops or starts reading ahead. The owner of a connection with Settings.ReadAhead starts it.
func (c *Conn) SetPaused(paused bool) {
	c.paused = paused
	_ = c.Port.SetReceiving(!paused) // It fails only on a port whose last event is coming.
}

// Write queues b, and waits whenever a window's worth is queued.
func (c *Conn) Write(b []byte) (int, error) {
	if err := c.check("write", &c.Writer); err != nil {
		return 0, err
	}
	for written := 0; ; {
		piece := b[written:]
		if !c.Datagrams {
			piece = piece[:min(len(piece), c.Window-c.Port.Queued())]
		}
		n, err := c.Port.Write(piece)
		written += n
		switch {
		case err == nil && written == len(b):
			return written, nil
		case err == nil, errors.Is(err, port.ErrFull) && c.Port.Queued() > 0:
		default:
			return written, c.explain("write", err)
		}
		if err := c.Wait("write", &c.Writer, 0); err != nil {
			return written, err
		}
	}
}
