package http1_test

import (
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
	"github.com/axle/axle/stream"
)

func TestConnectionThatIsIdleLongestGivesWay(t *testing.T) {
	addr := newRig(t).serve(hello, http1.ServerOptions{MaxConnections: 2})
	first := dial(t, addr, get("/"))
	first.expect(200, "hello")
	second := dial(t, addr, get("/"))
	second.expect(200, "hello")
	first.send(get("/"))
	first.expect(200, "hello")
	dial(t, addr, get("/")).expect(200, "hello")
	second.expectEnd()
	first.send(get("/"))
	first.expect(200, "hello")
}

func TestAcceptingWaitsWhileNoConnectionIsIdle(t *testing.T) {
	const clients, bound = 12, 3
	r, running, most := newRig(t), 0, 0
	addr := r.serve(func(w http.ResponseWriter, req *http.Request) {
		running++
		most = max(most, running)
		_ = http1.Co(req).Sleep(2 * time.Millisecond)
		running--
		hello(w, req)
	}, http1.ServerOptions{MaxConnections: bound})
	var peers []*peer
	for range clients {
		peers = append(peers, dial(t, addr, get("/")))
	}
	for _, p := range peers {
		p.expect(200, "hello")
	}
	r.call(func() {
		if most > bound {
			t.Errorf("%d requests ran at once", most)
		}
	})
}

func TestSilentConnectionGivesWayAfterASecond(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		simulate(t, w, hello, http1.ServerOptions{MaxConnections: 1}, func(c *coro.Co) {
			began := time.Now()
			silent := must(stream.Dial(c, "tcp", "server:80", port.Options{}))
			defer silent.Close()
			wantBody(t, &http.Client{Transport: http1.NewTransport(c.Loop(), http1.TransportOptions{})}, newGet("http://server/"), "hello")
			must(io.ReadAll(silent))
			wantElapsed(t, began, time.Second)
		})
	})
}

func TestOnShutdownLetsAnEventStreamFinish(t *testing.T) {
	var closing coro.Chan[struct{}]
	r, calls := newRig(t), 0
	server, addr := r.listen("tcp", "127.0.0.1:0", http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.(http.Flusher).Flush()
		_, _ = closing.Receive(http1.Co(req))
		hello(w, req)
	}), http1.ServerOptions{OnShutdown: func() { calls++; closing.Close() }})
	p := dial(t, addr, get("/"))
	must(p.r.Peek(1))
	r.run(func(c *coro.Co) {
		if first, second := server.Shutdown(c), server.Shutdown(c); first != nil || second != nil || calls != 1 {
			t.Errorf("Shutdown gave %v and %v, and OnShutdown had %d calls", first, second, calls)
		}
	})
	p.expect(200, "hello")
}

func TestListenerThatExistsIsServed(t *testing.T) {
	r := newRig(t)
	if runtime.GOOS != "linux" {
		t.Skip("descriptors are adopted on Linux")
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0")).(*net.TCPListener)
	file, addr := must(listener.File()), listener.Addr().String()
	listener.Close()
	early := dial(t, addr, get("/"))
	r.call(func() {
		if got := must(http1.Adopt(r.loop, file, http.HandlerFunc(hello), defaults)).Addr().String(); got != addr {
			t.Errorf("the address is %s, want %s", got, addr)
		}
	})
	early.expect(200, "hello")

	for _, other := range []*os.File{must(early.Conn.(*net.TCPConn).File()), must(os.Open(os.DevNull))} {
		r.call(func() {
			if _, err := http1.Adopt(r.loop, other, http.HandlerFunc(hello), defaults); err == nil || !strings.Contains(err.Error(), other.Name()) {
				t.Errorf("%s: got %v", other.Name(), err)
			}
		})
		if err := other.Close(); err != nil {
			t.Errorf("after a refusal: %v", err)
		}
	}
}
