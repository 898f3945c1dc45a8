package port_test

import (
	"context"
	"errors"
	"io"
	"net"
	"runtime"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
)

func TestPeersEndSendsWhatIsQueuedAndCloses(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	w, peer := r.pair(port.Options{})
	r.must(w.SetReceiving(true))
	r.queue(w.Port, flood())
	r.send(peer, "bye")
	r.must(peer.CloseWrite())
	r.expectAll(peer, flood())
	w.await(port.Close)
	w.awaitData("bye")
}

func TestHalfOpenPortWritesAfterEOFAndClosesWhenBothEndsAreDone(t *testing.T) {
	r := newRig(t)
	w, peer := r.pair(port.Options{HalfOpen: true})
	r.must(w.SetReceiving(true))
	r.must(peer.CloseWrite())
	w.await(port.EOF)
	r.write(w.Port, "answer")
	w.await(port.Wrote)
	r.must(w.CloseWrite())
	if got, err := r.readAll(peer); err != nil || string(got) != "answer" {
		t.Errorf("the peer got %q and %v", got, err)
	}
	w.await(port.Close)
	w.wantKinds(port.Connect, port.EOF, port.Wrote, port.Close)
}

func TestCloseWriteLeavesThePortReading(t *testing.T) {
	r := newRig(t)
	w, peer := r.pair(port.Options{HalfOpen: true})
	r.write(w.Port, "question")
	r.must(w.CloseWrite())
	_, err := w.Write([]byte("more"))
	r.wantErr("Write", err, net.ErrClosed)
	if got, err := r.readAll(peer); err != nil || string(got) != "question" {
		t.Errorf("the peer got %q and %v", got, err)
	}
	r.must(w.SetReceiving(true))
	r.send(peer, "answer")
	r.must(peer.Close())
	w.await(port.Close)
	w.awaitData("answer")
	w.wantKinds(port.Connect, port.Wrote, port.Read, port.EOF, port.Close)
}

func TestUnreadInputDoesNotCutTheReplyShort(t *testing.T) {
	t.Parallel()
	// The smaller reply fits the kernel's buffers, so only lingering protects it.
	for _, size := range []int{1 << 20, len(flood())} {
		r := newRig(t)
		w, peer := r.pair(port.Options{})
		r.send(peer, "never read")
		r.queue(w.Port, flood()[:size])
		r.must(w.Close())
		r.runFor(awhile)
		r.async(func() error { // A peer that writes before it reads must not deadlock.
			_, err := peer.Write(flood())
			return err
		})()
		r.expectAll(peer, flood()[:size])
		r.must(peer.Close())
		w.await(port.Close)
		w.wantKinds(port.Connect, port.Close)
	}
}

func TestWriteTimeoutBoundsTheWaitOfClose(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	stuck, _ := r.pair(port.Options{WriteTimeout: 30 * time.Millisecond})
	r.queue(stuck.Port, flood())
	r.must(stuck.Close())
	wantTimeout(stuck, "write")

	chatty, peer := r.pair(port.Options{WriteTimeout: 100 * time.Millisecond})
	r.write(chatty.Port, "bye")
	chatty.await(port.Wrote)
	r.must(chatty.Close())
	r.until("the port to give up on a peer that never stops", func() bool {
		_, _ = peer.Write([]byte("x"))
		return chatty.last != nil
	})
	r.must(chatty.Err())
}

func TestCloseDoesNotWaitForASilentPeerThatHasEverything(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		t.Skip("this system does not tell what the peer has acknowledged")
	}
	r := newRig(t)
	w, peer := r.pair(port.Options{WriteTimeout: -1})
	r.write(w.Port, "bye")
	r.must(w.Close())
	r.expect(peer, "bye")
	w.await(port.Close)
}

func TestClosedBeforeConnectingStillSendsWhatIsQueued(t *testing.T) {
	r, _ := newNamedRig(t, loopback4)
	ln := r.netListen("tcp", "127.0.0.1:0")
	for _, address := range []string{ln.Addr().String(), named(ln)} {
		w := r.dial("tcp", address, port.Options{})
		r.write(w.Port, "fire and forget")
		r.must(w.Close())
		peer := r.netAccept(ln)
		if got, err := r.readAll(peer); err != nil || string(got) != "fire and forget" {
			t.Errorf("the peer got %q and %v", got, err)
		}
		r.must(peer.Close())
		w.await(port.Close)
		w.wantKinds(port.Close)
	}
}

func TestAbortResetsAtOnceAndIsHeardLater(t *testing.T) {
	r := newRig(t)
	w, peer := r.pair(port.Options{})
	r.write(w.Port, "dropped")
	w.Abort()
	w.Abort()
	w.wantKinds(port.Connect)
	r.must(peer.SetReadDeadline(time.Now().Add(patience)))
	got, err := io.ReadAll(peer) // without the loop
	if e, ok := errors.AsType[net.Error](err); !ok || e.Timeout() || len(got) > 0 {
		t.Errorf("the peer got %q and %v, want a reset", got, err)
	}
	w.await(port.Close)
}

