package port_test

import (
	"context"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/port"
)

func wakeOnRead(e port.Event) bool {
	if e.Kind == port.Accept {
		_ = e.Port.SetReceiving(true)
	}
	return e.Kind == port.Read
}

// sleeper returns a port that wakes on input, and its peer.
func (r *rig) sleeper() (*witness, *net.TCPConn) {
	w, peer := r.pair(port.Options{})
	w.react = wakeOnRead
	r.must(w.SetReceiving(true))
	return w, peer
}

func (r *rig) wantWoken(want *port.Port, timeout time.Duration, ports ...*port.Port) {
	r.Helper()
	if got, err := port.Wait(r.Context(), r.loop, timeout, ports...); got != want {
		r.Fatalf("Wait returned port %d of the list and %v, want %d", slices.Index(ports, got), err, slices.Index(ports, want))
	}
}

func (r *rig) wantWaitErr(want error, timeout time.Duration, ports ...*port.Port) {
	r.Helper()
	_, err := port.Wait(r.Context(), r.loop, timeout, ports...)
	r.wantErr("Wait", err, want)
}

func TestWaitServesTimersAndOtherPortsMeanwhile(t *testing.T) {
	r := newRig(t)
	w := r.dial("tcp", r.listen("tcp", "127.0.0.1:0", echo, port.Options{}).LocalAddr().String(), port.Options{})
	w.react = wakeOnRead
	r.must(w.Receive())
	r.loop.After(time.Millisecond, func() { r.write(w.Port, "x") })
	r.wantWoken(w.Port, port.Forever, w.Port)
	w.awaitData("x")
}

func TestWakeUpsAreKeptAndTheFirstListedComesFirst(t *testing.T) {
	r := newRig(t)
	a, peerA := r.sleeper()
	b, peerB := r.sleeper()
	c, _ := r.sleeper()
	for round := range 2 {
		r.send(peerB, "b")
		b.awaitData("bb"[:round+1])
		r.send(peerA, "a")
		a.awaitData("aa"[:round+1])
		if round == 0 {
			r.wantWoken(a.Port, 0, c.Port, a.Port, b.Port)
			r.wantWoken(b.Port, 0, c.Port, a.Port, b.Port)
		} else if all, err := port.WaitAll(t.Context(), r.loop, 0, a.Port, c.Port, b.Port, a.Port); !slices.Equal(all, []*port.Port{a.Port, b.Port}) {
			t.Errorf("WaitAll returned %d ports and %v", len(all), err)
		}
		r.wantWaitErr(port.ErrWaitTimeout, 0, c.Port, a.Port, b.Port)
	}
}

func TestNilHandlerWakesOnEveryEvent(t *testing.T) {
	r := newRig(t)
	p := port.Dial(r.loop, "tcp", r.netListen("tcp", "127.0.0.1:0").Addr().String(), nil, port.Options{})
	r.write(p, "x")
	r.wantWoken(p, patience, p) // Connect
	r.wantWoken(p, patience, p) // Wrote
	p.Abort()
	r.wantWoken(p, patience, p) // Close
	r.wantWaitErr(net.ErrClosed, patience, p)
}

func TestListenerStandsForItsPortsEvenAfterItCloses(t *testing.T) {
	r := newRig(t)
	ln := r.listen("tcp", "127.0.0.1:0", wakeOnRead, port.Options{})
	peer := r.netDial(ln.LocalAddr())
	var child *port.Port
	for _, want := range []string{"a", "ab"} {
		r.send(peer, want[len(want)-1:])
		var err error
		child, err = port.Wait(t.Context(), r.loop, patience, ln)
		r.must(err)
		if child == ln || string(child.Data()) != want {
			t.Fatalf("the woken port has %q, want %q", child.Data(), want)
		}
		_ = ln.Close()
	}
	r.must(peer.Close())
	r.wantWaitErr(net.ErrClosed, patience, ln)
}

