package main

import (
	"fmt"
	"strconv"
	"time"

	"github.com/axle/axle/internal/testserver"
)

func init() {
	register(echoRow(1, 1.4, 0, 0), echoRow(100, 1.2, 1, 0.95), echoRow(5000, 1.2, 1, 0.95))
	register(uringRow(100, 0), uringRow(5000, 1.1), streamRow(100, 1.1), streamRow(5000, 1), dialRow())
	register(row{
		id: "net/idle", work: "Memory for an idle connection", unit: asBytes, limit: 500, slices: 1,
		ours:  idleMemory(handlerServer),
		peers: []peer{{netPeer, 0, idleMemory(netServer)}, {"gnet", 1, idleMemory(gnetServer)}},
	})
	for _, n := range []int{1, 10, 100, 1000, 9000} {
		register(row{
			id: fmt.Sprint("net/connections/", n), work: connectionCount(n), pinned: true,
			series: "Connections: the server's CPU time for an echo",
			ours:   echo(handlerServer, n), peers: []peer{{netPeer, 0, echo(netServer, n)}},
		})
	}
	const loops = "One loop against two: 100 connections, with the load on the same cores"
	register(row{
		id: "net/loops/echo", work: "Echo", series: loops, slices: 9,
		ours: echo(oneLoop, 100), peers: []peer{{"axle, two loops", 0, echo(twoLoops, 100)}},
	}, row{
		id: "net/loops/hash", work: fmt.Sprintf("Echo after %d SHA-512 sums", hashesOfMessage), series: loops,
		ours: echo(oneHashing, 100), peers: []peer{{"axle, two loops", 0, echo(twoHashing, 100)}},
	})
	programs["idlers"] = holdIdle
}

const netPeer = "`net`"

// echoRow takes its targets against net, against libuv and Asio, and against C.
func echoRow(connections int, netTarget, nativeTarget, floorTarget float64) row {
	return row{
		id: fmt.Sprint("net/echo/", connections), work: "Echo of 512 B, handlers, " + connectionCount(connections),
		pinned: true,
		ours:   echo(handlerServer, connections),
		peers: []peer{
			{netPeer, netTarget, echo(netServer, connections)},
			{"gnet", 1.05, echo(gnetServer, connections)},
			{"nbio", 1.05, echo(nbioServer, connections)},
			{libuv.name, nativeTarget, echo(libuvServer, connections)},
			{asio.name, nativeTarget, echo(asioServer, connections)},
			{tokio.name, 0, echo(tokioServer, connections)},
			{cFloor.name, floorTarget, echo(cServer, connections)},
		},
	}
}

func uringRow(connections int, target float64) row {
	return row{
		id: fmt.Sprint("net/uring/", connections), work: "Echo on io_uring, " + connectionCount(connections),
		pinned: true,
		ours:   echo(uringServer, connections),
		peers:  []peer{{"axle on epoll", target, echo(handlerServer, connections)}},
	}
}

func streamRow(connections int, target float64) row {
	return row{
		id: fmt.Sprint("net/stream/", connections), work: "Echo through `stream`, " + connectionCount(connections),
		pinned: true,
		ours:   echo(streamServer, connections),
		peers:  []peer{{netPeer, target, echo(netServer, connections)}},
	}
}

func connectionCount(n int) string {
	if n == 1 {
		return "1 connection"
	}
	return grouped(n) + " connections"
}

// echoesInSlice is some 40 ms of work, or two on each connection.
func echoesInSlice(b *bench, connections int) int {
	return b.size(max(2*connections, min(1000*connections, 5000)), 200)
}

// echo measures the server's CPU time for one echo.
func echo(s echoServer, connections int) side {
	return func(b *bench) func() sample {
		p, l := s.loaded(b, connections)
		return l.measure(b, p, echoesInSlice(b, connections))
	}
}

// measure returns a slice of so many echoes from the server p.
func (l *load) measure(b *bench, p *process, echoes int) func() sample {
	return func() sample {
		b.check(l.run(100)) // The server has only just been continued.
		began := time.Now()
		measured := b.cpuOf(p.pid, func() int {
			b.check(l.run(echoes))
			return echoes
		})
		measured.Rate = float64(echoes) / time.Since(began).Seconds()
		measured.P99 = percentile(l.latencies, 99)
		return measured
	}
}

// idleMemory measures the heap and stacks that a server keeps for a connection
// that has had an echo. The figure does not drift, so it is taken once.
func idleMemory(s echoServer) side {
	return func(b *bench) func() sample {
		addr, ready := testserver.ClosedAddr(b), testserver.ClosedAddr(b)
		go func() { b.Fatalf("the server ended: %v", s.serve(addr)) }()
		for !listens(addr) {
			time.Sleep(time.Millisecond)
		}
		connections := b.size(9000, 50)
		measured := b.memory(connections, func() {
			b.awaitListening(b.spawn("idlers", addr, fmt.Sprint(connections), ready, string(s)), ready)
		})
		return func() sample { return measured }
	}
}

// holdIdle connects to an echo server so many times, then listens at a second
// address to say that it has.
func holdIdle(args []string) error {
	connections, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	if _, err := newLoad(args[0], connections, echoServer(args[3]).dialogue()); err != nil {
		return err
	}
	return serveNet(args[2])
}
