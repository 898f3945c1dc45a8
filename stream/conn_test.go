package stream_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

func echo(c *net.TCPConn) error {
	_, err := io.Copy(struct{ io.Writer }{c}, struct{ io.Reader }{c}) // not splice, whose pipes stay open
	return err
}

// deaf is a peer that reads nothing until release is called.
func deaf() (serve func(*net.TCPConn) error, release func()) {
	released := make(chan struct{})
	return func(*net.TCPConn) error { <-released; return nil }, func() { close(released) }
}

func read(conn *stream.Conn) error {
	_, err := conn.Read(make([]byte, 1))
	return err
}

func write(conn *stream.Conn) error {
	_, err := conn.Write(flood())
	return err
}

var operations = map[string]func(*stream.Conn) error{"read": read, "write": write}

func TestOneCoroutineReadsWhileAnotherWritesPastTheLimits(t *testing.T) {
	talk(t, port.Options{WriteLimit: 50_000, ReadLimit: 50_000}, echo, func(c *coro.Co, conn *stream.Conn) error {
		writer := coro.Spawn(c.Loop(), func(*coro.Co) error { return errors.Join(write(conn), conn.CloseWrite()) })
		got, err := io.ReadAll(conn)
		if !bytes.Equal(got, flood()) {
			t.Errorf("%d bytes came back, want %d", len(got), len(flood()))
		}
		wantErr(t, "a second read at the end", read(conn), io.EOF)
		return errors.Join(err, c.Join(writer), conn.Close())
	})
}

func TestWritesGoOnAfterThePeersEnd(t *testing.T) {
	talk(t, port.Options{}, func(c *net.TCPConn) error {
		err := c.CloseWrite()
		if got, _ := io.ReadAll(c); string(got) != "late" {
			t.Errorf("the peer got %q", got)
		}
		return err
	}, func(_ *coro.Co, conn *stream.Conn) error {
		wantErr(t, "Read", read(conn), io.EOF)
		_, err := io.WriteString(conn, "late")
		return errors.Join(err, conn.Close())
	})
}

func TestDeadlineEndsAReadAndLeavesTheConnectionWhole(t *testing.T) {
	talk(t, port.Options{WriteTimeout: -1}, echo, func(c *coro.Co, conn *stream.Conn) error {
		deadline := time.Now().Add(5 * time.Millisecond)
		must(t, conn.SetDeadline(deadline))
		err := read(conn)
		if !os.IsTimeout(err) || !errors.Is(err, os.ErrDeadlineExceeded) || time.Now().Before(deadline) {
			t.Errorf("Read gave %v, %v before its deadline", err, time.Until(deadline))
		}
		_, err = conn.Write([]byte("x"))
		wantErr(t, "Write after the deadline", err, os.ErrDeadlineExceeded)

		must(t, conn.SetDeadline(time.Time{}))
		_, err = conn.Write([]byte("x"))
		if err := errors.Join(err, read(conn), c.Yield()); err != nil || c.Loop().Stats().Timers > 0 {
			t.Errorf("with the deadline cleared: %v, and %d timers", err, c.Loop().Stats().Timers)
		}
		return nil
	})
}

func TestAbandonedReadDoesNotRunIntoTheReadTimeout(t *testing.T) {
	talk(t, port.Options{ReadTimeout: 20 * time.Millisecond}, echo, func(c *coro.Co, conn *stream.Conn) error {
		reader := coro.Spawn(c.Loop(), func(c *coro.Co) error {
			c.Cancel(nil)
			return read(conn)
		})
		wantErr(t, "Read", c.Join(reader), context.Canceled)
		must(t, c.Sleep(40*time.Millisecond))
		_, err := conn.Write([]byte("x"))
		return err
	})
}

func TestWaitsEndFromOutside(t *testing.T) {
	cause := errors.New("enough")
	for name, c := range map[string]struct {
		act  func(*coro.Co, *stream.Conn)
		want error
	}{
		"Close":       {func(_ *coro.Co, conn *stream.Conn) { _ = conn.Close() }, net.ErrClosed},
		"Abort":       {func(_ *coro.Co, conn *stream.Conn) { conn.Abort() }, net.ErrClosed},
		"SetDeadline": {func(_ *coro.Co, conn *stream.Conn) { _ = conn.SetDeadline(time.Unix(1, 0)) }, os.ErrDeadlineExceeded},
		"Cancel":      {func(c *coro.Co, _ *stream.Conn) { c.Cancel(cause) }, cause},
	} {
		for op, wait := range operations {
			t.Run(name+" during a "+op, func(t *testing.T) {
				serve, release := deaf()
				talk(t, port.Options{}, serve, func(co *coro.Co, conn *stream.Conn) error {
					defer release()
					acting := false
					co.Loop().After(time.Millisecond, func() {
						acting = true
						c.act(co, conn)
						acting = false
					})
					wantErr(t, op, wait(conn), c.want)
					if acting && name != "Cancel" {
						t.Error("the coroutine ran inside the call")
					}
					return nil
				})
			})
		}
	}
}

func TestMisuseIsAnError(t *testing.T) {
	serve, release := deaf()
	talk(t, port.Options{}, serve, func(c *coro.Co, conn *stream.Conn) error {
		defer release()
		for op, wait := range operations {
			var fromCallback error
			c.Loop().Defer(func() { fromCallback = wait(conn) })
			coro.Spawn(c.Loop(), func(*coro.Co) error { _ = wait(conn); return nil })
			must(t, c.Yield())
			if fromCallback == nil || !strings.Contains(fromCallback.Error(), "not a coroutine") {
				t.Errorf("a %s from a callback gave %v", op, fromCallback)
			}
			if err := wait(conn); err == nil || !strings.Contains(err.Error(), "another coroutine") {
				t.Errorf("a second %s gave %v", op, err)
			}
		}
		must(t, conn.Close())
		for _, err := range []error{conn.Close(), read(conn), write(conn), conn.CloseWrite(), conn.SetDeadline(time.Time{})} {
			wantErr(t, "a call after Close", err, net.ErrClosed)
		}
		return nil
	})
}

