package sim

import (
	"context"
	"net"
	"net/netip"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/axle/axle/internal/sim/goroutines"
)

// grace is how long goroutines have to return, once their run has ended.
const grace = time.Hour

// Go starts a process of ordinary goroutines on a host, which it adds, or starts
// again after a crash, as [World.Host] does. Fn starts when the world next runs.
// The process and its sockets live on after fn returns, and a panic in fn fails
// the test. Processes and loops share hosts, names and faults.
//
// The context ends at [World.Crash], or with the run, which ends every process
// as a crash does. Virtual time then runs on for up to an hour, and a goroutine
// that has still not returned fails the test.
//
// Goroutines get virtual time and faults under plain go test, and replay only
// where [Exact] says so. There a process that opens a real socket or changes a
// real file fails the test, unless [Options].AllowRealIO is set. Call Go from the test or a loop's callback.
func (w *World) Go(host string, fn func(ctx context.Context, n *Net)) {
	w.t.Helper()
	if fn == nil {
		w.t.Fatal("sim: World.Go was given a nil function")
	}
	if !w.hasProcesses && !w.net.Exact {
		emptyPools()
		w.prepareExitNotice()
	}
	w.hasProcesses = true
	goroutines.Go(w.add(host), func(ctx context.Context, p *goroutines.Process) {
		defer func() {
			if v := recover(); v != nil {
				w.t.Errorf("sim: host %s: panic: %v\n%s", host, v, debug.Stack())
			}
		}()
		w.guardProcess(host)
		fn(ctx, &Net{p})
	})
}

// emptyPools empties every sync.Pool. Libraries keep timers and channels there,
// and one that crosses into or out of a bubble ends the program.
func emptyPools() {
	runtime.GC()
	runtime.GC()
}

// linger lets the goroutines of ended processes return.
func (w *World) linger() {
	if w.hasProcesses {
		time.Sleep(grace)
	}
}

// Net is a process's way to the simulated network. It knows the networks tcp,
// udp, their variants with 4 and 6, and unix. Errors, addresses and deadlines
// are those of package net, and streams have CloseWrite. After a crash every
// call, on the Net and on its sockets, fails with [net.ErrClosed].
//
// Any goroutine of the run may use it. Calls that wait end only while the world
// runs; on the test's own goroutine they run it, as a loop's Run does.
type Net struct{ process *goroutines.Process }

// DialContext connects, as [net.Dialer.DialContext] does.
func (n *Net) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return n.process.DialContext(ctx, network, address)
}

// Listen announces on the host, as [net.Listen] does.
func (n *Net) Listen(network, address string) (net.Listener, error) {
	return n.process.Listen(network, address)
}

// ListenPacket opens a UDP socket, as [net.ListenPacket] does.
func (n *Net) ListenPacket(network, address string) (net.PacketConn, error) {
	return n.process.ListenPacket(network, address)
}

// LookupNetIP resolves a host's name, as [net.Resolver.LookupNetIP] does.
func (n *Net) LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error) {
	return n.process.LookupNetIP(ctx, network, host)
}

// Addr returns the host's IPv4 address.
func (n *Net) Addr() netip.Addr { return n.process.Addr() }
