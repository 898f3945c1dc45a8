package port_test

import (
	"context"
	"testing"

	"github.com/axle/axle"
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
		if dials++; dials < 100_000 {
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