func TestBytesComeBeforeTheErrorOfAReset(t *testing.T) {
	talk(t, port.Options{}, func(c *net.TCPConn) error {
		_, err := c.Read(make([]byte, 1))
		_, werr := io.WriteString(c, "sorry")
		return errors.Join(err, werr, c.SetLinger(0))
	}, func(_ *coro.Co, conn *stream.Conn) error {
		failure := write(conn)
		got, err := io.ReadAll(conn)
		if failure == nil || errors.Is(failure, net.ErrClosed) || string(got) != "sorry" || !errors.Is(err, failure) {
			t.Errorf("Write gave %v, and then Read %q and %v", failure, got, err)
		}
		return nil
	})
}

func TestPeekWaitsForEnoughAndConsumesNothing(t *testing.T) {
	talk(t, port.Options{}, echo, func(c *coro.Co, conn *stream.Conn) error {
		writer := coro.Spawn(c.Loop(), func(c *coro.Co) error {
			for _, piece := range []string{"ab", "cd", "e"} {
				if _, err := io.WriteString(conn, piece); err != nil || c.Sleep(time.Millisecond) != nil {
					return err
				}
			}
			return conn.CloseWrite()
		})
		if got, err := conn.Peek(4); !bytes.HasPrefix(got, []byte("abcd")) || err != nil {
			t.Errorf("Peek(4) gave %q and %v", got, err)
		}
		conn.Consume(3)
		if got, err := conn.Peek(3); string(got) != "de" || !errors.Is(err, io.EOF) {
			t.Errorf("Peek past the end gave %q and %v", got, err)
		}
		return c.Join(writer)
	})
}

func TestDialReportsFailureAndAbandonsAnAttempt(t *testing.T) {
	l := newLoop(t)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	run(t, l, func(c *coro.Co) error {
		if _, err := stream.Dial(c, "tcp", testserver.ClosedAddr(t), port.Options{}); err == nil || !strings.Contains(err.Error(), "refused") {
			t.Errorf("dialling a closed port gave %v", err)
		}
		wantErr(t, "Dial", c.Within(5*time.Millisecond, func() error {
			_, err := stream.Dial(c, "tcp", silent.Addr().String(), port.Options{TLS: testserver.ClientTLS(), ConnectTimeout: time.Hour})
			return err
		}), context.DeadlineExceeded)
		return nil
	})
	must(t, l.RunUntilIdle(t.Context()))
}

func TestClosingTheLoopIsNoEndOfStream(t *testing.T) {
	serve, release := deaf()
	address := peer(t, serve)
	defer release()
	l := newLoop(t)
	var got error
	coro.Spawn(l, func(c *coro.Co) error {
		conn, err := stream.Dial(c, "tcp", address, port.Options{})
		l.Stop()
		if err == nil {
			got = read(conn)
		}
		return err
	})
	must(t, l.Run(t.Context()))
	must(t, l.Close())
	wantErr(t, "Read", got, axle.ErrClosed)
}

func TestDatagramsStayApart(t *testing.T) {
	l := newLoop(t)
	server, err := port.Listen(l, "udp", "127.0.0.1:0", func(e port.Event) bool {
		if e.Kind == port.Read {
			_, _ = e.Port.WriteToAddrPort(e.Port.Data(), e.From)
		}
		return false
	}, port.Options{})
	must(t, err)
	must(t, server.SetReceiving(true))
	run(t, l, func(c *coro.Co) error {
		conn, err := stream.Dial(c, "udp", server.LocalAddr().String(), port.Options{WriteLimit: 100})
		must(t, err)
		for _, d := range []string{"too long", "", "ok"} {
			_, err := io.WriteString(conn, d)
			must(t, err)
		}
		for _, want := range []string{"too", "", "ok"} {
			b := make([]byte, 3)
			if n, err := conn.Read(b); string(b[:n]) != want || err != nil {
				t.Errorf("read %q and %v, want %q", b[:n], err, want)
			}
		}
		return conn.Close()
	})
}

func TestEchoAllocatesNothing(t *testing.T) {
	talk(t, port.Options{}, echo, func(_ *coro.Co, conn *stream.Conn) error {
		message := make([]byte, 512)
		var err error
		allocs := testing.AllocsPerRun(300, func() {
			_ = conn.SetDeadline(time.Now().Add(patience))
			_, err = conn.Write(message)
			if err == nil {
				_, err = io.ReadFull(conn, message)
			}
		})
		if allocs != 0 {
			t.Errorf("an exchange allocates %v times", allocs)
		}
		return err
	})
}

func TestWriteDuringShutdownSaysThatTheLoopIsClosed(t *testing.T) {
	serve, release := deaf()
	address := peer(t, serve)
	defer release()
	l := newLoop(t)
	var got error
	coro.Spawn(l, func(c *coro.Co) error {
		conn, err := stream.Dial(c, "tcp", address, port.Options{})
		l.Stop()
		if err == nil {
			_ = read(conn)
			_, got = conn.Write([]byte("too late"))
		}
		return err
	})
	must(t, l.Run(t.Context()))
	must(t, l.Shutdown(t.Context()))
	wantErr(t, "Write", got, axle.ErrClosed)
}
