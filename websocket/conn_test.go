package websocket_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
	"github.com/axle/axle/stream"
	"github.com/axle/axle/websocket"
)

// pair is the two ends of a connection in a simulation, and a coroutine on the server's loop.
type pair struct {
	*testing.T
	world          *sim.World
	co             *coro.Co
	http           *http1.Server
	server, client *websocket.Conn
	began          time.Time
}

// simulate runs fn for up to an hour. Both ends are on one loop, so that fn may use both, and talk through a relay that
// faults can cut off.
func simulate(t *testing.T, serverOptions, clientOptions websocket.Options, fn func(p *pair)) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		l := w.Host("ends", axle.Options{Logger: slog.New(slog.DiscardHandler), OnPanic: func(e *axle.PanicError) {
			if e.Value != "expected" {
				t.Error(e)
			}
		}})
		p, finished := &pair{T: t, world: w, began: time.Now()}, false
		p.http = must(http1.Serve(l, "tcp", ":80", accepting(serverOptions, func(_ *coro.Co, conn *websocket.Conn) { p.server = conn }), http1.ServerOptions{}))
		must(stream.Serve(w.Host("relay", axle.Options{}), "tcp", ":80", relayOptions, relay))
		p.co = coro.Spawn(l, func(c *coro.Co) error {
			p.client = must(websocket.Dial(c, "ws://relay/", clientOptions))
			fn(p)
			finished = true
			return nil
		})
		if err := w.Run(time.Hour); err != nil || !finished {
			t.Fatalf("finished: %t, %v", finished, err)
		}
	})
}

var relayOptions = port.Options{HalfOpen: true, WriteTimeout: -1}

func relay(c *coro.Co, near *stream.Conn) error {
	far := must(stream.Dial(c, "tcp", "ends:80", relayOptions))
	pass := func(to, from *stream.Conn) error {
		_, _ = io.Copy(to, from)
		_ = to.CloseWrite()
		return nil
	}
	return coro.WithGroup(c, func(g *coro.Group) error {
		g.Spawn(func(*coro.Co) error { return pass(near, far) })
		return pass(far, near)
	})
}

func (p *pair) expect(conn *websocket.Conn, want string) {
	p.Helper()
	if m, err := conn.Receive(p.co); err != nil || string(m.Data) != want {
		p.Errorf("got %.40q, %v; want %.40q", m.Data, err, want)
	}
}

func (p *pair) expectError(conn *websocket.Conn, want error, after time.Duration) {
	p.Helper()
	_, err := conn.Receive(p.co)
	took := time.Since(p.began).Round(time.Second)
	if err == nil || !errors.Is(err, want) && err.Error() != want.Error() || took != after {
		p.Errorf("got %v after %v, want %v after %v", err, took, want, after)
	}
}

func closed(code int, reason string) error { return &websocket.CloseError{Code: code, Reason: reason} }

func TestCloseComesAfterWhatWasSent(t *testing.T) {
	simulate(t, defaults, defaults, func(p *pair) {
		_ = p.server.Send(text("last"))
		p.server.Close(4000, "why")
		p.server.Close(4001, "ignored")
		if err := errors.Join(p.client.Send(text("dropped")), p.co.Sleep(time.Second)); err != nil {
			p.Error(err)
		}
		p.expect(p.client, "last")
		for _, conn := range []*websocket.Conn{p.client, p.server, p.client} {
			p.expectError(conn, closed(4000, "why"), time.Second)
			if err := conn.Send(text("late")); !errors.Is(err, net.ErrClosed) {
				p.Errorf("Send: %v", err)
			}
		}
		_ = p.co.Sleep(time.Second)
		if p.co.Loop().Stats().Ports != 1 {
			p.Errorf("%d ports are open", p.co.Loop().Stats().Ports)
		}
	})
}

func TestCloseSendsOnlyWhatIsAllowed(t *testing.T) {
	for _, c := range []struct {
		code   int
		reason string
		want   error
	}{
		{websocket.CloseNoCode, "lost", closed(websocket.CloseNoCode, "")},
		{1006, "why", closed(websocket.CloseInternalError, "why")},
		{1000, "\xff" + strings.Repeat("a", 119) + "κ", closed(1000, "\ufffd"+strings.Repeat("a", 119))},
	} {
		simulate(t, defaults, defaults, func(p *pair) {
			p.client.Close(c.code, c.reason)
			p.expectError(p.server, c.want, 0)
		})
	}
}

