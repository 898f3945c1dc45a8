package http1

import (
	"errors"
	"fmt"
	"mime/multipart"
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
	isHead, isConnect, isHTTP10, wantsKeepAlive10, wantsClose, expectsOther bool

	committed  bool // the head has gone to the connection
	chunked    bool
	closeAfter bool
	fullDuplex bool
	writing    bool // a coroutine is inside a call that may wait
	ended      bool
	unframed   bool // only the end of the connection shows the end of the body
	whole      bool // all of it is queued

	blocking bool // the handler runs under Blocking
	left     bool // the client was found to have left
	canceled bool // and the handler's waits were ended for that
}

// begin ties the response to its request.
func (r *response) begin(w *worker, c *conn, req *http.Request) {
	r.worker, r.conn, r.request, r.length, r.ctx.response = w, c, req, -1, r
	r.isHead = req.Method == http.MethodHead
	*req = *req.WithContext(&r.ctx) // in place, because the body stores the trailers in this very Request
	req.RemoteAddr, req.TLS = c.remote, c.tls
	w.out.Reset((*bodyWriter)(r))
}

// noteDemands notes what a request that is not plain asks for.
func (r *response) noteDemands(head []byte) {
	req := r.request
	connection, expect := first(req.Header["Connection"]), first(req.Header["Expect"])
	r.isHTTP10, r.isConnect = req.ProtoMinor == 0, req.Method == http.MethodConnect
	faulty := hasFaultyFraming(head, !r.isHTTP10, req.TransferEncoding)
	r.wantsClose = req.Close || hasToken(connection, "close") || faulty
	r.wantsKeepAlive10 = r.isHTTP10 && hasToken(connection, "keep-alive") && !faulty
	expects := hasToken(expect, "100-continue")
	r.expectsOther = expect != "" && !expects
	if req.Body != http.NoBody {
		expects = expects && !r.isHTTP10
		r.body = &requestBody{response: r, inner: req.Body, left: req.ContentLength, expects: expects, mayContinue: expects}
		req.Body = r.body
	}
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
	case isInterim(status):
		r.inform(status)
	default:
		r.setStatus(status)
	}
}

// isInterim reports whether another response follows one of this status. It panics if the status is invalid.
func isInterim(status int) bool {
	if status < 100 || status > 999 {
		panic(fmt.Sprintf("http1: WriteHeader with the invalid status %d", status))
	}
	return status < 200 && status != http.StatusSwitchingProtocols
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
	r.whole = err == nil && !r.cutShort()
	tooShort := r.length >= 0 && r.written != r.length && !r.isHead && allowsBody(r.status)
	return r.whole && !r.closeAfter && !tooShort && (r.body == nil || r.body.discard())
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
		if r.unframed && r.committed && !r.whole {
			c.Abort(nil) // An orderly end would make half a body pass for all of it.
		}
	}
	removeForm(r.conn.server, r.request, nil)
}

// removeForm removes the temporary files of a request's form, unless that form is somebody else's to remove.
func removeForm(s *Server, req *http.Request, others *multipart.Form) {
	if form := req.MultipartForm; form != nil && form != others {
		if err := form.RemoveAll(); err != nil {
			s.loop.Logger().Warn("http1: the files of a form were not removed", "err", err)
		}
	}
}
