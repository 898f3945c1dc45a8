package port_test

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
)

func clientTLS() *tls.Config {
	c := testserver.ClientTLS()
	c.ServerName = "localhost"
	return c
}

// securePair returns a TLS client port and its peer, through wrap if not nil.
func (r *rig) securePair(o port.Options, server *tls.Config, wrap func(net.Conn) net.Conn) (*witness, *tls.Conn) {
	r.Helper()
	ln := r.netListen("tcp", "127.0.0.1:0")
	o.TLS = testserver.ClientTLS()
	w := r.dial("tcp", ln.Addr().String(), o)
	raw := r.netAccept(ln)
	if wrap != nil {
		raw = wrap(raw)
	}
	peer := tls.Server(raw, server)
	r.async(peer.Handshake)()
	w.await(port.Connect)
	return w, peer
}

// dribble writes a few bytes at a time, so that records are split.
type dribble struct{ net.Conn }

func (d dribble) Write(b []byte) (int, error) {
	for i := 0; i < len(b); i += 61 {
		if _, err := d.Conn.Write(b[i:min(i+61, len(b))]); err != nil {
			return i, err
		}
		time.Sleep(50 * time.Microsecond)
	}
	return len(b), nil
}

func TestTLSClientCarriesBytesBothWaysAndEndsCleanly(t *testing.T) {
	t.Parallel()
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		t.Run(tls.VersionName(version), func(t *testing.T) {
			r := newRig(t)
			server := testserver.ServerTLS()
			server.MaxVersion = version
			w, peer := r.securePair(port.Options{HalfOpen: true}, server, nil)
			if state, ok := w.ConnectionState(); !ok || state.Version != version || len(state.VerifiedChains) == 0 {
				t.Errorf("ConnectionState gives version %x and %v", state.Version, ok)
			}
			want := flood()[:5<<20]
			r.queue(w.Port, want)
			r.must(w.CloseWrite())
			r.must(w.SetReceiving(true))
			r.async(func() error {
				_, err := io.Copy(peer, peer)
				return errors.Join(err, peer.Close())
			})()
			w.await(port.Close)
			if !bytes.Equal(w.Data(), want) || w.count(port.EOF) != 1 || w.count(port.Wrote) != 1 {
				t.Errorf("got %d bytes, %d EOF and %d Wrote", len(w.Data()), w.count(port.EOF), w.count(port.Wrote))
			}
		})
	}
}

func TestTLSSurvivesRecordsSplitAnywhere(t *testing.T) {
	r := newRig(t)
	w, peer := r.securePair(port.Options{}, testserver.ServerTLS(), func(c net.Conn) net.Conn { return dribble{c} })
	r.must(w.SetReceiving(true))
	want := flood()[:1500]
	r.async(func() error {
		_, err := peer.Write(want)
		return errors.Join(err, peer.Close())
	})()
	w.await(port.Close)
	w.awaitData(string(want))
}

func TestTLSRecordCutShortIsAFailure(t *testing.T) {
	r := newRig(t)
	w, peer := r.securePair(port.Options{}, testserver.ServerTLS(), nil)
	r.must(w.SetReceiving(true))
	r.send(peer, "whole")
	r.send(peer.NetConn(), "\x17\x03\x03\x00\x40half")
	r.must(peer.NetConn().Close())
	w.await(port.Failed)
	w.awaitData("whole")
	r.wantErr("the port", w.Err(), io.ErrUnexpectedEOF)
}

func TestTLSVerifiesTheNameInTheAddress(t *testing.T) {
	r, _ := newNamedRig(t, loopback4)
	ln, next := r.server("tcp", "127.0.0.1:0", port.Options{TLS: testserver.ServerTLS("right.test")})
	number := testserver.Port(ln.LocalAddr().String())

	right := r.dial("tcp", "right.test:"+number, port.Options{TLS: testserver.ClientTLS()})
	r.write(right.Port, "written before the handshake")
	accepted := next()
	accepted.wantKinds(port.Accept)
	r.must(accepted.Receive())
	accepted.awaitData("written before the handshake")

	wrong := r.dial("tcp", "wrong.test:"+number, port.Options{TLS: testserver.ClientTLS()})
	r.write(wrong.Port, "secret")
	wrong.await(port.Failed)
	wrong.wantKinds(port.Lookup, port.Failed)
	if _, ok := errors.AsType[x509.HostnameError](wrong.Err()); !ok {
		t.Errorf("the client failed with %v", wrong.Err())
	}
	if _, ok := wrong.ConnectionState(); ok {
		t.Error("a failed handshake has a state")
	}
	refused := next()
	refused.wantKinds(port.Failed)
	if !strings.Contains(refused.Err().Error(), "bad certificate") {
		t.Errorf("the server failed with %v, want the client's alert", refused.Err())
	}
}