func TestCloseGivesUpOnASilentPeer(t *testing.T) {
	simulate(t, defaults, defaults, func(p *pair) {
		p.world.Partition("ends", "relay")
		p.server.Close(websocket.CloseNormal, "")
		p.expectError(p.server, os.ErrDeadlineExceeded, 5*time.Second)
	})
}

func TestPingsFindADeadPeerAndKeepAQuietOne(t *testing.T) {
	simulate(t, defaults, websocket.Options{PingInterval: -1}, func(p *pair) {
		_ = p.co.Sleep(10*time.Minute + time.Second)
		p.world.Partition("ends", "relay")
		p.expectError(p.server, os.ErrDeadlineExceeded, 11*time.Minute)
	})
}

func TestBrokenConnectionIsNoOrderlyEnd(t *testing.T) {
	simulate(t, defaults, defaults, func(p *pair) {
		p.world.Reset("ends", "relay")
		if _, err := p.server.Receive(p.co); err == nil || !strings.Contains(err.Error(), "reset") {
			p.Error(err)
		}
	})
	errs := make(chan error, 1)
	addr := newRig(t).serve(accepting(defaults, func(c *coro.Co, conn *websocket.Conn) {
		echoByHandler(c, conn, func(err error) { errs <- err })
	}), http1.ServerOptions{})
	p := connect(t, addr, whole(opText, "whole"), part(opText, "unfinished"))
	_ = p.Conn.(*net.TCPConn).CloseWrite()
	p.expect(whole(opText, "whole"))
	if err := receive(t, errs); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Error(err)
	}
}

func TestSlowReceiverSlowsTheSenderAndLosesNothing(t *testing.T) {
	simulate(t, websocket.Options{PingInterval: time.Second}, websocket.Options{MaxQueued: 64 << 10}, func(p *pair) {
		const each = 300
		sent, padding := 0, strings.Repeat(" ", 10_000)
		for _, name := range []string{"a", "b"} {
			coro.Spawn(p.co.Loop(), func(c *coro.Co) error {
				for i := 0; i < each; {
					switch err := p.client.Send(text(fmt.Sprint(name, i, padding))); {
					case err == nil:
						i, sent = i+1, sent+1
					case !errors.Is(err, websocket.ErrFull), p.client.Queued() > 64<<10, p.client.WaitForRoom(c) != nil:
						p.Errorf("%v, with %d bytes queued", err, p.client.Queued())
						return nil
					}
				}
				return nil
			})
		}
		_ = p.co.Sleep(20 * time.Second)
		if sent > each {
			p.Errorf("%d messages were accepted while nobody received", sent)
		}
		next := map[byte]int{}
		for range 2 * each {
			m := must(p.server.Receive(p.co))
			name := m.Data[0]
			if string(m.Data) != fmt.Sprint(string(name), next[name], padding) || next['a']-next['b'] > 50 {
				p.Fatalf("got %.10q after %v", m.Data, next)
			}
			next[name]++
		}
	})
}

func TestEmptyQueueTakesAMessageOfAnySize(t *testing.T) {
	simulate(t, websocket.Options{MaxQueued: 10}, defaults, func(p *pair) {
		long := strings.Repeat("a", 1<<20)
		prepared := must(websocket.Prepare(text(long)))
		if first, second := p.server.SendPrepared(prepared), p.server.Send(text("")); first != nil || !errors.Is(second, websocket.ErrFull) {
			p.Errorf("got %v and %v", first, second)
		}
		p.expect(p.client, long)
	})
}

func TestHandshakeAndPongsLeaveRoomForAMessageOfAnySize(t *testing.T) {
	long := strings.Repeat("a", 100)
	addr := newRig(t).serve(accepting(websocket.Options{MaxQueued: 10}, func(c *coro.Co, conn *websocket.Conn) {
		if err := conn.Send(text(long)); err != nil {
			t.Error(err)
			conn.Close(websocket.ClosePolicy, "")
		}
		echo(c, conn)
	}), http1.ServerOptions{})
	p := connect(t, addr)
	p.expect(whole(opText, long))
	p.send(whole(opPing, ""), whole(opText, long))
	p.expect(whole(opPong, ""), whole(opText, long))
}

