package port_test

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
)

// namedDriver is the real driver with a resolver of the test's. A connection to
// the address called silent never completes.
type namedDriver struct {
	driver.Driver
	resolve func(context.Context) ([]netip.Addr, error)
	silent  netip.Addr
	tried   []netip.Addr
	hidden  map[driver.Socket]bool
}

func (d *namedDriver) Resolve(ctx context.Context, _, _ string) ([]netip.Addr, error) {
	return d.resolve(ctx)
}

func (d *namedDriver) Connect(to driver.Endpoint, o driver.Options) (driver.Socket, error) {
	d.tried = append(d.tried, to.Addr.Addr())
	s, err := d.Driver.Connect(to, o)
	d.hidden[s] = to.Addr.Addr() == d.silent
	return s, err
}

func (d *namedDriver) Next(c *driver.Completion) bool {
	for d.Driver.Next(c) {
		if c.Op != driver.Connected || !d.hidden[c.Socket] {
			return true
		}
	}
	return false
}

// newNamedRig returns a rig on which every name has the given addresses.
func newNamedRig(t *testing.T, addrs ...netip.Addr) (*rig, *namedDriver) {
	d := &namedDriver{
		Driver:  realDriver(t),
		resolve: func(context.Context) ([]netip.Addr, error) { return addrs, nil },
		hidden:  map[driver.Socket]bool{},
	}
	return rigOver(t, d), d
}

