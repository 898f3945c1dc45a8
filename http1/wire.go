package http1

import (
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/port"
)

const (
	// readAhead is how much unread input makes a wire stop asking for more. Below it a wire always asks, and so
	// notices at once that its peer has gone.
	readAhead = 16 << 10
	// window is how much a writer may queue before it waits for the kernel.
	window = 128 << 10
)

var (
	errNoCoroutine = errors.New("http1: the caller is not a coroutine of the loop")
	errBusy        = errors.New("http1: another coroutine is already waiting to do that")
)

// wire lets coroutines read and write a port. Unlike a stream.Conn it leaves the port's events with its owner, who
// can so keep a connection without a coroutine.
type wire struct {
	loop           *core.Loop
	port           *port.Port
	reader, writer direction
	maxSilence     time.Duration // for each wait of a reader; none if zero or less

	stopped error // why this end has given up the connection
	paused  bool  // by readAhead
	eof     bool
	ended   bool // the port has heard its last event
}

// direction is who waits to read or to write, and until when.
type direction struct {
	waiter core.Coroutine
	by     time.Duration // on the loop's clock; none if zero
}

func (d *direction) wake() {
	if d.waiter != nil {
		d.waiter.Wake()
	}
}

// hear takes an event of the port, and resumes whoever waits for it.
func (w *wire) hear(kind port.Kind) {
	switch kind {
	case port.Wrote:
		w.writer.wake()
		return
	case port.Read:
		if len(w.port.Data()) >= readAhead {
			w.setPaused(true)
		}
	case port.EOF:
		w.eof = true
	case port.Close, port.Failed:
		w.ended = true
		w.writer.wake()
	}
	w.reader.wake()
}

func (w *wire) setPaused(paused bool) {
	w.paused = paused
	_ = w.port.SetReceiving(!paused) // It fails only on a port whose last event is coming.
}

// Read waits for input. What arrived before a failure comes before its error.
func (w *wire) Read(b []byte) (int, error) {
	if err := w.admit("read", &w.reader); err != nil || len(b) == 0 {
		return 0, err
	}
	if len(w.port.Data()) == 0 {
		if err := w.awaitInput(); err != nil {
			return 0, err
		}
	}
	n := copy(b, w.port.Data())
	w.consume(n)
	return n, nil
}

func (w *wire) consume(n int) {
	w.port.Consume(n)
	if w.paused && len(w.port.Data()) == 0 {
		w.setPaused(false)
	}
}

func (w *wire) awaitInput() error {
	silentBy := w.deadline(w.maxSilence)
	for len(w.port.Data()) == 0 {
		if w.eof {
			return io.EOF
		}
		if err := w.wait("read", &w.reader, silentBy); err != nil {
			return err
		}
	}
	return nil
}

// Write queues b, and waits whenever a window's worth is queued.
func (w *wire) Write(b []byte) (int, error) {
	if err := w.admit("write", &w.writer); err != nil {
		return 0, err
	}
	for rest := b; len(rest) > 0; {
		var err error
		if room := window - w.port.Queued(); room > 0 {
			var n int
			n, err = w.port.Write(rest[:min(room, len(rest))])
			rest = rest[n:]
		} else {
			err = w.wait("write", &w.writer, 0)
		}
		if err != nil {
			return len(b) - len(rest), w.explain(err)
		}
	}
	return len(b), nil
}

// admit refuses an operation that may not begin.
func (w *wire) admit(op string, d *direction) error {
	switch {
	case w.loop.Coroutine() == nil:
		return errNoCoroutine
	case w.stopped != nil:
		return w.stopped
	case d.waiter != nil:
		return errBusy
	case w.passed(d.by):
		return w.opError(op, os.ErrDeadlineExceeded)
	}
	return nil
}

// wait suspends the caller until something may have changed for its direction. Both the direction's deadline and
// limit, unless that is zero, make it fail.
func (w *wire) wait(op string, d *direction, limit time.Duration) error {
	if d.by != 0 && (limit == 0 || d.by < limit) {
		limit = d.by
	}
	switch {
	case w.stopped != nil:
		return w.stopped
	case w.ended || w.loop.Closed():
		return w.explain(w.opError(op, core.ErrClosed))
	case w.passed(limit):
		return w.opError(op, os.ErrDeadlineExceeded)
	}
	d.waiter = w.loop.Coroutine()
	defer func() { d.waiter = nil }()
	if limit != 0 {
		defer w.loop.At(limit, d.wake).Cancel()
	}
	if err := d.waiter.Suspend(); err != nil {
		return w.opError(op, err)
	}
	return w.stopped
}

// deadline returns when a timeout that starts now ends, or zero for none.
func (w *wire) deadline(timeout time.Duration) time.Duration {
	if timeout <= 0 {
		return 0
	}
	return w.loop.Deadline(timeout)
}

func (w *wire) passed(deadline time.Duration) bool {
	return deadline != 0 && w.loop.Elapsed() >= deadline
}

// explain replaces the refusal of a port that has failed with the reason.
func (w *wire) explain(err error) error {
	if failure := w.port.Err(); failure != nil && errors.Is(err, net.ErrClosed) {
		return failure
	}
	return err
}

func (w *wire) opError(op string, err error) error {
	e := &net.OpError{Op: op, Source: w.port.LocalAddr(), Addr: w.port.RemoteAddr(), Err: err}
	if e.Addr != nil {
		e.Net = e.Addr.Network()
	}
	return e
}

// usable reports whether another message may be sent or expected.
func (w *wire) usable() bool { return w.stopped == nil && !w.ended }

// close sends what is queued, and then closes the connection.
func (w *wire) close() {
	_ = w.port.Close() // It fails only if the port is closing already.
	w.stop(net.ErrClosed)
}

// abort drops the connection at once. Reads and writes fail with cause.
func (w *wire) abort(cause error) {
	w.port.Abort()
	w.stop(cause)
}

func (w *wire) stop(cause error) {
	if w.stopped == nil {
		w.stopped = cause
		w.wakeLater(&w.reader)
		w.wakeLater(&w.writer)
	}
}

// wakeLater has a waiter look again, without running it inside the user's call.
func (w *wire) wakeLater(d *direction) {
	if d.waiter != nil {
		w.loop.Defer(d.wake)
	}
}
