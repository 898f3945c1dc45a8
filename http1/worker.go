package http1

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"runtime/debug"
	"slices"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/core"
)

// maxSpare is how many workers a server keeps without work.
const maxSpare = 64

// worker is a coroutine and the buffers with which it serves one connection at a time. It is kept for the next,
// because growing a new stack costs more than a small request does. While no handler waits, one serves all.
type worker struct {
	server *Server
	co     *coro.Co
	self   core.Coroutine
	conn   *conn // nil while it is spare

	in      *input
	out     *bufio.Writer // holds a body back until its length is known, or it is too long for that
	plain   plainParser
	fields  fields
	scratch []byte
	retired bool // something else still uses its buffers

	followed      <-chan struct{} // of the context that its waits end with, if that is not the request's own
	stopFollowing func()
}

// assign has a worker serve a connection that has input. A spare one runs at once, and so reads the input in the
// driver's buffer.
func (s *Server) assign(c *conn) {
	if len(s.spare) == 0 {
		w := &worker{server: s, conn: c}
		w.co = coro.Spawn((*axle.Loop)(s.loop), w.run)
		return
	}
	w := s.spare[len(s.spare)-1]
	s.spare = s.spare[:len(s.spare)-1]
	w.conn = c
	w.self.Wake()
}

func (w *worker) run(*coro.Co) error {
	w.self, w.in, w.out = w.server.loop.Coroutine(), newInput(nil), bufio.NewWriterSize(nil, maxUnchunked)
	w.in.headTime = w.server.options.ReadHeaderTimeout
	for {
		w.serve(w.conn)
		if !w.awaitWork() {
			return nil
		}
	}
}

func (w *worker) fit() bool { return !w.retired && w.self.Err() == nil }

// awaitWork reports whether the worker was given another connection.
func (w *worker) awaitWork() bool {
	s := w.server
	if !w.fit() || s.closing || len(s.spare) == maxSpare {
		return false
	}
	w.conn, w.in.conn = nil, nil
	w.in.head, w.scratch = emptied(w.in.head), emptied(w.scratch)
	w.out.Reset(nil)
	s.spare = append(s.spare, w)
	for w.conn == nil {
		if w.self.Suspend() == nil {
			continue
		}
		s.spare = slices.DeleteFunc(s.spare, func(other *worker) bool { return other == w })
		if w.conn != nil {
			s.assign(w.conn)
		}
		return false
	}
	return true
}

// serve answers requests until the connection has no more input.
func (w *worker) serve(c *conn) {
	keep := false
	defer func() {
		switch {
		case c.hijacked:
		case keep:
			c.rest()
		default:
			c.End()
		}
	}()
	w.in.conn = &c.Conn
	w.in.Reset((*source)(w.in))
	for w.skipLineEnds(c); w.in.pending(); w.skipLineEnds(c) {
		if !c.Usable() || !w.serveRequest(c) || !w.fit() || c.server.closing {
			return
		}
	}
	keep = c.Usable()
}

// maxLineEnds is how many CRs and LFs may come before a request (RFC 9112, section 2.2).
const maxLineEnds = 4

func (w *worker) skipLineEnds(c *conn) {
	for ; c.skipped < maxLineEnds; c.skipped++ {
		if next := w.in.unread(); len(next) == 0 || next[0] != '\r' && next[0] != '\n' {
			return
		}
		w.in.skip(1)
	}
}

// serveRequest reports whether the connection can take another.
func (w *worker) serveRequest(c *conn) bool {
	r, err := w.readRequest(c)
	if refused, ok := errors.AsType[*refusal](err); ok {
		_, _ = c.Write(refused.response()) // The connection is closed either way.
	}
	if err != nil {
		return false
	}
	defer r.end()
	c.MaxSilence = c.server.options.StallTimeout
	return r.run(c.server.handlerFor(r)) && r.finish()
}

func (s *Server) handlerFor(r *response) http.Handler {
	switch req := r.request; {
	case r.expectsOther:
		return http.HandlerFunc(refuseExpectation)
	case req.Method == http.MethodOptions && req.RequestURI == "*":
		return http.HandlerFunc(answerOptions)
	}
	return s.handler
}

func refuseExpectation(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Connection", "close")
	w.WriteHeader(http.StatusExpectationFailed)
}

// answerOptions answers a request about the server as a whole, which has no path for a handler to route by.
func answerOptions(w http.ResponseWriter, req *http.Request) {
	if n, _ := io.CopyN(io.Discard, req.Body, bufferSize+1); n > bufferSize {
		w.Header().Set("Connection", "close")
	}
}

// run calls the handler, and reports whether the response is the server's to finish. A closing loop ends the handler's
// waits, so what the handler has written by then must not pass for a whole response.
func (r *response) run(h http.Handler) (ok bool) {
	c := r.conn
	c.current = r
	c.watchLater()
	defer func() {
		c.current = nil
		r.worker.unfollow()
		r.ctx.end(nil)
		value := recover()
		if err, _ := value.(error); value != nil && !errors.Is(err, http.ErrAbortHandler) {
			c.Loop.Logger().Error("http1: a handler panicked", "client", c.remote, "panic", value, "stack", string(debug.Stack()))
		}
	}()
	h.ServeHTTP(r, r.request)
	return !c.hijacked && !r.writing && !c.Loop.Closing()
}
