package http1

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/axle/axle/coro"
)

// Co returns the coroutine in which [Serve] runs the handler of r, for the handler's waits. They end with r's context:
// when the client leaves, or when a deadline that middleware has set passes. Reading the request's body and writing
// the response take no notice of such a deadline, as under net/http.
//
// The waits follow the request of the latest call of Co. So middleware that waits after the next handler has returned
// must call Co again. The coroutine serves other requests once the handler has returned, so do not keep it.
//
// The result is nil under [Blocking], for a request whose handler has returned, and for one whose context does not come
// from Serve. Call Co on the loop.
func Co(r *http.Request) *coro.Co {
	served, ok := r.Context().Value(responseKey{}).(*response)
	if !ok || served.ended {
		return nil
	}
	served.follow(r.Context())
	return served.worker.co
}

type responseKey struct{}

// follow makes the worker's waits end with ctx, and no longer with the context that they followed before.
func (r *response) follow(ctx context.Context) {
	w := r.worker
	if ctx == &r.ctx {
		w.unfollow() // The end of the request's own context cancels the worker.
		return
	}
	done := ctx.Done()
	if done != w.followed {
		w.unfollow()
		if done == nil || done == r.ctx.Done() {
			return
		}
		w.followed = done
		w.stopFollowing = r.conn.Loop.OnDone(ctx, func() { w.self.Interrupt(context.Cause(ctx)) })
	}
	w.self.Interrupt(context.Cause(ctx))
}

func (w *worker) unfollow() {
	if w.followed != nil {
		w.stopFollowing()
		w.self.Interrupt(nil)
		w.followed, w.stopFollowing = nil, nil
	}
}

// clientLeft stops the handler. One under Blocking can only be told, through its context.
func (r *response) clientLeft() {
	r.left = true
	if r.blocking {
		r.conn.Loop.Unblock(func() { r.ctx.end(errClientGone) })
		return
	}
	r.canceled = true
	r.ctx.end(errClientGone)
	r.worker.co.Cancel(errClientGone)
}

// cutShort reports that the handler may have stopped early, because it could tell that its client had left. A client
// that has only ended its own stream is still reading, and must not take the rest of such a response for a whole one.
func (r *response) cutShort() bool { return r.left && (r.canceled || r.ctx.observed.Load()) }

// requestContext is a request's context. Most handlers never ask whether it has ended, so the part that can end is
// made on demand. Any goroutine may use it.
type requestContext struct {
	response *response
	observed atomic.Bool // somebody has asked whether it has ended

	mu     sync.Mutex
	inner  context.Context
	cancel context.CancelCauseFunc
	cause  error // once it has ended
}

func (*requestContext) Deadline() (time.Time, bool) { return time.Time{}, false }

func (c *requestContext) Done() <-chan struct{} {
	c.observed.Store(true)
	return c.cancellable().Done()
}

func (c *requestContext) Err() error {
	c.observed.Store(true)
	return c.cancellable().Err()
}

func (c *requestContext) Value(key any) any {
	switch key {
	case responseKey{}:
		return c.response
	case http.LocalAddrContextKey:
		return c.response.conn.local
	case http.ServerContextKey:
		return c.response.conn.server.standIn
	}
	return c.cancellable().Value(key) // which is how package context finds a parent and a cause
}

func (c *requestContext) cancellable() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inner == nil {
		c.inner, c.cancel = context.WithCancelCause(context.Background())
		if c.cause != nil {
			c.cancel(c.cause)
		}
	}
	return c.inner
}

// end cancels the context, with context.Canceled if cause is nil. Only the first call counts.
func (c *requestContext) end(cause error) {
	if cause == nil {
		cause = context.Canceled
	}
	c.mu.Lock()
	if c.cause == nil {
		c.cause = cause
	}
	cancel := c.cancel
	c.mu.Unlock()
	if cancel != nil {
		cancel(cause)
	}
}
