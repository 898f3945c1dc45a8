package port_test

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
)

func TestAcceptedPortHasTheListenersOptionsAndOutlivesIt(t *testing.T) {
	r := newRig(t)
	ln, next := r.server("tcp", "127.0.0.1:0", port.Options{WriteLimit: 2})
	peer := r.netDial(ln.LocalAddr())
	w := next()
	w.wantKinds(port.Accept)
	if w.RemoteAddr().String() != peer.LocalAddr().String() || w.LocalAddr().String() != peer.RemoteAddr().String() || ln.RemoteAddr() != nil {
		t.Errorf("the port runs from %v to %v", w.LocalAddr(), w.RemoteAddr())
	}
	if _, err := ln.Write(nil); err == nil || ln.Receive() == nil {
		t.Error("a listener took a Write or a Receive")
	}
	r.must(ln.Close())
	r.listen("tcp", ln.LocalAddr().String(), nil, port.Options{}) // The address is free at once.
	_, err := w.Write([]byte("abc"))
	r.wantErr("Write", err, port.ErrFull)
	r.write(w.Port, "ab")
	r.expect(peer, "ab")
}

func TestListenerOnATakenAddressSaysSo(t *testing.T) {
	r := newRig(t)
	address := r.netListen("tcp", "127.0.0.1:0").Addr().String()
	_, want := net.Listen("tcp", address)
	if _, err := port.Listen(r.loop, "tcp", address, nil, port.Options{}); err == nil || err.Error() != want.Error() {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestListenerWithoutAHostServesBothFamilies(t *testing.T) {
	r := newRig(t)
	r.needIPv6()
	ln, next := r.server("tcp", ":0", port.Options{})
	for _, host := range []string{"127.0.0.1:", "[::1]:"} {
		address := host + testserver.Port(ln.LocalAddr().String())
		r.netDial(net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address)))
		if got := next().LocalAddr().String(); got != address {
			t.Errorf("LocalAddr is %s, want %s", got, address)
		}
	}
}

func TestUnixListenerRemovesItsFile(t *testing.T) {
	r := newRig(t)
	path := socketPath(r)
	ln := r.listen("unix", path, echo, port.Options{})
	peer := r.netDial(ln.LocalAddr())
	r.send(peer, "ping")
	r.expect(peer, "ping")
	if _, err := port.Listen(r.loop, "unix", path, nil, port.Options{}); err == nil {
		t.Error("a second listener took the path")
	}
	_, err := os.Stat(path)
	r.must(err)
	r.must(ln.Close())
	_, err = os.Stat(path)
	r.wantErr("Stat", err, fs.ErrNotExist)
}

func TestEveryLoopOfAGroupGetsConnections(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux spreads connections over listeners")
	}
	r := newRig(t)
	g, err := axle.NewGroup(2, axle.Options{})
	r.must(err)
	defer func() { r.must(g.Close()) }()
	var serving atomic.Int32
	listeners, err := port.ListenGroup(g, "tcp", "127.0.0.1:0", func(*axle.Loop) port.Handler {
		first := true
		return func(e port.Event) bool {
			if e.Kind == port.Accept && first {
				first = false
				serving.Add(1)
			}
			return echo(e)
		}
	}, port.Options{})
	r.must(err)
	address := listeners[1].LocalAddr()
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- g.Run(ctx) }()
	defer func() {
		cancel()
		r.wantErr("Run", <-stopped, context.Canceled)
	}()
	for i := 0; serving.Load() < 2; i++ {
		if i == 100 {
			t.Fatal("one loop took a hundred connections in a row")
		}
		peer := r.netDial(address)
		r.send(peer, "x")
		_, err := io.ReadFull(peer, make([]byte, 1))
		r.must(err)
	}
}

func TestDataIsOneDatagramEvenAnEmptyOne(t *testing.T) {
	r := newRig(t)
	w := &witness{rig: r}
	var from netip.AddrPort
	w.react = func(e port.Event) bool {
		from = e.From
		return e.Kind == port.Read
	}
	w.Port = r.listen("udp", "127.0.0.1:0", w.handle, port.Options{})
	peer := r.netDial(w.LocalAddr())
	datagrams := []string{"first", "", string(flood()[:9000]), "last"}
	for _, d := range datagrams {
		r.send(peer, d)
	}
	for _, want := range datagrams {
		r.must(w.Receive())
		_, err := port.Wait(t.Context(), r.loop, patience, w.Port)
		r.must(err)
		if string(w.Data()) != want || from.String() != peer.LocalAddr().String() {
			t.Fatalf("got %.20q from %v, want %.20q", w.Data(), from, want)
		}
	}
}

func TestFailedSendDoesNotEndAUDPListener(t *testing.T) {
	r := newRig(t)
	w := &witness{rig: r}
	w.Port = r.listen("udp4", "127.0.0.1:0", w.handle, port.Options{})
	peer := r.netDial(w.LocalAddr())
	home := netip.MustParseAddrPort(peer.LocalAddr().String())
	_, err := w.WriteToAddrPort(flood()[:65508], home)
	r.wantErr("an oversized datagram", err, syscall.EMSGSIZE)
	if _, err := w.Write(nil); err == nil {
		t.Error("Write took a datagram without a destination")
	}
	for _, to := range []netip.AddrPort{netip.AddrPortFrom(loopback6, 9), netip.AddrPortFrom(loopback4, 0), home} {
		_, err = w.WriteToAddrPort([]byte("hello"), to)
		r.must(err)
	}
	r.expect(peer, "hello")
	w.await(port.Wrote)
	w.wantKinds(port.Wrote)
}

func TestDialledUDPKeepsDatagramsApartAndHearsARefusal(t *testing.T) {
	r := newRig(t)
	peer, err := net.ListenPacket("udp", "127.0.0.1:0")
	r.must(err)
	r.own(peer)
	w := r.dial("udp", peer.LocalAddr().String(), port.Options{})
	datagrams := [][]byte{[]byte("one"), {}, []byte("three")}
	for _, d := range datagrams {
		r.write(w.Port, string(d))
	}
	w.await(port.Wrote)
	r.must(peer.SetDeadline(time.Now().Add(patience)))
	for _, want := range datagrams {
		got := make([]byte, 100)
		n, _, err := peer.ReadFrom(got)
		r.must(err)
		if !bytes.Equal(got[:n], want) {
			t.Errorf("got %q, want %q", got[:n], want)
		}
	}
	r.must(peer.Close())
	r.must(w.Receive())
	r.write(w.Port, "anyone?")
	w.await(port.Failed)
}

func TestListenerStopsAndResumesAccepting(t *testing.T) {
	r, accepted := newRig(t), 0
	ln := r.listen("tcp", "127.0.0.1:0", func(e port.Event) bool {
		if e.Kind == port.Accept {
			accepted++
		}
		return false
	}, port.Options{})
	r.must(ln.SetAccepting(false))
	r.runFor(20 * time.Millisecond)
	for range 8 {
		r.netDial(ln.LocalAddr())
	}
	r.runFor(20 * time.Millisecond)
	if accepted > 1 { // One accept may have been under way.
		t.Fatalf("a stopped listener accepted %d connections", accepted)
	}
	r.must(ln.SetAccepting(true))
	r.until("all are accepted", func() bool { return accepted == 8 })
	r.must(ln.Close())
	r.wantErr("SetAccepting", ln.SetAccepting(true), net.ErrClosed)
}