// realDriver opens the driver under test, for a wrapper.
func realDriver(t *testing.T) driver.Driver {
	donor, err := axle.New(axle.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return (*core.Loop)(donor).Driver()
}

func rigOver(t *testing.T, d driver.Driver) *rig {
	l, err := core.New(d, "test", 1, core.Config{SlowTurn: -1})
	if err != nil {
		t.Fatal(err)
	}
	return rigOn(t, (*axle.Loop)(l))
}

var (
	loopback4 = netip.MustParseAddr("127.0.0.1")
	second4   = netip.MustParseAddr("127.0.0.2")
	loopback6 = netip.IPv6Loopback()
)

func hangUntilCancelled(ctx context.Context) ([]netip.Addr, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func named(ln net.Listener) string { return "service.test:" + testserver.Port(ln.Addr().String()) }

func needWholeLoopbackRange(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux answers on all of 127.0.0.0/8")
	}
}

// socketPath is short enough for a unix socket, which t.TempDir may not be.
func socketPath(r *rig) string {
	dir, err := os.MkdirTemp("", "port")
	r.must(err)
	r.Cleanup(func() { r.must(os.RemoveAll(dir)) })
	return filepath.Join(dir, "s")
}

func TestDialConnectsOnEveryStreamNetwork(t *testing.T) {
	for network, address := range map[string]string{"tcp": "127.0.0.1:0", "tcp4": "127.0.0.1:0", "tcp6": "[::1]:0", "unix": ""} {
		t.Run(network, func(t *testing.T) {
			r := newRig(t)
			switch network {
			case "tcp6":
				r.needIPv6()
			case "unix":
				address = socketPath(r)
			}
			ln := r.netListen(network, address)
			w := r.dial(network, ln.Addr().String(), port.Options{})
			r.write(w.Port, "early")
			r.must(w.Receive())
			w.wantKinds()

			peer := r.netAccept(ln)
			r.expect(peer, "early")
			w.await(port.Wrote)
			r.send(peer, "reply")
			w.awaitData("reply")
			w.wantKinds(port.Connect, port.Wrote, port.Read)
			if got := w.RemoteAddr(); got.String() != ln.Addr().String() || got.Network() != ln.Addr().Network() {
				t.Errorf("RemoteAddr is %v, want %v", got, ln.Addr())
			}
			if network != "unix" && w.LocalAddr().String() != peer.RemoteAddr().String() {
				t.Errorf("LocalAddr is %v, but the peer sees %v", w.LocalAddr(), peer.RemoteAddr())
			}
		})
	}
}

func TestDialWithoutAHostReachesTheLocalSystem(t *testing.T) {
	r := newRig(t)
	ln := r.netListen("tcp", "127.0.0.1:0")
	w := r.dial("tcp", ":"+testserver.Port(ln.Addr().String()), port.Options{})
	w.await(port.Connect)
	w.wantKinds(port.Connect)
}

func TestHostNameIsLookedUpOffTheLoop(t *testing.T) {
	r, d := newNamedRig(t)
	answer := make(chan struct{})
	d.resolve = func(context.Context) ([]netip.Addr, error) {
		<-answer
		return []netip.Addr{loopback4}, nil
	}
	w := r.dial("tcp", named(r.netListen("tcp", "127.0.0.1:0")), port.Options{})
	r.loop.After(time.Millisecond, func() { close(answer) })
	w.await(port.Connect)
	w.wantKinds(port.Lookup, port.Connect)
}

func TestLocalhostResolvesOnTheRealResolver(t *testing.T) {
	r := newRig(t)
	ln := r.listen("tcp", "localhost:0", nil, port.Options{})
	w := r.dial("tcp", "localhost:"+testserver.Port(ln.LocalAddr().String()), port.Options{})
	w.await(port.Connect)
	w.wantKinds(port.Lookup, port.Connect)
}

func TestFailedLookupFailsThePort(t *testing.T) {
	r, d := newNamedRig(t)
	want := &net.DNSError{Err: "no such host", Name: "service.test", IsNotFound: true}
	d.resolve = func(context.Context) ([]netip.Addr, error) { return nil, want }
	w := r.dial("tcp", "service.test:1", port.Options{})
	w.await(port.Failed)
	w.wantKinds(port.Failed)
	r.wantErr("the dial", w.Err(), want)
}

func TestClosingDuringLookupPreventsConnecting(t *testing.T) {
	closers := map[string]func(*rig, *witness){
		"before the answer": func(r *rig, w *witness) { r.must(w.Close()) },
		"in the handler": func(r *rig, w *witness) {
			r.write(w.Port, "never sent")
			w.react = func(e port.Event) bool { return e.Kind == port.Lookup && w.Close() == nil }
		},
		"after Wait": func(r *rig, w *witness) {
			w.react = func(port.Event) bool { return true }
			_, err := port.Wait(r.Context(), r.loop, patience, w.Port)
			r.must(err)
			r.must(w.Close())
		},
	}
	for name, closeIt := range closers {
		t.Run(name, func(t *testing.T) {
			r, d := newNamedRig(t, loopback4)
			w := r.dial("tcp", named(r.netListen("tcp", "127.0.0.1:0")), port.Options{})
			closeIt(r, w)
			r.must(r.loop.RunUntilIdle(t.Context()))
			if w.last == nil || len(d.tried) > 0 {
				t.Fatalf("heard %v and tried %v, want a last event and no attempt", w.kinds, d.tried)
			}
		})
	}
}

func TestDialTriesEachAddressInTurn(t *testing.T) {
	needWholeLoopbackRange(t)
	r, d := newNamedRig(t, second4, loopback4)
	ln := r.netListen("tcp", "127.0.0.1:0")
	w := r.dial("tcp", named(ln), port.Options{})
	w.await(port.Connect)
	if !slices.Equal(d.tried, []netip.Addr{second4, loopback4}) || w.RemoteAddr().String() != ln.Addr().String() {
		t.Errorf("tried %v and reached %v", d.tried, w.RemoteAddr())
	}
}

func TestOtherFamilyTakesOver(t *testing.T) {
	for name, silent := range map[string]netip.Addr{"after a refusal": {}, "while the first hangs": loopback6} {
		t.Run(name, func(t *testing.T) {
			r, d := newNamedRig(t, loopback6, loopback4)
			r.needIPv6()
			d.silent = silent
			ln := r.netListen("tcp", "127.0.0.1:0")
			w := r.dial("tcp", named(ln), port.Options{})
			w.await(port.Connect)
			if w.RemoteAddr().String() != ln.Addr().String() || r.loop.Stats().Timers != 0 {
				t.Errorf("reached %v, with %d timers left", w.RemoteAddr(), r.loop.Stats().Timers)
			}
		})
	}
}

func TestConnectTimeoutCoversLookupAndConnect(t *testing.T) {
	for _, stage := range []string{"look-up", "connect"} {
		t.Run(stage, func(t *testing.T) {
			r, d := newNamedRig(t, loopback4)
			d.silent = loopback4
			if stage == "look-up" {
				d.resolve = hangUntilCancelled
			}
			address := testserver.ClosedAddr(t)
			w := r.dial("tcp", "service.test:"+testserver.Port(address), port.Options{ConnectTimeout: 20 * time.Millisecond})
			r.must(r.loop.RunUntilIdle(t.Context()))
			wantTimeout(w, "dial tcp ", testserver.Port(address))
		})
	}
}

func wantTimeout(w *witness, parts ...string) {
	w.rig.Helper()
	w.await(port.Failed)
	w.rig.wantErr("the port", w.last.Err, os.ErrDeadlineExceeded)
	for _, part := range parts {
		if !strings.Contains(w.Err().Error(), part) {
			w.rig.Errorf("%q does not name %q", w.Err(), part)
		}
	}
}

func TestRefusalReadsLikeTheStandardLibrarys(t *testing.T) {
	r := newRig(t)
	address := testserver.ClosedAddr(t)
	_, want := net.Dial("tcp", address)
	w := r.dial("tcp", address, port.Options{})
	w.await(port.Failed)
	errno, _ := errors.AsType[syscall.Errno](want)
	r.wantErr("the dial", w.Err(), errno)
	if w.Err().Error() != want.Error() {
		t.Errorf("got %q, want %q", w.Err(), want)
	}
}

func TestBadArgumentsFailThePortLater(t *testing.T) {
	for _, c := range []struct {
		network, address, want string
		o                      port.Options
	}{
		{network: "sctp", address: "127.0.0.1:1", want: "unknown network sctp"},
		{network: "", address: "127.0.0.1:1", want: "unknown network"},
		{network: "tcp", address: "127.0.0.1", want: "missing port"},
		{network: "tcp", address: "127.0.0.1:65536", want: "invalid port"},
		{network: "tcp6", address: "127.0.0.1:1", want: "no suitable address"},
		{network: "unix", want: "missing socket path"},
		{network: "tcp", address: "127.0.0.1:1", want: "ReadLimit is -1", o: port.Options{ReadLimit: -1}},
		{network: "tcp", address: "127.0.0.1:1", want: "WriteLimit is -1", o: port.Options{WriteLimit: -1}},
		{network: "udp", address: "127.0.0.1:1", want: "needs a stream", o: port.Options{TLS: testserver.ServerTLS()}},
	} {
		r := newRig(t)
		w := r.dial(c.network, c.address, c.o)
		w.wantKinds()
		w.await(port.Failed)
		_, listenErr := port.Listen(r.loop, c.network, c.address, nil, c.o)
		for _, err := range []error{w.Err(), listenErr} {
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s %s: got %v, want %q", c.network, c.address, err, c.want)
			}
		}
	}
}

