package port_test

import (
	"context"
	"crypto/tls"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
)

func TestEmptyWriteIsNotAnsweredAfterTheLastEvent(t *testing.T) {
	r := newRig(t)
	w, peer := r.pair(port.Options{})
	w.react = func(e port.Event) bool {
		if e.Kind == port.Wrote {
			_, _ = w.Write(nil)
		}
		return false
	}
	r.write(w.Port, "")
	r.must(w.SetReceiving(true))
	r.must(reset(peer))
	w.await(port.Failed)
	r.runFor(0) // The witness objects to anything further.
}

func TestPortThatHasFailedUnheardIsSilencedByCloseAndAbort(t *testing.T) {
	for _, end := range []func(*port.Port){func(p *port.Port) { _ = p.Close() }, (*port.Port).Abort} {
		r := newRig(t)
		w, peer := r.pair(port.Options{ReadLimit: 4})
		r.must(w.Receive())
		r.send(peer, "!")
		w.awaitData("!")
		r.send(peer, "abc")
		r.until("the bytes to be read ahead", func() bool { return w.ReadAhead() == 3 })
		r.must(w.Receive())
		w.Fail()
		end(w.Port)
		w.await(port.Failed)
		w.wantKinds(port.Connect, port.Read, port.Failed)
	}
}

func TestShutdownDoesNotWaitForAHandlerThatKeepsDialling(t *testing.T) {
	r := newRig(t)
	w, _ := r.pair(port.Options{})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var redial port.Handler
	dials := 0
	redial = func(e port.Event) bool {
		if e.Kind == port.Failed {
			r.wantErr("the new port", e.Err, axle.ErrClosed)
		}
		dials++
		if dials < 100_000 {
			port.Dial(r.loop, "tcp", w.RemoteAddr().String(), redial, port.Options{})
		}
		return false
	}
	w.react = redial
	r.must(r.loop.Shutdown(ctx))
	if dials == 100_000 {
		t.Error("Shutdown went on until the handler gave up")
	}
}

func TestPanicKeepsThePortsOtherEventsForTheNextRun(t *testing.T) {
	r := newRig(t)
	w, _ := r.pair(port.Options{})
	w.react = func(e port.Event) bool {
		if e.Kind == port.Wrote {
			w.Abort()
			panic("in the handler")
		}
		return false
	}
	r.write(w.Port, "")
	if r.loop.Run(t.Context()) == nil {
		t.Fatal("Run hid the panic")
	}
	w.wantKinds(port.Connect, port.Wrote)
	w.await(port.Close)
}

func TestOpenPortKeepsRunUntilIdleRunning(t *testing.T) {
	r := newRig(t)
	ln := r.listen("tcp", "127.0.0.1:0", echo, port.Options{})
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	r.wantErr("RunUntilIdle", r.loop.RunUntilIdle(ctx), context.DeadlineExceeded)
	r.must(ln.Close())
	r.must(r.loop.RunUntilIdle(t.Context()))
}

func TestShutdownAbandonsAStuckHandshakeAndItsPortStaysAsItEnded(t *testing.T) {
	r := newRig(t)
	entered, release := make(chan struct{}, 1), make(chan struct{})
	defer close(release)
	config := clientTLS()
	config.VerifyConnection = func(tls.ConnectionState) error {
		entered <- struct{}{}
		<-release
		return nil
	}
	ln := r.listen("tcp", "127.0.0.1:0", echo, port.Options{TLS: testserver.ServerTLS()})
	w := r.dial("tcp", ln.LocalAddr().String(), port.Options{TLS: config})
	r.until("the callback", func() bool { return len(entered) > 0 })
	ctx, cancel := context.WithTimeout(t.Context(), awhile)
	defer cancel()
	r.wantErr("Shutdown", r.loop.Shutdown(ctx), context.DeadlineExceeded)
	w.wantKinds(port.Close)
	r.must(w.Err())
}

// Goexit is what t.Fatal calls.
func TestPortStillEndsAfterGoexitInItsHandler(t *testing.T) {
	r := newRig(t)
	w, peer := r.pair(port.Options{})
	w.react = func(e port.Event) bool {
		if e.Kind == port.Read && len(w.Data()) > 1 {
			runtime.Goexit()
		}
		return false
	}
	r.must(w.Receive())
	r.send(peer, "a")
	w.awaitData("a")
	r.send(peer, "b")
	r.until("the byte to be read ahead", func() bool { return w.ReadAhead() > 0 })
	r.must(w.Receive())
	var runner sync.WaitGroup
	runner.Go(func() { _ = r.loop.Run(t.Context()) })
	runner.Wait()
	r.must(r.loop.Close())
	w.wantKinds(port.Connect, port.Read, port.Read, port.Close)
}