func TestTLSServerEchoesAndClosesWithItsAlert(t *testing.T) {
	r := newRig(t)
	ln := r.listen("tcp", "127.0.0.1:0", echo, port.Options{TLS: testserver.ServerTLS()})
	peer := tls.Client(r.netDial(ln.LocalAddr()), clientTLS())
	r.async(func() error {
		_, err := io.WriteString(peer, "hello")
		return errors.Join(err, peer.CloseWrite())
	})()
	if got, err := r.readAll(peer); err != nil || string(got) != "hello" {
		t.Errorf("the peer got %q and %v", got, err)
	}
	if _, err := port.Listen(r.loop, "tcp", "127.0.0.1:0", nil, port.Options{TLS: &tls.Config{}}); err == nil {
		t.Error("a TLS listener opened without a certificate")
	}
}

func TestStartTLSAsClient(t *testing.T) {
	r := newRig(t)
	w, raw := r.pair(port.Options{})
	r.write(w.Port, "plain\n")
	r.must(w.StartTLS(testserver.ClientTLS()))
	r.write(w.Port, "protected")
	if w.StartTLS(nil) == nil {
		t.Error("a second StartTLS was taken")
	}
	r.expect(raw, "plain\n")
	r.expect(tls.Server(raw, testserver.ServerTLS()), "protected")
	w.await(port.Wrote)
	w.wantKinds(port.Connect, port.Connect, port.Wrote)
}

func TestStartTLSAsServerEvenIfTheClientSpokeFirst(t *testing.T) {
	r := newRig(t)
	ln, next := r.server("tcp", "127.0.0.1:0", port.Options{})
	raw := r.netDial(ln.LocalAddr())
	w := next()
	r.must(w.Receive())
	r.send(raw, "STLS\n")
	w.awaitData("STLS\n")
	w.Consume(5)
	r.write(w.Port, "+OK\n")
	join := r.async(func() error {
		if _, err := bufio.NewReader(raw).ReadString('\n'); err != nil {
			return err
		}
		_, err := io.WriteString(tls.Client(raw, clientTLS()), "protected")
		return err
	})
	r.until("the ClientHello to be read ahead", func() bool { return w.ReadAhead() > 0 })
	r.must(w.StartTLS(testserver.ServerTLS()))
	r.must(w.Receive())
	w.awaitData("protected")
	join()
	w.wantKinds(port.Accept, port.Read, port.Wrote, port.Connect, port.Read)
}

func TestPlainBytesAtStartTLSAreNeverTreatedAsProtected(t *testing.T) {
	r := newRig(t)
	seen, peer := r.pair(port.Options{})
	r.must(seen.Receive())
	r.send(peer, "+OK\ninjected")
	seen.awaitData("+OK\ninjected")
	seen.Consume(4)
	r.wantErr("StartTLS", seen.StartTLS(testserver.ClientTLS()), port.ErrUnconsumed)
	seen.await(port.Failed)

	unseen, peer := r.pair(port.Options{})
	r.must(unseen.Receive())
	r.send(peer, "+OK\n")
	unseen.awaitData("+OK\n")
	unseen.Consume(4)
	r.send(peer, "injected")
	r.until("the bytes to be read ahead", func() bool { return unseen.ReadAhead() > 0 })
	r.must(unseen.StartTLS(testserver.ClientTLS()))
	r.must(unseen.Receive())
	unseen.await(port.Failed)
	unseen.wantKinds(port.Connect, port.Read, port.Failed)
	unseen.awaitData("")
}

