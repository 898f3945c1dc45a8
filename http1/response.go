package http1

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/axle/axle/internal/coconn"
)

var errHandlerReturned = errors.New("http1: the handler of this response has returned")

// response is the http.ResponseWriter of one request. Its buffers are the worker's.
type response struct {
	worker  *worker
	conn    *conn
	request *http.Request
	body    *requestBody // nil if the request has none
	header  http.Header
	ctx     requestContext

	status  int   // zero until WriteHeader
	length  int64 // of the body, as declared; negative if unknown
	written int64
	dropped int // of the body of a response to HEAD, since the loop last had a turn

	// What the request asked for, before the handler could change it.
	isHead, isHTTP10, wantsKeepAlive10, wantsClose bool

	committed  bool // the head has gone to the connection
	chunked    bool
	closeAfter bool
	fullDuplex bool
	writing    bool // a coroutine is inside a call that may wait
	ended      bool
}

func newResponse(w *worker, c *conn, req *http.Request) *response {
	connection := first(req.Header["Connection"])
	r := &response{
		worker: w, conn: c, request: req, length: -1,
		isHead: req.Method == http.MethodHead, isHTTP10: req.ProtoMinor == 0, wantsClose: req.Close || hasToken(connection, "close"),
	}
	r.wantsKeepAlive10 = r.isHTTP10 && hasToken(connection, "keep-alive")
	r.ctx.response = r
	*req = *req.WithContext(&r.ctx) // in place, because the body stores the trailers in this very Request
	req.RemoteAddr, req.TLS = c.remote, c.tls
	if req.Body != http.NoBody {
		expects := !r.isHTTP10 && hasToken(first(req.Header["Expect"]), "100-continue")
		r.body = &requestBody{response: r, inner: req.Body, left: req.ContentLength, expects: expects, mayContinue: expects}
		req.Body = r.body
	}
	w.out.Reset((*bodyWriter)(r))
	return r
}

func (r *response) Header() http.Header {
	if r.header == nil {
		r.header = http.Header{}
	}
	return r.header
}

// admit refuses a call that would use what is no longer, or not now, the caller's.
func (r *response) admit() error {
	switch {
	case r.conn.Loop.Coroutine() == nil:
		return coconn.ErrNoCoroutine
	case r.conn.hijacked:
		return http.ErrHijacked
	case r.ended:
		return errHandlerReturned
	case r.writing:
		return coconn.ErrBusy
	}
	return nil
}

func (r *response) WriteHeader(status int) {
	err := r.admit()
	switch {
	case err != nil:
		r.conn.Loop.Logger().Warn("http1: a call of WriteHeader is ignored", "status", status, "err", err)
	case r.status != 0:
		r.conn.Loop.Logger().Warn("http1: a second call of WriteHeader is ignored", "status", status, "first", r.status)
	case status < 100 || status > 999:
		panic(fmt.Sprintf("http1: WriteHeader with the invalid status %d", status))
	case status < 200 && status != http.StatusSwitchingProtocols:
		r.inform(status)
	default:
		r.setStatus(status)
	}
}

func (r *response) Write(b []byte) (int, error) {
	if err := r.beginWrite(len(b)); err != nil {
		return 0, err
	}
	defer r.endWrite()
	return r.worker.out.Write(b)
}

// WriteString implements io.StringWriter.
func (r *response) WriteString(s string) (int, error) {
	if err := r.beginWrite(len(s)); err != nil {
		return 0, err
	}
	defer r.endWrite()
	return r.worker.out.WriteString(s)
}

func (r *response) beginWrite(n int) error {
	if err := r.admit(); err != nil {
		return err
	}
	if r.status == 0 {
		r.setStatus(http.StatusOK)
	}
	if n > 0 && !allowsBody(r.status) {
		return http.ErrBodyNotAllowed
	}
	r.written += int64(n)
	if n > 0 && r.length >= 0 && r.written > r.length {
		return http.ErrContentLength
	}
	r.writing = true
	return nil
}

func (r *response) endWrite() { r.writing = false }

// Flush implements http.Flusher.
func (r *response) Flush() { _ = r.FlushError() } // The next Write gives the error too.

// FlushError queues what was written. It leaves at the end of the loop's turn, so once the handler waits or returns.
func (r *response) FlushError() error {
	if err := r.beginWrite(0); err != nil {
		return err
	}
	defer r.endWrite()
	if err := r.worker.out.Flush(); err != nil || r.committed {
		return err
	}
	return r.commit(nil, false)
}

// SetReadDeadline is for http.ResponseController.
func (r *response) SetReadDeadline(t time.Time) error {
	if r.ended {
		return errHandlerReturned
	}
	return r.conn.SetReadDeadline(t)
}

// SetWriteDeadline is for http.ResponseController.
func (r *response) SetWriteDeadline(t time.Time) error {
	if r.ended {
		return errHandlerReturned
	}
	return r.conn.SetWriteDeadline(t)
}

// EnableFullDuplex is for http.ResponseController.
func (r *response) EnableFullDuplex() error {
	r.fullDuplex = true
	return nil
}

// Hijack implements http.Hijacker. The reader, which may hold input, goes with the connection.
func (r *response) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	err := r.admit()
	if err == nil && r.status != 0 {
		err = r.FlushError()
	}
	if err != nil {
		return nil, nil, err
	}
	c := r.conn
	if !c.Ended() {
		c.server.forget(c)
	}
	r.forgoContinue()
	c.hijacked, c.current, r.worker.retired = true, nil, true
	c.ClearLimits()
	raw := &c.Conn
	return raw, bufio.NewReadWriter(r.worker.in.Reader, bufio.NewWriter(raw)), nil
}

func (r *response) forgoContinue() {
	if r.body != nil {
		r.body.mayContinue = false
	}
}

// finish sends the rest of the response, and reports whether the connection can take another request.
func (r *response) finish() bool {
	if r.status == 0 {
		r.setStatus(http.StatusOK)
	}
	r.ended = true
	err := r.worker.out.Flush()
	if err == nil && !r.committed {
		err = r.commit(nil, true)
	}
	if err == nil && r.chunked {
		err = r.send(r.lastChunk())
	}
	cutShort := r.length >= 0 && r.written != r.length && !r.isHead && allowsBody(r.status)
	return err == nil && !r.closeAfter && !cutShort && (r.body == nil || r.body.discard())
}

// end takes the worker's buffers away from whatever the handler has left behind.
func (r *response) end() {
	r.ended = true
	if r.body != nil {
		r.body.closed = true
	}
	if r.writing || r.body != nil && r.body.reading {
		r.worker.retired = true
	}
	if c := r.conn; !c.hijacked {
		c.ClearLimits()
	}
	if form := r.request.MultipartForm; form != nil {
		if err := form.RemoveAll(); err != nil {
			r.conn.Loop.Logger().Warn("http1: the files of a form were not removed", "err", err)
		}
	}
}
