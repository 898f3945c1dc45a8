package http1

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/axle/axle/coro"
)

// Co returns the coroutine in which [Serve] runs the handler of r, for the handler's waits. It is cancelled, as r's
// context is, when the client leaves. It serves other requests once the handler has returned, so do not keep it. For a
// request whose handler has returned, or whose context does not come from Serve, the result is nil. Call it on the loop.
func Co(r *http.Request) *coro.Co {
	served, ok := r.Context().Value(responseKey{}).(*response)
	if !ok || served.ended {
		return nil
	}
	return served.worker.co
}

type responseKey struct{}

// requestContext is a request's context. Most handlers never ask whether it has ended, so the part that can end is
// made on demand. Any goroutine may use it.
type requestContext struct {
	response *response

	mu     sync.Mutex
	inner  context.Context
	cancel context.CancelCauseFunc
	cause  error // once it has ended
}

func (*requestContext) Deadline() (time.Time, bool) { return time.Time{}, false }
func (c *requestContext) Done() <-chan struct{}     { return c.cancellable().Done() }
func (c *requestContext) Err() error                { return c.cancellable().Err() }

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
