package stream_test

import (
	"context"
	"strings"
	"testing"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

func TestReaderGoroutineOfALibraryIsRefusedWhileACoroutineRuns(t *testing.T) {
	l, err := axle.New(axle.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	server, err := stream.Serve(l, "tcp", "127.0.0.1:0", port.Options{}, func(*coro.Co, *stream.Conn) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	coro.Spawn(l, func(c *coro.Co) error {
		defer l.Stop()
		conn, err := stream.Dial(c, "tcp", server.LocalAddr().String(), port.Options{})
		if err != nil {
			t.Error(err)
			return nil
		}
		overlapped := false
		l.Defer(func() { overlapped = true })
		results := make(chan error)
		for _, call := range []func([]byte) (int, error){conn.Read, conn.Write} {
			go func() {
				_, err := call(make([]byte, 1))
				results <- err
			}()
			if err := <-results; err == nil || !strings.Contains(err.Error(), "coroutine") || overlapped {
				t.Errorf("got %v; a callback ran meanwhile: %v", err, overlapped)
			}
		}
		return conn.Close()
	})
	if err := l.Run(context.Background()); err != nil {
		t.Fatal(err)
	}
}
