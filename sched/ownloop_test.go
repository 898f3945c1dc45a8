package sched_test

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sched"
	"github.com/axle/axle/stream"
)

// The scheduler's own loop waits in another way while it has no ports.
func TestOwnLoopHearsPortsWhileItsNextTimerIsFarOff(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	s, err := sched.New(sched.Options{CleanupPeriod: time.Hour, Timeout: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()

	heard := make(chan string, 1)
	if _, err := s.Add(sched.Task{Delay: 30 * time.Millisecond, Func: sched.Coroutine(func(c *coro.Co) error {
		defer close(heard)
		conn, err := stream.Dial(c, "tcp", listener.Addr().String(), port.Options{})
		if err != nil {
			return err
		}
		defer conn.Close()
		words, err := io.ReadAll(conn)
		heard <- string(words)
		return err
	})}); err != nil {
		t.Fatal(err)
	}
	peer, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(30*time.Millisecond, func() {
		_, _ = io.WriteString(peer, "hello") // The task hears what is missing.
		peer.Close()
	})
	select {
	case words := <-heard:
		if words != "hello" {
			t.Errorf("the task heard %q", words)
		}
	case <-time.After(20 * time.Second):
		t.Error("the task heard nothing")
	}
}
