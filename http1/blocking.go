package http1

import (
	"context"
	"errors"
	"net/http"

	"github.com/axle/axle"
)

// Blocking returns a handler that runs h on a goroutine, while the loop goes on. There h may do all that it may under
// net/http: lock mutexes, wait on channels, start goroutines that use the ResponseWriter or the request's body, and
// hijack the connection. It reaches the loop's state through Loop.Call, and [Co] gives it nil.
//
// Middleware outside Blocking still runs on the loop, so put middleware that blocks inside. ServerOptions.MaxBlocking
// bounds the goroutines. Closing the loop ends the request's context, and waits for h as for an offload.
//
// A request that is on a goroutine already, under net/http or another Blocking, goes straight to h. Blocking panics if
// h is nil. Any goroutine may call it.
func Blocking(h http.Handler) http.Handler {
	if h == nil {
		panic("http1: Blocking with a nil handler")
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r, ok := req.Context().Value(responseKey{}).(*response)
		if !ok || r.conn.server.loop.Coroutine() == nil {
			h.ServeHTTP(w, req)
			return
		}
		if err := r.acquireSlot(req); err != nil {
			http.Error(w, "too many requests are being handled", http.StatusServiceUnavailable)
			return
		}
		defer r.conn.server.slots.Release()
		r.serveBlocking(h, w, req)
	})
}

func (r *response) acquireSlot(req *http.Request) error {
	s, co := r.conn.server, r.worker.co
	if s.slots.TryAcquire() {
		return nil
	}
	r.follow(req.Context())
	if s.options.StallTimeout < 0 {
		return s.slots.Acquire(co)
	}
	return co.Within(s.options.StallTimeout, func() error { return s.slots.Acquire(co) })
}

// serveBlocking runs h on the lane, and then sends what h has left in its buffer.
func (r *response) serveBlocking(h http.Handler, w http.ResponseWriter, req *http.Request) {
	writer := newBridgedWriter(r.conn.Loop, w)
	own := req.WithContext(context.WithValue(req.Context(), responseKey{}, nil))
	if req.Body != nil && req.Body != http.NoBody {
		own.Body = bridgedBody{writer.bridge, req.Body}
	}
	err := r.await(func() {
		defer removeForm(r.conn.server, own, req.MultipartForm)
		h.ServeHTTP(writer, own)
	})
	writer.over = true
	switch {
	case err == nil:
		req.Pattern = own.Pattern // for the middleware outside, which may count requests by it
		writer.finish()
	case errors.Is(err, http.ErrAbortHandler), r.conn.Loop.Closing():
		panic(http.ErrAbortHandler)
	default:
		panic(err) // It has the handler's stack.
	}
}

// await runs work on the lane, and waits for it even if the caller is cancelled: middleware takes back what it lent to
// the request as soon as the next handler has returned. The error is work's panic, or the closing of the loop.
func (r *response) await(work func()) (failure error) {
	loop := r.conn.Loop
	self, done := loop.Coroutine(), false
	_, err := axle.OffloadIn(r.conn.server.lane, func(context.Context) (struct{}, error) {
		work()
		return struct{}{}, nil
	}, func(_ struct{}, err error) {
		done, failure = true, err
		self.Wake()
	})
	if err != nil {
		return err
	}
	r.worker.unfollow()
	r.blocking = true
	for !done {
		if cause := self.Err(); cause != nil {
			loop.Unblock(func() { r.ctx.end(cause) })
		}
		self.Park()
	}
	r.blocking = false
	r.conn.watchLater()
	return failure
}
