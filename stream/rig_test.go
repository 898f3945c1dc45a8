package stream_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

// patience is how long a test waits for what must happen.
const patience = 30 * time.Second

// flood is more than the kernel's buffers of a loopback connection hold.
var flood = sync.OnceValue(func() []byte {
	b := make([]byte, 12<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
})

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantErr(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got error %v, want %v", what, got, want)
	}
}

func newLoop(t *testing.T) *axle.Loop {
	l, err := axle.New(axle.Options{SlowTurn: -1})
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return l
}

// run runs the loop until fn, in a coroutine, has returned.
func run(t *testing.T, l *axle.Loop, fn func(*coro.Co) error) {
	t.Helper()
	var result error
	coro.Spawn(l, func(c *coro.Co) error {
		defer l.Stop()
		result = fn(c)
		return nil
	})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	must(t, l.Run(ctx))
	must(t, result)
}

// peer serves one connection with the standard library, and returns its address.
// The test ends only after serve has.
func peer(t *testing.T, serve func(*net.TCPConn) error) string {
	ln, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	must(t, ln.SetDeadline(time.Now().Add(patience)))
	done := make(chan error, 1)
	go func() {
		defer ln.Close()
		c, err := ln.AcceptTCP()
		if err == nil {
			err = errors.Join(c.SetDeadline(time.Now().Add(patience)), serve(c))
			_ = c.Close()
		}
		done <- err
	}()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Errorf("the peer: %v", err)
		}
	})
	return ln.Addr().String()
}

// talk runs fn on a connection to a peer that runs serve.
func talk(t *testing.T, o port.Options, serve func(*net.TCPConn) error, fn func(*coro.Co, *stream.Conn) error) {
	t.Helper()
	address := peer(t, serve)
	l := newLoop(t)
	run(t, l, func(c *coro.Co) error {
		conn, err := stream.Dial(c, "tcp", address, o)
		if err != nil {
			return err
		}
		return fn(c, conn)
	})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if err := l.Shutdown(ctx); err != nil {
		t.Error(err)
	}
}