func TestPeerThatTakesNothingIsDroppedAndItsWaitersAreTold(t *testing.T) {
	simulate(t, defaults, websocket.Options{PingInterval: -1}, func(p *pair) {
		var err error
		for err == nil {
			_ = p.server.Send(text(strings.Repeat("a", 100_000)))
			err = p.server.WaitForRoom(p.co)
		}
		if !errors.Is(err, net.ErrClosed) {
			p.Error(err)
		}
		p.expectError(p.server, os.ErrDeadlineExceeded, time.Minute)
	})
}

func TestReceiveThatRunsOutOfTimeLosesNothing(t *testing.T) {
	simulate(t, defaults, defaults, func(p *pair) {
		_ = p.co.Within(time.Second, func() error {
			p.expectError(p.server, context.DeadlineExceeded, time.Second)
			return nil
		})
		_ = p.client.Send(text("one"))
		_ = p.client.Send(text("two"))
		first := must(p.server.Receive(p.co))
		p.expect(p.server, "two")
		if string(first.Data) != "one" {
			p.Errorf("the first message has become %q", first.Data)
		}
	})
}

func TestLateHandlerGetsEverythingOnceDespiteAPanic(t *testing.T) {
	simulate(t, defaults, defaults, func(p *pair) {
		for _, s := range []string{"a", "b", "c"} {
			_ = p.client.Send(text(s))
		}
		p.client.Close(websocket.CloseNormal, "")
		_ = p.co.Sleep(time.Second)
		var got []string
		handler := func(m websocket.Message, err error) {
			got = append(got, fmt.Sprintf("%s %v", m.Data, err))
			panic("expected")
		}
		p.server.Handle(handler)
		if got != nil {
			p.Error("Handle called the handler itself")
		}
		_ = p.co.Sleep(time.Second)
		p.server.Handle(handler)
		_ = p.co.Sleep(time.Second)
		if want := []string{"a <nil>", "b <nil>", "c <nil>", " websocket: closed with code 1000"}; !slices.Equal(got, want) {
			p.Errorf("got %q", got)
		}
	})
}

func TestMisuseGivesAnError(t *testing.T) {
	simulate(t, defaults, defaults, func(p *pair) {
		var outside, first error
		p.co.Loop().Defer(func() { _, outside = p.server.Receive(p.co) })
		coro.Spawn(p.co.Loop(), func(c *coro.Co) error {
			_, first = p.server.Receive(c)
			return nil
		})
		_ = p.co.Sleep(time.Second)
		_, second := p.server.Receive(p.co)
		p.server.Handle(func(websocket.Message, error) {})
		_ = p.co.Sleep(time.Second)
		_, unprepared := websocket.Prepare(text("\xff"))
		for want, err := range map[string]error{
			"not a coroutine": outside, "already waiting": second, "has a handler": first, "UTF-8": unprepared, "set Binary": p.server.Send(text("\xff")),
		} {
			if err == nil || !strings.Contains(err.Error(), want) {
				p.Errorf("got %v, want %s", err, want)
			}
		}
	})
}

func TestShutdownClosesWith1001AndWaits(t *testing.T) {
	simulate(t, defaults, defaults, func(p *pair) {
		_ = p.client.Send(text("never taken"))
		_ = p.co.Sleep(time.Second)
		if err := p.http.Shutdown(p.co); err != nil {
			p.Error(err)
		}
		for _, conn := range []*websocket.Conn{p.client, p.server} {
			p.expectError(conn, closed(websocket.CloseGoingAway, "the server is shutting down"), time.Second)
		}
	})
	simulate(t, defaults, defaults, func(p *pair) {
		p.world.Partition("ends", "relay")
		if err := p.co.Within(time.Second, func() error { return p.http.Shutdown(p.co) }); !errors.Is(err, context.DeadlineExceeded) {
			p.Error(err)
		}
		p.expectError(p.server, http.ErrServerClosed, time.Second)
	})
}

func TestShutdownGivesUpOnAPeerThatHasVanished(t *testing.T) {
	simulate(t, defaults, defaults, func(p *pair) {
		p.world.Partition("ends", "relay")
		if err := p.co.Within(8*time.Second, func() error { return p.http.Shutdown(p.co) }); err != nil {
			p.Error(err)
		}
	})
}

