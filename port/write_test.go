package port_test

import (
	"bytes"
	"io"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/axle/axle/port"
)

func TestWroteComesOnceEverythingHasGone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	w, peer := r.pair(port.Options{})
	scratch := []byte("head")
	_, err := w.Write(scratch)
	r.must(err)
	clear(scratch)
	r.queue(w.Port, flood())
	r.runFor(awhile)
	w.wantKinds(port.Connect)
	r.write(w.Port, "tail")

	r.must(w.CloseWrite())
	r.expect(peer, "head")
	r.expectAll(peer, append(slices.Clip(flood()), "tail"...))
	w.await(port.Wrote)
	r.runFor(time.Millisecond)
	w.wantKinds(port.Connect, port.Wrote)
	if w.Queued() != 0 || r.loop.Stats().Timers != 0 {
		t.Errorf("%d bytes and %d timers are left", w.Queued(), r.loop.Stats().Timers)
	}
}

func TestHandlerSendsAFileChunkByChunk(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const chunk = 32 << 10
	w, peer := r.pair(port.Options{WriteLimit: chunk})
	rest := flood()
	w.react = func(e port.Event) bool {
		if e.Kind == port.Wrote && len(rest) == 0 {
			r.must(w.Close())
		} else if e.Kind == port.Wrote {
			r.queue(w.Port, rest[:chunk])
			rest = rest[chunk:]
		}
		return false
	}
	r.write(w.Port, "")
	r.expectAll(peer, flood())
}

func TestWritePastTheLimitQueuesNothing(t *testing.T) {
	r := newRig(t)
	w, peer := r.pair(port.Options{WriteLimit: 5})
	r.write(w.Port, "abc")
	n, err := w.Write([]byte("XYZ"))
	r.wantErr("Write", err, port.ErrFull)
	if n != 0 || w.Queued() != 3 {
		t.Errorf("Write took %d bytes, and %d are queued", n, w.Queued())
	}
	r.write(w.Port, "de")
	w.await(port.Wrote)
	r.write(w.Port, "fghij")
	r.expect(peer, "abcdefghij")
}

func TestReaderThatNeverReadsCostsOnlyItsPort(t *testing.T) {
	r := newRig(t)
	w, peer := r.pair(port.Options{WriteTimeout: 50 * time.Millisecond})
	other, otherPeer := r.pair(port.Options{})
	r.queue(w.Port, flood())
	wantTimeout(w, "write tcp ", peer.LocalAddr().String())
	if _, err := r.readAll(peer); err == nil {
		t.Error("a stream that was cut short ended as if it were whole")
	}
	r.write(other.Port, "still here")
	r.expect(otherPeer, "still here")
}

func TestPeerThatResetsInMidWriteFailsThePortAfterItsLastBytes(t *testing.T) {
	for name, requested := range map[string]bool{"requested": true, "unrequested": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			w, peer := r.pair(port.Options{})
			r.queue(w.Port, flood())
			r.expect(peer, string(flood()[:1000]))
			r.send(peer, "too large")
			r.must(reset(peer))
			r.must(w.SetReceiving(requested))
			w.await(port.Failed)
			w.awaitData("too large")
			if heard := w.count(port.Read) > 0; heard != requested || w.count(port.Wrote) > 0 {
				t.Errorf("heard %v", w.kinds)
			}
		})
	}
}

func TestIdlePortIsSmallAndHoldsNoBuffer(t *testing.T) {
	r := newRig(t)
	ln, next := r.server("tcp", "127.0.0.1:0", port.Options{})
	peer := r.netDial(ln.LocalAddr())
	w := next()
	r.must(w.Receive())
	r.send(peer, "kept")
	w.awaitData("kept")
	r.write(w.Port, "sent")
	w.Consume(4)
	w.await(port.Wrote)
	if w.HoldsABuffer() {
		t.Error("the idle port holds a buffer")
	}
	if size := unsafe.Sizeof(*w.Port); size > 288 {
		t.Errorf("a Port takes %d bytes", size)
	}
}

func TestEchoAllocatesNothing(t *testing.T) {
	r := newRig(t)
	peer := r.netDial(r.listen("tcp", "127.0.0.1:0", echo, port.Options{ReadTimeout: time.Hour}).LocalAddr())
	stopped := make(chan error)
	go func() { stopped <- r.loop.Run(t.Context()) }()
	message := make([]byte, 512)
	allocs := testing.AllocsPerRun(300, func() {
		_, err := peer.Write(message)
		r.must(err)
		_, err = io.ReadFull(peer, message)
		r.must(err)
	})
	r.loop.Stop()
	r.must(<-stopped)
	if allocs != 0 {
		t.Errorf("an echo allocates %v times", allocs)
	}
}

func TestSharedBytesKeepTheirPlaceAndStayUnchanged(t *testing.T) {
	r := newRig(t)
	shared := bytes.Repeat([]byte("shared"), 20_000)
	want := string(shared) + "between" + string(shared) + "short"
	for range 2 {
		p, peer := r.pair(port.Options{WriteLimit: len(want)})
		for _, b := range [][]byte{shared, []byte("between"), shared, []byte("short")} {
			_, err := p.WriteShared(b)
			r.must(err)
		}
		_, err := p.WriteShared(shared)
		r.wantErr("WriteShared", err, port.ErrFull)
		r.expect(peer, want)
	}
}