func TestClosingFromInsideAnyHandlerGivesOneLastEvent(t *testing.T) {
	ends := map[string]func(*port.Port){"Close": func(p *port.Port) { _ = p.Close() }, "Abort": (*port.Port).Abort}
	for name, end := range ends {
		for _, kind := range []port.Kind{port.Connect, port.Read, port.Wrote, port.EOF} {
			t.Run(name+" in "+kind.String(), func(t *testing.T) {
				r := newRig(t)
				ln := r.netListen("tcp", "127.0.0.1:0")
				w := r.dial("tcp", ln.Addr().String(), port.Options{HalfOpen: true})
				w.react = func(e port.Event) bool {
					if e.Kind == kind || w.last != nil {
						end(e.Port)
					}
					return false
				}
				r.write(w.Port, "hello")
				r.must(w.SetReceiving(true))
				join := r.async(func() error {
					if c, err := ln.Accept(); err == nil {
						_, _ = io.WriteString(c, "hi")
						_ = c.(*net.TCPConn).CloseWrite()
						_, _ = io.Copy(io.Discard, c)
						_ = c.Close()
					}
					return nil
				})
				w.await(port.Close)
				r.must(ln.Close())
				join()
				if before := w.kinds[len(w.kinds)-2]; before != kind {
					t.Errorf("heard %v", w.kinds)
				}
			})
		}
	}
}

func TestEndedPortCannotReachTheConnectionThatReusesItsDescriptor(t *testing.T) {
	r := newRig(t)
	ln := r.netListen("tcp", "127.0.0.1:0")
	old, _ := r.pair(port.Options{})
	old.Abort()
	fresh := r.dial("tcp", ln.Addr().String(), port.Options{})
	peer := r.netAccept(ln)
	old.await(port.Close)

	_, writeErr := old.Write([]byte("stale"))
	for _, err := range []error{writeErr, old.Receive(), old.SetReceiving(true), old.CloseWrite(), old.StartTLS(nil), old.Close()} {
		r.wantErr("a call on the ended port", err, net.ErrClosed)
	}
	old.Abort()
	r.write(fresh.Port, "fresh")
	r.expect(peer, "fresh")
	if old.RemoteAddr() == nil || old.LocalAddr() == nil {
		t.Error("the ended port forgot its addresses")
	}
}

func TestClosingTheLoopEndsEveryPort(t *testing.T) {
	r, d := newNamedRig(t)
	d.resolve = hangUntilCancelled
	idle, _ := r.pair(port.Options{})
	busy, _ := r.pair(port.Options{})
	r.queue(busy.Port, flood())
	resolving := r.dial("tcp", "service.test:1", port.Options{})
	ln := &witness{rig: r}
	r.listen("tcp", "127.0.0.1:0", ln.handle, port.Options{})
	var redialled *witness
	idle.react = func(port.Event) bool {
		redialled = r.dial("tcp", "127.0.0.1:1", port.Options{})
		return false
	}

	r.must(r.loop.Close())
	idle.wantKinds(port.Connect, port.Close)
	ln.wantKinds(port.Close)
	for _, w := range []*witness{busy, resolving, redialled} {
		w.await(port.Failed)
		r.wantErr("a port with work undone", w.Err(), axle.ErrClosed)
	}
	if n := r.loop.Stats().Ports; n != 0 {
		t.Errorf("Stats counts %d ports", n)
	}
}

func TestShutdownSendsWhatIsQueued(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	w, peer := r.pair(port.Options{})
	r.queue(w.Port, flood())
	received := make(chan error, 1)
	go func() { received <- errors.Join(receive(peer, flood()), peer.Close()) }()
	r.must(r.loop.Shutdown(t.Context()))
	w.wantKinds(port.Connect, port.Close)
	r.must(<-received)
}

func TestShutdownAbandonsPortsWhenItsContextEnds(t *testing.T) {
	r := newRig(t)
	w, _ := r.pair(port.Options{})
	r.queue(w.Port, flood())
	ctx, cancel := context.WithTimeout(t.Context(), awhile)
	defer cancel()
	r.wantErr("Shutdown", r.loop.Shutdown(ctx), context.DeadlineExceeded)
	w.wantKinds(port.Connect, port.Failed)
}

func TestPanicInAHandlerLosesNeitherBytesNorEvents(t *testing.T) {
	r := newRig(t)
	w, peer := r.pair(port.Options{})
	w.react = func(e port.Event) bool {
		if e.Kind == port.Read {
			panic("in the handler")
		}
		return false
	}
	r.must(w.SetReceiving(true))
	r.send(peer, "kept")
	r.must(peer.Close())
	if e, ok := errors.AsType[*axle.PanicError](r.loop.Run(t.Context())); !ok || e.Value != "in the handler" {
		t.Fatalf("Run returned %v", e)
	}
	w.wantKinds(port.Connect, port.Read)
	w.await(port.Close)
	w.awaitData("kept")
}
