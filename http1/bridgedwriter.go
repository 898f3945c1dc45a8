package http1

import (
	"bufio"
	"cmp"
	"errors"
	"maps"
	"net"
	"net/http"
	"time"

	"github.com/axle/axle/internal/core"
)

// bridgedBufferSize is how much a Blocking handler writes before the loop hears of it.
const bridgedBufferSize = 16 << 10

// bridgedWriter is the ResponseWriter under Blocking. Each trip to the loop takes two turns, so it holds the header
// and small writes back. Most responses make no trip at all: the loop sends them when the handler has returned.
type bridgedWriter struct {
	bridge
	inner http.ResponseWriter
	over  bool // the handler has returned; only the loop uses this

	header   http.Header
	status   int
	unsent   http.Header // the header as it stood at WriteHeader, until the loop has it
	room     int64       // what Content-Length still allows; negative if there is none
	buffer   []byte
	err      error // of the write that failed
	hijacked bool
}

func newBridgedWriter(l *core.Loop, inner http.ResponseWriter) *bridgedWriter {
	return &bridgedWriter{bridge: bridge{l}, inner: inner, header: inner.Header().Clone()}
}

func (w *bridgedWriter) Header() http.Header { return w.header }

func (w *bridgedWriter) WriteHeader(status int) {
	if w.status != 0 || w.hijacked {
		w.loop.Logger().Warn("http1: a late call of WriteHeader is ignored", "status", status, "first", w.status)
		return
	}
	if isInterim(status) {
		_ = w.use(func() error { // The next Write gives the error too.
			w.sendHeader(status, w.header)
			return nil
		})
		return
	}
	w.status, w.unsent = status, w.header.Clone()
	w.room, _ = declaredLength(w.header["Content-Length"])
}

func (w *bridgedWriter) Write(b []byte) (int, error) {
	if w.hijacked {
		return 0, http.ErrHijacked
	}
	w.defaultStatus()
	switch {
	case w.err != nil:
		return 0, w.err
	case len(b) > 0 && !allowsBody(w.status):
		return 0, http.ErrBodyNotAllowed
	case w.room >= 0 && int64(len(b)) > w.room:
		return 0, http.ErrContentLength
	}
	w.room -= int64(len(b))
	if len(w.buffer)+len(b) <= bridgedBufferSize {
		w.buffer = append(w.buffer, b...)
		return len(b), nil
	}
	n := 0
	w.err = w.deliverAnd(func() (err error) {
		n, err = w.inner.Write(b)
		return err
	})
	return n, w.err
}

func (w *bridgedWriter) defaultStatus() {
	if w.status == 0 {
		w.WriteHeader(http.StatusOK)
	}
}

// Flush implements http.Flusher.
func (w *bridgedWriter) Flush() { _ = w.FlushError() } // The next Write gives the error too.

// FlushError is for http.ResponseController, as are the three methods after it.
func (w *bridgedWriter) FlushError() error {
	if w.hijacked {
		return http.ErrHijacked
	}
	w.defaultStatus()
	err := w.deliverAnd(w.control().Flush)
	if !errors.Is(err, http.ErrNotSupported) {
		w.err = cmp.Or(w.err, err)
	}
	return err
}

func (w *bridgedWriter) SetReadDeadline(t time.Time) error {
	return w.use(func() error { return w.control().SetReadDeadline(t) })
}

func (w *bridgedWriter) SetWriteDeadline(t time.Time) error {
	return w.use(func() error { return w.control().SetWriteDeadline(t) })
}

func (w *bridgedWriter) EnableFullDuplex() error { return w.use(w.control().EnableFullDuplex) }

// Hijack implements http.Hijacker.
func (w *bridgedWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	var conn *bridgedConn
	err := w.deliverAnd(func() error {
		inner, buffered, err := w.control().Hijack()
		if err == nil {
			conn = newBridgedConn(w.bridge, inner, buffered.Reader)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	w.hijacked = true
	return conn, bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn)), nil
}

func (w *bridgedWriter) control() *http.ResponseController {
	return http.NewResponseController(w.inner)
}

// use calls fn on the loop, unless the handler has returned.
func (w *bridgedWriter) use(fn func() error) error {
	return w.call(func() error {
		if w.over {
			return errHandlerReturned
		}
		return fn()
	})
}

// deliverAnd is use, after what was held back has been passed on.
func (w *bridgedWriter) deliverAnd(fn func() error) error {
	return w.use(func() error {
		if err := w.deliver(); err != nil {
			return err
		}
		return fn()
	})
}

// The remaining methods run on the loop, while the handler waits or after it has returned.

func (w *bridgedWriter) deliver() error {
	if w.unsent != nil {
		w.sendHeader(w.status, w.unsent)
		w.unsent = nil
	}
	if len(w.buffer) == 0 {
		return nil
	}
	_, err := w.inner.Write(w.buffer)
	w.buffer = w.buffer[:0]
	return err
}

func (w *bridgedWriter) sendHeader(status int, header http.Header) {
	w.replaceHeader(header)
	w.inner.WriteHeader(status)
}

func (w *bridgedWriter) replaceHeader(header http.Header) {
	clear(w.inner.Header())
	maps.Copy(w.inner.Header(), header)
}

// finish passes on the rest, and the header as it stands now, which has the trailers.
func (w *bridgedWriter) finish() {
	switch {
	case w.hijacked:
	case w.status == 0:
		w.replaceHeader(w.header)
	default:
		_ = w.deliver() // A failure has broken the connection.
		maps.Copy(w.inner.Header(), w.header)
	}
}
