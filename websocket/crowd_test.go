package websocket_test

import (
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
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

const crowdSize = 5000

// held returns the bytes of the process's live heap and of its stacks.
func held() int {
	runtime.GC()
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc + m.StackInuse)
}

// stuff sends until the queue is full.
func stuff(t *testing.T, conn *websocket.Conn) {
	m, err := text(strings.Repeat("a", 10_000)), error(nil)
	for err == nil {
		err = conn.Send(m)
	}
	if !errors.Is(err, websocket.ErrFull) || conn.Queued() > 1<<20 {
		t.Errorf("%v, with %d bytes queued", err, conn.Queued())
	}
}

var pingFlood = encode(true, slices.Repeat(frames(whole(opPing, strings.Repeat("p", 125))), 500)...)

func TestRudePeersInACrowdHoldOnlyTheirBounds(t *testing.T) {
	r := newRig(t)
	var conns []*websocket.Conn
	addr := r.serve(accepting(websocket.Options{PingInterval: -1}, func(c *coro.Co, conn *websocket.Conn) {
		conns = append(conns, conn)
		echo(c, conn)
	}), http1.ServerOptions{StallTimeout: -1})
	connect(t, addr) // It never reads.
	flooder := connect(t, addr)
	before, goroutines := held(), runtime.NumGoroutine()
	crowd := make([]*peer, crowdSize)
	for i := range crowd {
		crowd[i] = connect(t, addr)
	}
	round := func(m frame) (median time.Duration) {
		took := make([]time.Duration, len(crowd))
		for i, p := range crowd {
			began := time.Now()
			_ = p.SetDeadline(began.Add(patience))
			p.send(m)
			p.expect(m)
			took[i] = time.Since(began)
		}
		slices.Sort(took)
		return took[len(took)/2]
	}
	calm, idle := round(whole(opText, "calm")), held()
	each, added := (idle-before)/crowdSize, runtime.NumGoroutine()-goroutines
	if r.loop.Backend() != axle.Portable && (each > 3<<10 || added > 4) { // That driver has goroutines for each socket.
		t.Errorf("an idle connection and its client take %d bytes, and all take %d goroutines", each, added)
	}

	var flooding sync.WaitGroup
	var stop atomic.Bool
	flooded := 0
	_ = flooder.SetDeadline(time.Time{})
	flooding.Go(func() {
		for ; flooded < 16<<20 || !stop.Load() && flooded < 32<<20; flooded += len(pingFlood) {
			must(flooder.Write(pingFlood))
		}
	})
	var stuffing axle.Timer
	r.call(func() { stuffing = r.loop.Every(10*time.Millisecond, func() { stuff(t, conns[0]) }) })
	defer r.call(func() { stuffing.Cancel() }) // before the clean-ups close its connection
	rude := round(whole(opText, "rude"))
	stop.Store(true)
	flooding.Wait()
	const bounds, pool = 2 << 20, 8 << 20 // The second is the most that a loop keeps of buffers that no port is using.
	grown, pongs := held()-idle, 0
	r.call(func() { pongs = conns[1].Queued() })
	t.Logf("%d bytes for each idle connection and its client; %d more after %d MiB of pings; the median echo took %v, and then %v",
		each, grown, flooded>>20, calm, rude)
	if grown > bounds+pool || pongs > 17<<10 {
		t.Errorf("memory grew by %d bytes, and %d bytes of pongs are queued", grown, pongs)
	}

	_ = flooder.SetDeadline(time.Now().Add(patience))
	flooder.send(whole(opPing, "last"))
	for got := flooder.read(); got != whole(opPong, "last"); {
		got = flooder.read()
	}
	runtime.KeepAlive(crowd)
}

// In virtual time a delay is exact, so that this test can demand that there is none.
func TestRudePeersInACrowdDelayNobody(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		const latency = 5 * time.Millisecond
		w.SetFaults(sim.Faults{Latency: latency})
		server, clients := w.Host("server", axle.Options{}), w.Host("clients", axle.Options{})
		var conns []*websocket.Conn
		must(http1.Serve(server, "tcp", ":80", accepting(defaults, func(c *coro.Co, conn *websocket.Conn) {
			conns = append(conns, conn)
			echo(c, conn)
		}), http1.ServerOptions{}))
		delays, flooded := map[time.Duration]int{}, 0
		for i := range 2 { // Neither reads, and the second floods.
			coro.Spawn(clients, func(c *coro.Co) error {
				conn := must(stream.Dial(c, "tcp", "server:80", port.Options{}))
				_, err := io.WriteString(conn, handshake)
				for _ = c.Sleep(time.Second); i == 1 && err == nil; flooded += len(pingFlood) {
					_, err = conn.Write(pingFlood)
				}
				return nil
			})
		}
		for i := range crowdSize {
			coro.Spawn(clients, func(c *coro.Co) error {
				_ = c.Sleep(time.Duration(100+i/100) * time.Millisecond)
				must(websocket.Dial(c, "ws://server", defaults)).Handle(func(m websocket.Message, err error) {
					if err == nil {
						delays[time.Since(must(time.Parse(time.RFC3339Nano, string(m.Data))))]++
					}
				})
				return nil
			})
		}
		server.After(time.Second, func() { server.Every(latency, func() { stuff(t, conns[0]) }) })
		server.After(1200*time.Millisecond, func() {
			now := must(websocket.Prepare(text(time.Now().Format(time.RFC3339Nano))))
			for _, conn := range conns {
				_ = conn.SendPrepared(now) // The rude ones have no room.
			}
		})
		if err := w.Run(1250 * time.Millisecond); err != nil || delays[latency] != crowdSize || flooded < 2<<20 {
			t.Errorf("%v: after %d bytes of pings the delays were %v", err, flooded, delays)
		}
	})
}

func TestEchoThroughAHandlerAllocatesNothing(t *testing.T) {
	r := newRig(t)
	if r.loop.Backend() == axle.Portable {
		t.Skip("this driver allocates")
	}
	p := connect(t, r.serve(accepting(defaults, echo), http1.ServerOptions{}))
	request, reply := encode(true, whole(opText, strings.Repeat("a", 512))), make([]byte, 516)
	allocations := testing.AllocsPerRun(200, func() {
		must(p.Write(request))
		must(io.ReadFull(p.Conn, reply))
	})
	if allocations > 0 {
		t.Errorf("an echo takes %v allocations", allocations)
	}
}
