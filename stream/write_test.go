package stream_test

import (
	"net"
	"os"
	"testing"
	"time"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

func TestWriteTimeoutEndsAWriteThatWaits(t *testing.T) {
	serve, release := deaf()
	talk(t, port.Options{WriteTimeout: 20 * time.Millisecond}, serve, func(_ *coro.Co, conn *stream.Conn) error {
		defer release()
		wantErr(t, "Write", write(conn), os.ErrDeadlineExceeded)
		return nil
	})
}

func TestCloseWriteEndsAWriteThatWaits(t *testing.T) {
	serve, release := deaf()
	talk(t, port.Options{}, serve, func(c *coro.Co, conn *stream.Conn) error {
		defer release()
		defer conn.Abort()
		// Only a writer whose queue has stopped moving gets no other wake-up.
		must(t, conn.SetWriteDeadline(time.Now().Add(50*time.Millisecond)))
		wantErr(t, "Write", write(conn), os.ErrDeadlineExceeded)
		must(t, conn.SetWriteDeadline(time.Time{}))
		c.Loop().After(time.Millisecond, func() { _ = conn.CloseWrite() })
		wantErr(t, "Write", write(conn), net.ErrClosed)
		return nil
	})
}

func TestWaitThatEndsInTimeLeavesNoTimer(t *testing.T) {
	talk(t, port.Options{WriteTimeout: -1}, echo, func(c *coro.Co, conn *stream.Conn) error {
		must(t, conn.SetDeadline(time.Now().Add(time.Hour)))
		_, err := conn.Write([]byte("x"))
		must(t, err)
		must(t, read(conn))
		for range 2 { // Stats describe the last whole turn.
			must(t, c.Yield())
		}
		if n := c.Loop().Stats().Timers; n > 0 {
			t.Errorf("%d timers are left", n)
		}
		return nil
	})
}

func TestDatagramWaitsForRoomUnlessItCanNeverFit(t *testing.T) {
	sink, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	defer sink.Close()
	run(t, newLoop(t), func(c *coro.Co) error {
		conn, err := stream.Dial(c, "udp", sink.LocalAddr().String(), port.Options{WriteLimit: 100})
		for i := 0; i < 3 && err == nil; i++ {
			_, err = conn.Write(make([]byte, 100))
		}
		if err == nil {
			_, tooLarge := conn.Write(make([]byte, 101))
			wantErr(t, "Write", tooLarge, port.ErrFull)
		}
		return err
	})
}