func TestHandshakeTimeoutAloneLimitsDial(t *testing.T) {
	simulate(t, defaults, defaults, func(p *pair) {
		p.world.Partition("ends", "relay")
		_, err := websocket.Dial(p.co, "ws://relay/", websocket.Options{HandshakeTimeout: time.Minute})
		if took := time.Since(p.began).Round(time.Second); !errors.Is(err, os.ErrDeadlineExceeded) || took != time.Minute {
			p.Errorf("got %v after %v", err, took)
		}
	})
}

func TestClosingTheLoopEndsTheConnection(t *testing.T) {
	for _, echo := range echoers {
		r, errs := newRig(t), make(chan error, 2)
		addr := r.serve(accepting(defaults, func(c *coro.Co, conn *websocket.Conn) { echo(c, conn, func(err error) { errs <- err }) }), http1.ServerOptions{})
		connect(t, addr, whole(opText, "a")).expect(whole(opText, "a"))
		r.loop.Stop()
		if err := receive(t, errs); !errors.Is(err, axle.ErrClosed) {
			t.Error(err)
		}
	}
}

func TestWebSocketCountsAgainstMaxConnections(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		must(http1.Serve(w.Host("server", axle.Options{}), "tcp", ":80", accepting(defaults, echo), http1.ServerOptions{MaxConnections: 1}))
		var whileFull, afterwards error = nil, errors.New("not tried")
		began := time.Now()
		coro.Spawn(w.Host("client", axle.Options{}), func(c *coro.Co) error {
			first := must(websocket.Dial(c, "ws://server", defaults))
			_, whileFull = websocket.Dial(c, "ws://server", defaults)
			if took := time.Since(began); took.Round(time.Second) != 30*time.Second {
				t.Errorf("Dial gave up after %v", took)
			}
			first.Close(websocket.CloseNormal, "")
			_, afterwards = websocket.Dial(c, "ws://server", defaults)
			return nil
		})
		if err := w.Run(2 * time.Minute); err != nil || !errors.Is(whileFull, context.DeadlineExceeded) || afterwards != nil {
			t.Error(err, whileFull, afterwards)
		}
	})
}

func TestOneSeedGivesOneHistoryUnderChaos(t *testing.T) {
	run := func(seed uint64) (digest uint64) {
		sim.Test(t, sim.Options{Seed: seed}, func(t *testing.T, w *sim.World) {
			w.SetFaults(sim.Faults{Latency: time.Millisecond, Jitter: time.Millisecond, Split: true})
			o, echoes := websocket.Options{PingInterval: time.Second}, 0
			must(http1.Serve(w.Host("server", axle.Options{}), "tcp", ":80", accepting(o, echo), http1.ServerOptions{}))
			l := w.Host("client", axle.Options{})
			for range 3 {
				coro.Spawn(l, func(c *coro.Co) error {
					for c.Sleep(100*time.Millisecond) == nil {
						echoes += chat(t, c, o)
					}
					return nil
				})
			}
			w.Chaos(sim.ChaosOptions{For: 15 * time.Second})
			if err := w.Run(20 * time.Second); err != nil || echoes < 30 {
				t.Errorf("%d echoes, %v", echoes, err)
			}
			digest = w.Digest()
		})
		return digest
	}
	for seed := uint64(1); seed <= 2; seed++ {
		if first, second := run(seed), run(seed); first != second {
			t.Errorf("seed %d gave two histories", seed)
		}
	}
}

// chat connects, and returns how many of its messages came back. None may come back changed.
func chat(t *testing.T, c *coro.Co, o websocket.Options) (echoes int) {
	conn, err := websocket.Dial(c, "ws://server", o)
	if err != nil {
		return 0
	}
	defer conn.Close(websocket.CloseNormal, "")
	for ; echoes < 10 && c.Sleep(100*time.Millisecond) == nil; echoes++ {
		sent := strings.Repeat("aκ€𝄞", c.Loop().Rand().IntN(300))
		_ = conn.Send(text(sent))
		m, err := conn.Receive(c)
		if err != nil {
			break
		}
		if string(m.Data) != sent {
			t.Errorf("sent %d bytes, and got %q", len(sent), m.Data)
		}
	}
	return echoes
}
