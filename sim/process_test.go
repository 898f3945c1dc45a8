package sim_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// process starts one that does nothing, for the test's goroutine to use its Net.
func (s *scene) process(host string) (ctx context.Context, n *sim.Net) {
	s.Go(host, func(c context.Context, own *sim.Net) { ctx, n = c, own })
	s.run(0)
	return ctx, n
}

// pair returns both ends of a connection between processes.
func (s *scene) pair() (near, far net.Conn) {
	ctx, client := s.process("client")
	_, server := s.process("server")
	l := must(server.Listen("tcp", ":0"))
	defer l.Close()
	near = must(client.DialContext(ctx, "tcp", fmt.Sprint("server:", l.Addr().(*net.TCPAddr).Port)))
	return near, must(l.Accept())
}

func matches(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func errorOf[V any](_ V, err error) error { return err }

func TestProcessesAndLoopsShareHostsAndTalk(t *testing.T) {
	play(t, sim.Faults{Latency: ms, Split: true}, func(t *testing.T, s *scene) {
		s.listen(s.server, "tcp", ":7", port.Options{}).echo = true
		s.Go("server", func(_ context.Context, n *sim.Net) {
			matches(t, "the loop's port", errorOf(n.Listen("tcp", ":7")), syscall.EADDRINUSE)
			_ = http.Serve(must(n.Listen("tcp", ":80")), http.NotFoundHandler()) // until the run ends
		})
		var echo []byte
		s.Go("client", func(ctx context.Context, n *sim.Net) {
			c := must(n.DialContext(ctx, "tcp", "server:7"))
			must(c.Write([]byte("hello")))
			echo = must(io.ReadAll(io.LimitReader(c, 5)))
		})
		web := s.dial(s.client, "tcp", "server:80", port.Options{})
		web.write("GET / HTTP/1.0\r\n\r\n")
		s.run(time.Second)
		equal(t, "echo", string(echo), "hello")
		equal(t, "answer", web.text[:12], "HTTP/1.0 404")
	})
}

func TestServerStartedFirstIsListeningOnAPerfectNetwork(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		s.Go("server", func(_ context.Context, n *sim.Net) {
			must(n.Listen("tcp", ":2")).Close()
			must(n.Listen("tcp", ":1"))
			must(n.Listen("tcp", ":2"))
		})
		err := errors.New("it did not dial")
		s.Go("client", func(ctx context.Context, n *sim.Net) { _, err = n.DialContext(ctx, "tcp4", "server:2") })
		s.run(0)
		equal(t, "error", err, nil)
	})
}

func TestErrorsReadLikePackageNets(t *testing.T) {
	play(t, sim.Faults{Latency: ms}, func(t *testing.T, s *scene) {
		ctx, n := s.process("client")
		for call, want := range map[[2]string]string{
			{"tcp", "server:81"}:    "dial tcp 10.0.0.2:81: connect: " + syscall.ECONNREFUSED.Error(),
			{"tcp6", "server:81"}:   "dial tcp6 [fd00::2]:81: connect: " + syscall.ECONNREFUSED.Error(),
			{"tcp", "nowhere:81"}:   "dial tcp: lookup nowhere: no such host",
			{"tcp", "server"}:       "dial tcp: address server: missing port in address",
			{"tcp", "server:70000"}: "dial tcp: address 70000: invalid port",
			{"sctp", "server:1"}:    "dial sctp: unknown network sctp",
		} {
			_, err := n.DialContext(ctx, call[0], call[1])
			equal(t, "error", fmt.Sprintf("%T %[1]v", err), "*net.OpError "+want)
		}
		s.Partition("client", "server")
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		began := s.now()
		_, err := n.DialContext(brief, "tcp", "server:81")
		equal(t, "a timeout", os.IsTimeout(err), true)
		equal(t, "time taken", s.now()-began, time.Second)
	})
}

func TestCloseWriteEndsOneDirection(t *testing.T) {
	play(t, sim.Faults{Latency: ms, Split: true, Buffer: 100}, func(t *testing.T, s *scene) {
		near, far := s.pair()
		equal(t, "address", near.LocalAddr().(*net.TCPAddr).String(), far.RemoteAddr().String())
		must(near.Write([]byte("question")))
		equal(t, "CloseWrite", near.(interface{ CloseWrite() error }).CloseWrite(), nil)
		matches(t, "a later write", errorOf(near.Write([]byte("x"))), syscall.EPIPE)
		equal(t, "question", string(must(io.ReadAll(far))), "question")
		must(far.Write([]byte("answer")))
		far.Close()
		equal(t, "answer", string(must(io.ReadAll(near))), "answer")
		matches(t, "a second Close", far.Close(), net.ErrClosed)
	})
}

func TestResetIsReportedOnceAfterWhatHadArrived(t *testing.T) {
	play(t, sim.Faults{Latency: ms}, func(t *testing.T, s *scene) {
		near, far := s.pair()
		must(near.Write([]byte("unread")))
		must(far.Write([]byte("last")))
		s.run(time.Second)
		far.Close()
		got, err := io.ReadAll(near)
		equal(t, "text", string(got), "last")
		matches(t, "read", err, syscall.ECONNRESET)
		matches(t, "write", errorOf(near.Write(got)), syscall.EPIPE)
	})
}

