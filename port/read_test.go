package port_test

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/axle/axle/port"
)

const awhile = 30 * time.Millisecond

func TestReceiveGivesOneReadAndRequestsDoNotAddUp(t *testing.T) {
	r := newRig(t)
	w, peer := r.pair(port.Options{})
	r.must(w.Receive())
	r.must(w.Receive())
	r.send(peer, "one")
	w.awaitData("one")
	r.send(peer, "two")
	r.runFor(awhile)
	w.wantKinds(port.Connect, port.Read)
	w.awaitData("one")

	w.Consume(1)
	r.must(w.Receive())
	w.wantKinds(port.Connect, port.Read)
	w.awaitData("netwo")
}

func TestStandingRequestCanBeWithdrawn(t *testing.T) {
	r := newRig(t)
	w, peer := r.pair(port.Options{})
	r.must(w.SetReceiving(true))
	r.send(peer, "a")
	w.awaitData("a")
	r.send(peer, "b")
	w.awaitData("ab")
	r.must(w.Receive())
	r.must(w.SetReceiving(false))
	r.send(peer, "c")
	r.runFor(awhile)
	w.awaitData("ab")
}

func TestUnrequestedInputSlowsThePeerAndIsNotLost(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	w, peer := r.pair(port.Options{})
	r.must(w.Receive())
	join := r.async(func() error {
		_, err := peer.Write(flood())
		return err
	})
	w.await(port.Read)
	r.runFor(awhile)
	if ahead := w.ReadAhead(); ahead > 256<<10 || w.count(port.Read) != 1 {
		t.Fatalf("%d bytes were read ahead, in %d events", ahead, w.count(port.Read))
	}
	r.must(w.SetReceiving(true))
	join()
	w.awaitData(string(flood()))
}

func TestEndOfStreamIsNoticedOnlyWithARequest(t *testing.T) {
	r := newRig(t)
	w, peer := r.pair(port.Options{})
	r.must(w.Receive())
	r.send(peer, "last words")
	r.must(peer.Close())
	w.awaitData("last words")
	r.runFor(awhile)
	w.wantKinds(port.Connect, port.Read)
	r.must(w.Receive())
	w.await(port.Close)
	w.awaitData("last words")
}

func TestUnconsumedInputPastTheLimitFailsThePort(t *testing.T) {
	r := newRig(t)
	w, peer := r.pair(port.Options{ReadLimit: 4})
	r.must(w.SetReceiving(true))
	r.send(peer, "1234")
	w.awaitData("1234")
	r.runFor(awhile)
	r.must(w.Err())
	r.send(peer, "5")
	w.await(port.Failed)
	r.wantErr("the port", w.Err(), port.ErrReadLimit)
	w.awaitData("1234")
}

func TestHandlerThatConsumesNeverMeetsTheLimit(t *testing.T) {
	r := newRig(t)
	w, peer := r.pair(port.Options{ReadLimit: 1000})
	var got []byte
	w.react = func(port.Event) bool {
		got = append(got, w.Data()...)
		w.Consume(len(w.Data()))
		return false
	}
	r.must(w.SetReceiving(true))
	want := flood()[:200_000]
	join := r.async(func() error {
		_, err := peer.Write(want)
		return errors.Join(err, peer.Close())
	})
	w.await(port.Close)
	join()
	if !bytes.Equal(got, want) {
		t.Errorf("got %d bytes, want %d", len(got), len(want))
	}
}

func TestReadTimeoutCountsSilenceWhileAReadIsRequested(t *testing.T) {
	r := newRig(t)
	const timeout = 20 * time.Millisecond
	w, peer := r.pair(port.Options{ReadTimeout: timeout})
	r.runFor(2 * timeout)
	r.must(w.Err())

	var heard time.Time
	w.react = func(e port.Event) bool {
		if e.Kind == port.Read {
			time.Sleep(2 * timeout) // The count starts again after input.
			heard = time.Now()
		}
		return false
	}
	r.send(peer, "x")
	r.must(w.SetReceiving(true))
	wantTimeout(w, "read tcp ", peer.LocalAddr().String())
	if silence := time.Since(heard); silence < timeout {
		t.Errorf("it timed out after %v of silence", silence)
	}
}

func TestUntilFindsADelimiterHoweverItIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		delimiter := rapid.SampledFrom([]string{"\n", "\r\n", "\r\n.\r\n"}).Draw(t, "delimiter")
		pieces := rapid.SliceOf(rapid.StringOfN(rapid.RuneFrom([]rune("\r\n.a")), 1, 6, -1)).Draw(t, "pieces")
		p := port.Unconnected()
		var model []byte
		for _, piece := range pieces {
			p.Show([]byte(piece))
			model = append(model, piece...)
			var want []byte
			if i := bytes.Index(model, []byte(delimiter)); i >= 0 {
				want = model[:i+len(delimiter)]
			}
			if got := p.Until(delimiter); !bytes.Equal(got, want) {
				t.Fatalf("Until in %q gave %q, want %q", model, got, want)
			}
			n := rapid.IntRange(0, max(len(want), 1)).Draw(t, "consumed")
			p.Consume(n)
			model = model[n:]
		}
	})
}

func TestUntilDoesNotSearchTheSameBytesAgain(t *testing.T) {
	p := port.Unconnected()
	p.Show([]byte("aaaaaaaa"))
	p.Until("\r\n")
	copy(p.Data(), "\r\n") // Only a second search of old bytes could find this.
	p.Show([]byte("b\r\n"))
	if got := p.Until("\r\n"); len(got) != 11 {
		t.Errorf("Until gave %q", got)
	}
}

func TestConsumingTooMuchPanics(t *testing.T) {
	defer func() {
		if got, want := recover(), "port: Consume(1) with 0 bytes of Data"; got != want {
			t.Errorf("recovered %v, want %q", got, want)
		}
	}()
	port.Unconnected().Consume(1)
}

func TestFirehoseStarvesNeitherTimersNorOtherPorts(t *testing.T) {
	r := newRig(t)
	loud, loudPeer := r.pair(port.Options{})
	loud.react = func(port.Event) bool {
		loud.Consume(len(loud.Data()))
		time.Sleep(100 * time.Microsecond) // so that there is always more to read
		return false
	}
	r.must(loud.SetReceiving(true))
	join := r.async(func() error {
		for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
			if _, err := loudPeer.Write(flood()); err != nil {
				return nil
			}
		}
		return io.ErrNoProgress
	})
	loud.await(port.Read)

	quiet, quietPeer := r.pair(port.Options{})
	r.must(quiet.Receive())
	r.loop.After(time.Millisecond, func() { r.send(quietPeer, "me too") })
	quiet.awaitData("me too")
	loud.Abort()
	join()
}

func TestUntilStartsAfreshForAnotherDelimiterAndDataHasNoRoom(t *testing.T) {
	p := port.Unconnected()
	p.Show([]byte("a:b\n"))
	if line, field := p.Until("\n"), p.Until(":"); string(line) != "a:b\n" || string(field) != "a:" || cap(field) != 2 {
		t.Errorf("Until gave %q and then %q", line, field)
	}
	if data := p.Data(); cap(data) != len(data) {
		t.Error("an append to Data would write into the port's buffer")
	}
}
