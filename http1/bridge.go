package http1

import (
	"bufio"
	"errors"
	"io"
	"net"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/core"
)

var errBridgeOnLoop = errors.New("http1: what a Blocking handler was given is for goroutines, and cannot be used on the loop")

// bridge lets any goroutine use what belongs to the coroutines of a loop.
type bridge struct{ loop *core.Loop }

// call runs fn in a coroutine of the loop, and waits for it. A panic in fn comes back to the caller.
func (b bridge) call(fn func() error) error {
	if b.loop.OnLoop() {
		return errBridgeOnLoop
	}
	var panicked *core.PanicError
	result, done := core.ErrClosed, make(chan struct{})
	finish := func() {
		if value := recover(); value != nil {
			panicked = core.Recovered(value)
		}
		b.loop.Unblock(func() { close(done) })
	}
	err := b.loop.Inject(func() {
		if b.loop.Closing() {
			finish() // A coroutine would never start.
			return
		}
		coro.Spawn((*axle.Loop)(b.loop), func(*coro.Co) error {
			defer finish()
			result = fn()
			return nil
		})
	})
	if err != nil {
		return err
	}
	<-done
	if panicked != nil {
		panic(panicked)
	}
	return result
}

// transfer is call for a Read or a Write.
func (b bridge) transfer(op func([]byte) (int, error), p []byte) (n int, err error) {
	err = b.call(func() (err error) {
		n, err = op(p)
		return err
	})
	return n, err
}

// bridgedBody is a request's body under Blocking.
type bridgedBody struct {
	bridge
	inner io.ReadCloser
}

func (b bridgedBody) Read(p []byte) (int, error) { return b.transfer(b.inner.Read, p) }
func (b bridgedBody) Close() error               { return b.call(b.inner.Close) }

// bridgedConn is a hijacked connection under Blocking. Like any net.Conn, it is for all goroutines at once.
type bridgedConn struct {
	bridge
	inner         net.Conn
	input         *bufio.Reader // of inner, with what the server had read ahead
	local, remote net.Addr
	// These are locks. A goroutine that waited on a mutex would stop a simulation's clock.
	reading, writing chan struct{}
}

// newBridgedConn is called on the loop.
func newBridgedConn(b bridge, inner net.Conn, input *bufio.Reader) *bridgedConn {
	return &bridgedConn{
		bridge: b, inner: inner, input: input, local: inner.LocalAddr(), remote: inner.RemoteAddr(),
		reading: make(chan struct{}, 1), writing: make(chan struct{}, 1),
	}
}

func (c *bridgedConn) Read(p []byte) (int, error) {
	c.reading <- struct{}{}
	defer func() { <-c.reading }()
	return c.transfer(c.input.Read, p)
}

func (c *bridgedConn) Write(p []byte) (int, error) {
	c.writing <- struct{}{}
	defer func() { <-c.writing }()
	return c.transfer(c.inner.Write, p)
}

// CloseWrite is how httputil.ReverseProxy passes on the end of one direction.
func (c *bridgedConn) CloseWrite() error {
	half, ok := c.inner.(interface{ CloseWrite() error })
	if !ok {
		return errors.ErrUnsupported
	}
	return c.call(half.CloseWrite)
}

func (c *bridgedConn) Close() error         { return c.call(c.inner.Close) }
func (c *bridgedConn) LocalAddr() net.Addr  { return c.local }
func (c *bridgedConn) RemoteAddr() net.Addr { return c.remote }

func (c *bridgedConn) SetDeadline(t time.Time) error {
	return c.call(func() error { return c.inner.SetDeadline(t) })
}

func (c *bridgedConn) SetReadDeadline(t time.Time) error {
	return c.call(func() error { return c.inner.SetReadDeadline(t) })
}

func (c *bridgedConn) SetWriteDeadline(t time.Time) error {
	return c.call(func() error { return c.inner.SetWriteDeadline(t) })
}
