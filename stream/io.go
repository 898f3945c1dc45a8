package stream

import (
	"errors"
	"io"

	"github.com/axle/axle/port"
)

// Read waits for input and copies what fits into b. At the end of the peer's
// stream it returns io.EOF, and bytes that arrived before a failure come before
// its error. With datagrams it returns one, cut to fit. A read that times out
// loses no byte. Call it from a coroutine.
func (c *Conn) Read(b []byte) (int, error) {
	data, err := c.Peek(min(len(b), 1))
	if err != nil || len(b) == 0 {
		return 0, err
	}
	n := copy(b, data)
	if c.datagrams {
		c.Consume(len(data))
	} else {
		c.Consume(n)
	}
	return n, nil
}

// Peek waits until n bytes are unread, or a datagram is, and returns all that
// is unread without copying or consuming it. If it cannot get them it returns
// what there is, with the error that Read would give next. Asking for more than
// Options.ReadLimit fails the connection. The slice is valid until Consume, Read
// or the coroutine's next wait. Call it from a coroutine.
func (c *Conn) Peek(n int) ([]byte, error) {
	err := c.check("read", &c.reader)
	if errors.Is(err, errNoCoroutine) {
		return nil, err // The caller may be another goroutine, which must not look at the port.
	}
	for err == nil && len(c.port.Data()) < n && !c.unread {
		err = c.fill()
	}
	return c.port.Data(), err
}

// Consume drops the first n of the bytes that Peek returned. It panics if there
// are fewer. Call it on the loop.
func (c *Conn) Consume(n int) {
	c.port.Consume(n)
	c.unread = c.unread && len(c.port.Data()) > 0
}

// fill waits for the port's next news for a reader.
func (c *Conn) fill() error {
	if c.eof && !c.closed {
		return io.EOF
	}
	if err := c.gone("read"); err != nil {
		return err
	}
	_ = c.port.Receive() // It fails only on a port whose last event is coming.
	err := c.wait("read", &c.reader)
	if err != nil {
		_ = c.port.SetReceiving(false) // Likewise.
	}
	return err
}

// Write queues b, and waits whenever the peer is too slow to take it, though one
// that takes nothing for Options.WriteTimeout fails the connection. While there
// is room it does not wait, and so works in a cancelled coroutine too. As with a
// kernel's buffer, success does not say that the bytes have arrived. With datagrams,
// b is one. Call it from a coroutine.
func (c *Conn) Write(b []byte) (int, error) {
	if err := c.check("write", &c.writer); err != nil {
		return 0, err
	}
	for written := 0; ; {
		piece := b[written:]
		if !c.datagrams {
			piece = piece[:min(len(piece), c.window-c.port.Queued())]
		}
		n, err := c.port.Write(piece)
		written += n
		switch {
		case errors.Is(err, port.ErrFull) && c.port.Queued() > 0:
		case err != nil:
			return written, c.explain("write", err)
		case written == len(b):
			return written, nil
		}
		if err := c.wait("write", &c.writer); err != nil {
			return written, err
		}
	}
}
