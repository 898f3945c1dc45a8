package interop

import (
	"context"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
)

// patience bounds every wait for something that must happen.
const patience = time.Minute

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func receive[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

// newLoop returns a loop that runs until the test ends.
func newLoop(t *testing.T) *axle.Loop {
	l := must(axle.New(axle.Options{SlowTurn: -1}))
	var running sync.WaitGroup
	running.Go(func() {
		check(l.Run(context.Background()))
		check(l.Close())
	})
	t.Cleanup(func() {
		l.Stop()
		running.Wait()
	})
	return l
}

// serve serves h on a loop of its own, which also answers /alive by itself.
func serve(t *testing.T, h http.Handler) (addr string) {
	l, mux := newLoop(t), http.NewServeMux()
	mux.Handle("/", h)
	mux.HandleFunc("/alive", func(http.ResponseWriter, *http.Request) {})
	check(l.Call(t.Context(), func() { addr = must(http1.Serve(l, "tcp", "127.0.0.1:0", mux, http1.ServerOptions{})).Addr().String() }))
	return addr
}

// onLoop runs fn in a coroutine of a new loop, and waits for it.
func onLoop(t *testing.T, fn func(c *coro.Co)) {
	l, done := newLoop(t), make(chan struct{})
	check(l.Post(func() {
		coro.Spawn(l, func(c *coro.Co) error {
			defer close(done)
			fn(c)
			return nil
		})
	}))
	receive(t, done)
}