func TestSourceAddressAndValue(t *testing.T) {
	needWholeLoopbackRange(t)
	r := newRig(t)
	w, peer := r.pair(port.Options{Source: second4, KeepAlive: time.Minute})
	if got := peer.RemoteAddr().String(); !strings.HasPrefix(got, "127.0.0.2:") {
		t.Errorf("the connection came from %s", got)
	}
	w.SetValue(42)
	if w.Value() != 42 {
		t.Errorf("Value is %v", w.Value())
	}
}

func TestClosedLoopOpensNothing(t *testing.T) {
	r := newRig(t)
	r.must(r.loop.Close())
	r.wantErr("Dial", r.dial("tcp", "127.0.0.1:1", port.Options{}).Err(), axle.ErrClosed)
	_, err := port.Listen(r.loop, "tcp", "127.0.0.1:0", nil, port.Options{})
	r.wantErr("Listen", err, axle.ErrClosed)
}

func TestAddressThatHangsLeavesTimeForTheNext(t *testing.T) {
	needWholeLoopbackRange(t)
	r, d := newNamedRig(t, second4, loopback4)
	d.silent = second4
	w := r.dial("tcp", named(r.netListen("tcp", "127.0.0.1:0")), port.Options{})
	r.until("the first attempt", func() bool { return len(d.tried) > 0 })
	w.ExpireAttempt()
	w.await(port.Connect)
}