func TestListenerThatNobodyWaitsOnForgetsOldPorts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const connections = 8500
	ended := 0
	ln := r.listen("unix", socketPath(r), func(e port.Event) bool {
		e.Port.Abort()
		if e.Kind == port.Close {
			ended++
		}
		return true
	}, port.Options{})
	join := r.async(func() error {
		for range connections {
			for c, err := net.Dial("unix", ln.LocalAddr().String()); ; c, err = net.Dial("unix", ln.LocalAddr().String()) {
				if err == nil {
					_ = c.Close()
					break
				}
				if t.Context().Err() != nil {
					return err
				}
			}
		}
		return nil
	})
	join()
	r.until("every port to end", func() bool { return ended == connections })
	all, err := port.WaitAll(t.Context(), r.loop, 0, ln)
	r.must(err)
	if len(all) < 4096 || len(all) == connections {
		t.Errorf("the listener remembers %d ports", len(all))
	}
}

func TestWokenPortHearsNothingMoreUntilTheLoopRunsAgain(t *testing.T) {
	r := newRig(t)
	w, peer := r.sleeper()
	var seen int
	deferred := false
	w.react = func(e port.Event) bool {
		if e.Kind == port.Read {
			seen = len(w.Data())
			r.write(w.Port, "would give Wrote")
			r.loop.Defer(func() { deferred = true })
		}
		return true
	}
	sent := string(flood()[:70_000]) // more than one read
	r.must(peer.SetWriteBuffer(1 << 20))
	r.send(peer, sent)
	r.must(peer.CloseWrite())
	r.wantWoken(w.Port, patience, w.Port)
	w.wantKinds(port.Connect, port.Read)
	if len(w.Data()) != seen || !deferred {
		t.Errorf("Data went from %d to %d bytes; the turn was finished: %v", seen, len(w.Data()), deferred)
	}
	w.await(port.Close)
	w.awaitData(sent)
}

func TestWaitEndsByTimeoutContextOrStop(t *testing.T) {
	r := newRig(t)
	w, _ := r.sleeper()
	for _, ports := range [][]*port.Port{nil, {w.Port}} {
		start := time.Now()
		r.wantWaitErr(os.ErrDeadlineExceeded, 5*time.Millisecond, ports...)
		if took := time.Since(start); took < 5*time.Millisecond {
			t.Errorf("Wait ended after %v", took)
		}
	}
	before := r.loop.Stats().Turns
	r.wantWaitErr(port.ErrWaitTimeout, -time.Second, w.Port)
	if turns := r.loop.Stats().Turns - before; turns != 1 {
		t.Errorf("polling took %d turns", turns)
	}

	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(time.Millisecond, cancel)
	_, err := port.Wait(ctx, r.loop, port.Forever, w.Port)
	r.wantErr("Wait", err, context.Canceled)
	time.AfterFunc(time.Millisecond, r.loop.Stop)
	r.wantWaitErr(port.ErrStopped, port.Forever, w.Port)
}

func TestWaitRefusesMisuse(t *testing.T) {
	r := newRig(t)
	w, peer := r.sleeper()
	r.send(peer, "x")
	w.awaitData("x")
	var inside error
	r.loop.Defer(func() { _, inside = port.Wait(t.Context(), r.loop, 0, w.Port) })
	r.runFor(0)
	r.wantErr("Wait in a callback", inside, axle.ErrRunning)
	for _, p := range []*port.Port{nil, w.Port} {
		if _, err := port.Wait(t.Context(), newRig(t).loop, 0, p); err == nil || os.IsTimeout(err) {
			t.Errorf("Wait on a port that is not the loop's returned %v", err)
		}
	}
}

func TestWokenPortHearsNeitherEOFNorItsLastEventInThatTurn(t *testing.T) {
	for _, abort := range []bool{false, true} {
		r, d := newFaultyRig(t)
		w, _ := r.pair(port.Options{HalfOpen: true})
		w.react = func(e port.Event) bool {
			if abort {
				w.Abort()
			}
			return e.Kind == port.Read
		}
		r.must(w.SetReceiving(true))
		d.injected = []driver.Completion{{Op: driver.Received, Data: []byte("x")}}
		if !abort {
			d.injected = append(d.injected, driver.Completion{Op: driver.Received, Err: io.EOF})
		}
		r.wantWoken(w.Port, 0, w.Port)
		w.wantKinds(port.Connect, port.Read)
		r.runFor(0)
		if len(w.kinds) != 3 {
			t.Errorf("after a further turn it has heard %v", w.kinds)
		}
	}
}