func TestSilentPeerTimesTheHandshakeOut(t *testing.T) {
	r := newRig(t)
	const timeout = 50 * time.Millisecond
	silent := r.netListen("tcp", "127.0.0.1:0").Addr().String()
	wantTimeout(r.dial("tcp", silent, port.Options{TLS: testserver.ClientTLS(), ConnectTimeout: timeout}), silent)

	ln, next := r.server("tcp", "127.0.0.1:0", port.Options{TLS: testserver.ServerTLS(), ConnectTimeout: timeout})
	r.send(r.netDial(ln.LocalAddr()), "\x16\x03")
	wantTimeout(next(), "handshake tcp")
}

func TestHandshakeThatAwaitsItsPeerHoldsNoWorker(t *testing.T) {
	r := newRigWith(t, axle.Options{Workers: 1})
	silent := r.netListen("tcp", "127.0.0.1:0")
	var waiting []*witness
	for range 3 {
		waiting = append(waiting, r.dial("tcp", silent.Addr().String(), port.Options{TLS: testserver.ClientTLS()}))
		r.expect(r.netAccept(silent), "\x16")
	}
	r.securePair(port.Options{}, testserver.ServerTLS(), nil)
	r.must(waiting[0].Close())
	waiting[1].Abort()
	r.must(r.loop.Close())
	for i, want := range []port.Kind{port.Close, port.Close, port.Failed} {
		waiting[i].wantKinds(want)
	}
}

func TestSlowHandshakesHoldUpNeitherTimersNorOtherHandshakes(t *testing.T) {
	r := newRig(t)
	var stuck atomic.Int32
	server := testserver.ServerTLS()
	server.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if hello.ServerName == "slow.test" {
			stuck.Add(1)
			<-hello.Context().Done()
		}
		return nil, hello.Context().Err()
	}
	address := r.listen("tcp", "127.0.0.1:0", echo, port.Options{TLS: server}).LocalAddr().String()
	for range 6 {
		r.dial("tcp", address, port.Options{TLS: &tls.Config{ServerName: "slow.test"}})
	}
	r.until("six handshakes to be under way", func() bool { return stuck.Load() == 6 })
	r.dial("tcp", address, port.Options{TLS: clientTLS()}).await(port.Connect)
}

func TestPanicInATLSCallbackFailsOnlyItsPort(t *testing.T) {
	r := newRig(t)
	server := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { panic("no luck") }}
	ln, next := r.server("tcp", "127.0.0.1:0", port.Options{TLS: server})
	r.dial("tcp", ln.LocalAddr().String(), port.Options{TLS: clientTLS()}).await(port.Failed)
	if e, ok := errors.AsType[*axle.PanicError](next().Err()); !ok || e.Value != "no luck" {
		t.Errorf("the server's port failed with %v", e)
	}
}

func TestTLSWriteLimitAndTimeout(t *testing.T) {
	r := newRig(t)
	w, _ := r.securePair(port.Options{WriteLimit: len(flood()), WriteTimeout: 50 * time.Millisecond}, testserver.ServerTLS(), nil)
	r.queue(w.Port, flood())
	_, err := w.Write([]byte("x"))
	r.wantErr("Write", err, port.ErrFull)
	wantTimeout(w, "write tcp")
}

func TestTLSCloseSendsItsAlertBeforeTheEndOfTheStream(t *testing.T) {
	r := newRig(t)
	w, peer := r.securePair(port.Options{}, testserver.ServerTLS(), nil)
	r.must(w.Close())
	if got, err := r.readAll(peer.NetConn()); len(got) == 0 || err != nil {
		t.Errorf("the peer got %d bytes and %v", len(got), err)
	}
}

func TestAnswersThatTLSQueuesByItselfAreBounded(t *testing.T) {
	r, d := newFaultyRig(t)
	w, peer := r.securePair(port.Options{}, testserver.ServerTLS(), nil)
	d.sendErr = driver.ErrPending
	w.QueueAnswers()
	r.must(w.Receive())
	r.send(peer, "more")
	w.await(port.Failed)
	r.wantErr("the port", w.Err(), port.ErrFull)
}