func TestReaderHearsOfAResetWithTheWriter(t *testing.T) {
	play(t, sim.Faults{Latency: ms, Buffer: 10}, func(t *testing.T, s *scene) {
		near, far := s.pair()
		must(far.Write(make([]byte, 20))) // Half of it stays in near's kernel.
		s.run(time.Second)
		s.Reset("client", "server")
		must(near.Write([]byte("x")))
		s.run(0)
		matches(t, "write", errorOf(near.Write([]byte("x"))), syscall.ECONNRESET)
		s.Stall("client", time.Hour)
		began := s.now()
		equal(t, "bytes", len(must(io.ReadAll(near))), 20)
		equal(t, "time taken", s.now()-began, 0)
	})
}

func TestWriterWaitsForASlowReader(t *testing.T) {
	sim.Test(t, sim.Options{Seed: 1}, func(t *testing.T, w *sim.World) {
		near, _ := newScene(t, w, sim.Faults{Buffer: 1000}).pair()
		_ = near.SetDeadline(time.Now().Add(time.Second)) // It is open.
		n, err := near.Write(make([]byte, 33<<20))
		matches(t, "write", err, os.ErrDeadlineExceeded)
		equal(t, "held back by Buffer", n < 10_000, sim.Exact())
	})
}

func TestProcessesExchangeDatagrams(t *testing.T) {
	play(t, sim.Faults{Latency: ms}, func(t *testing.T, s *scene) {
		ctx, client := s.process("client")
		_, server := s.process("server")
		far, near := must(server.ListenPacket("udp", ":53")), must(client.DialContext(ctx, "udp", "server:53"))
		must(near.Write([]byte("question")))
		b := make([]byte, 5)
		n, from, _ := far.ReadFrom(b)
		equal(t, "question", string(b[:n]), "quest")
		equal(t, "sender", from.(*net.UDPAddr).AddrPort().Addr(), client.Addr())
		must(far.WriteTo([]byte("yes"), from))
		equal(t, "answer", string(b[:must(near.Read(b))]), "yes")
		matches(t, "too long", errorOf(near.Write(make([]byte, 70_000))), syscall.EMSGSIZE)
		far.Close()
		must(near.Write(b))
		matches(t, "nobody there", errorOf(near.Read(b)), syscall.ECONNREFUSED)
	})
}

func TestCrashEndsAProcessWithoutAWord(t *testing.T) {
	play(t, sim.Faults{Latency: ms}, func(t *testing.T, s *scene) {
		near, far := s.pair()
		ctx, n := s.process("server")
		must(far.Write([]byte("not yet sent")))
		s.Go("server", func(context.Context, *sim.Net) { t.Error("a process started after its crash") })
		s.Crash("server")
		matches(t, "context", ctx.Err(), context.Canceled)
		s.process("server")
		matches(t, "write", errorOf(far.Write([]byte("goodbye"))), net.ErrClosed)
		matches(t, "close", far.Close(), net.ErrClosed)
		matches(t, "listen", errorOf(n.Listen("tcp", ":1")), net.ErrClosed)
		matches(t, "dial", errorOf(n.DialContext(t.Context(), "tcp", "client:1")), net.ErrClosed)
		got, err := io.ReadAll(near)
		equal(t, "text", string(got), "")
		matches(t, "the peer's keep-alive", err, syscall.ECONNRESET)
	})
}

func TestBlockStopsOneDirection(t *testing.T) {
	play(t, sim.Faults{Latency: ms}, func(t *testing.T, s *scene) {
		near, far := s.connect(port.Options{})
		s.Block("client", "server")
		near.write("up")
		far.write("down")
		back := s.dial(s.server, "tcp4", "client:1", port.Options{})
		s.run(time.Second)
		equal(t, "while blocked", far.text+","+near.text, ",down")
		equal(t, "the refusal came back", back.heard(port.Failed), false)
		s.Heal("server", "client")
		s.run(time.Second)
		equal(t, "healed", far.text, "up")
	})
}

func TestLinkFaultsApplyToOneDirection(t *testing.T) {
	play(t, sim.Faults{Latency: ms}, func(t *testing.T, s *scene) {
		near, far := s.connect(port.Options{})
		s.SetLinkFaults("client", "server", sim.Faults{Latency: 300 * ms, Loss: 1})
		up, down := s.listen(s.server, "udp", ":9", port.Options{}), s.listen(s.client, "udp", ":9", port.Options{})
		began := s.now()
		near.write("up")
		far.write("down")
		s.dial(s.client, "udp", "server:9", port.Options{}).write("up")
		s.dial(s.server, "udp", "client:9", port.Options{}).write("down")
		s.run(time.Second)
		equal(t, "up", far.at[port.Read]-began, 300*ms)
		equal(t, "down", near.at[port.Read]-began, ms)
		equal(t, "datagrams", up.text+","+down.text, ",down")
	})
}

func TestStepClockMovesOneWallClockAndNoTimer(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		var fired time.Duration
		s.server.After(time.Minute, func() { fired = s.now() })
		s.StepClock("server", time.Hour)
		s.StepClock("server", -time.Minute)
		s.run(2 * time.Minute)
		equal(t, "fired", fired, time.Minute)
		equal(t, "ahead by", s.server.Now().Sub(s.client.Now()), 59*time.Minute)
	})
}
