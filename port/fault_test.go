package port_test

import (
	"bytes"
	"crypto/tls"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
)

// faultyDriver is the real driver, with what loopback does not do on demand. It
// is for one port at a time.
type faultyDriver struct {
	driver.Driver
	socket    driver.Socket // the latest to be used
	options   driver.Options
	receiving bool
	injected  []driver.Completion

	sendErr error // the answer to every send, if not nil
	swallow bool  // every send succeeds at once, and goes nowhere
	held    []byte
	settled func() bool
	local   netip.AddrPort
}

func newFaultyRig(t *testing.T) (*rig, *faultyDriver) {
	d := &faultyDriver{Driver: realDriver(t)}
	return rigOver(t, d), d
}

func (d *faultyDriver) Connect(to driver.Endpoint, o driver.Options) (s driver.Socket, err error) {
	d.options = o
	d.socket, err = d.Driver.Connect(to, o)
	return d.socket, err
}

func (d *faultyDriver) Local(s driver.Socket) netip.AddrPort {
	if d.local.IsValid() {
		return d.local
	}
	return d.Driver.Local(s)
}

func (d *faultyDriver) Receive(s driver.Socket, on bool) {
	d.socket, d.receiving = s, on
	d.Driver.Receive(s, on)
}

func (d *faultyDriver) Send(s driver.Socket, b []byte, to netip.AddrPort) (int, error) {
	d.socket, d.held = s, b
	switch {
	case d.sendErr != nil:
		return 0, d.sendErr
	case d.swallow:
		return len(b), nil
	}
	return d.Driver.Send(s, b, to)
}

// SendBatch leaves every datagram to Send, and its faults.
func (*faultyDriver) SendBatch(driver.Socket, []driver.Datagram) int { return 0 }

func (d *faultyDriver) Settled(s driver.Socket) bool {
	if d.settled != nil {
		return d.settled()
	}
	return d.Driver.Settled(s)
}

func (d *faultyDriver) Next(c *driver.Completion) bool {
	if len(d.injected) == 0 {
		return d.Driver.Next(c)
	}
	*c, d.injected = d.injected[0], d.injected[1:]
	c.Socket = d.socket
	return true
}

// deliver runs a turn that begins with the given completions.
func (d *faultyDriver) deliver(r *rig, c ...driver.Completion) {
	r.Helper()
	d.injected = c
	r.runFor(0)
}

func TestBytesThatTheDriverHoldsAreNeitherMovedNorRecycled(t *testing.T) {
	r, d := newFaultyRig(t)
	w, _ := r.pair(port.Options{})
	d.sendErr = driver.ErrPending
	want := flood()[:60]
	r.queue(w.Port, want)
	r.runFor(0)
	r.queue(w.Port, flood()[100:200])
	w.Abort()
	pool := (*core.Loop)(r.loop).Buffers()
	for range 10 {
		pool.Append(nil, make([]byte, len(want)))
	}
	if !bytes.Equal(d.held, want) {
		t.Error("the bytes of a pending send were overwritten")
	}
}

func TestProgressRenewsTheWriteTimeout(t *testing.T) {
	r, d := newFaultyRig(t)
	w, _ := r.pair(port.Options{WriteTimeout: awhile})
	d.sendErr = driver.ErrPending
	r.write(w.Port, "slow")
	r.runFor(0)
	for range 2 {
		time.Sleep(awhile) // Completions come before timers, however late the turn.
		d.deliver(r, driver.Completion{Op: driver.Sent, N: 1})
	}
	w.wantKinds(port.Connect)
	wantTimeout(w, "write")
}

func TestLongQueueIsSentOverSeveralTurns(t *testing.T) {
	r, d := newFaultyRig(t)
	w, _ := r.pair(port.Options{})
	d.swallow = true
	r.queue(w.Port, flood()[:4<<20])
	r.runFor(0)
	if w.Queued() < 2<<20 {
		t.Errorf("one turn left only %d bytes", w.Queued())
	}
	w.await(port.Wrote)
}

func TestInputAfterAFailedSendIsBounded(t *testing.T) {
	r, d := newFaultyRig(t)
	w, peer := r.pair(port.Options{ReadLimit: 10, WriteTimeout: -1})
	d.sendErr = syscall.EPIPE
	r.write(w.Port, "lost")
	r.runFor(0)
	_, err := w.Write([]byte("more"))
	r.wantErr("Write", err, syscall.EPIPE)
	r.send(peer, "more than the limit")
	w.await(port.Failed)
	w.awaitData("more than ")
	r.wantErr("the port", w.Err(), syscall.EPIPE)
}

func TestUDPListenerOutlivesAStuckSendAndAReportedRefusal(t *testing.T) {
	r, d := newFaultyRig(t)
	w := &witness{rig: r}
	w.Port = r.listen("udp4", "127.0.0.1:0", w.handle, port.Options{WriteTimeout: time.Millisecond, WriteLimit: 128})
	peer := r.netDial(w.LocalAddr())
	home := netip.MustParseAddrPort(peer.LocalAddr().String())
	d.sendErr = driver.ErrPending
	for _, want := range []error{nil, nil, port.ErrFull} { // Even empty datagrams count.
		_, err := w.WriteToAddrPort(nil, home)
		r.wantErr("WriteToAddrPort", err, want)
	}
	r.runFor(0)
	r.runFor(awhile)
	r.must(w.Receive())
	d.deliver(r, driver.Completion{Op: driver.Received, Err: syscall.ECONNRESET})
	r.send(peer, "still here")
	w.awaitData("still here")
	r.must(w.Close())
	wantTimeout(w, "write")
}

func TestDatagramThatWasReadAheadKeepsItsSender(t *testing.T) {
	r, d := newFaultyRig(t)
	var from []netip.AddrPort
	p := r.listen("udp4", "127.0.0.1:0", func(e port.Event) bool {
		from = append(from, e.From)
		return false
	}, port.Options{})
	r.must(p.Receive())
	a, b := netip.AddrPortFrom(loopback4, 1), netip.AddrPortFrom(loopback4, 2)
	d.deliver(r, driver.Completion{Op: driver.Received, Peer: a}, driver.Completion{Op: driver.Received, Peer: b})
	r.must(p.Receive())
	r.runFor(0)
	if !slices.Equal(from, []netip.AddrPort{a, b}) {
		t.Errorf("the datagrams came from %v", from)
	}
}

func TestClosingPortWaitsUntilItsPeerHasEverythingAndIsSilent(t *testing.T) {
	t.Parallel()
	r, d := newFaultyRig(t)
	w, _ := r.pair(port.Options{})
	r.write(w.Port, "reply")
	w.await(port.Wrote)
	chatter := driver.Completion{Op: driver.Received, Data: []byte("more")}
	d.deliver(r, chatter)
	looks := 0
	d.settled = func() bool { looks++; return false }
	r.must(w.Close())
	r.until("a second look", func() bool { return looks >= 2 })
	w.wantKinds(port.Connect, port.Wrote)

	d.settled = func() bool { return true }
	time.Sleep(port.LingerStep + time.Millisecond)
	d.deliver(r, chatter) // The next look is due in this turn.
	w.wantKinds(port.Connect, port.Wrote)
	w.await(port.Close)
}

func TestLossOfOnlyTheClosingAlertIsNoFailure(t *testing.T) {
	r, d := newFaultyRig(t)
	w, _ := r.securePair(port.Options{}, testserver.ServerTLS(), nil)
	d.sendErr = syscall.EPIPE
	r.must(w.Close())
	w.await(port.Close)
}

func TestInputStopsWhileAHandshakeComputes(t *testing.T) {
	r, d := newFaultyRig(t)
	entered, release := make(chan struct{}, 1), make(chan struct{})
	defer close(release)
	server := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		entered <- struct{}{}
		<-release
		return nil, net.ErrClosed
	}}
	ln := r.listen("tcp", "127.0.0.1:0", echo, port.Options{TLS: server})
	peer := r.netDial(ln.LocalAddr())
	go func() { _ = tls.Client(peer, clientTLS()).Handshake() }()
	r.until("the callback", func() bool { return len(entered) > 0 })
	r.send(peer, "unasked")
	r.until("the flow to be turned off", func() bool { return !d.receiving })
}

func TestSocketThatConnectedToItselfIsARefusal(t *testing.T) {
	r, d := newFaultyRig(t)
	address := r.netListen("tcp", "127.0.0.1:0").Addr().String()
	d.local = netip.MustParseAddrPort(address)
	w := r.dial("tcp", address, port.Options{KeepAlive: time.Minute})
	w.await(port.Failed)
	r.wantErr("Dial", w.Err(), syscall.ECONNREFUSED)
	if d.options.KeepAlive != time.Minute {
		t.Errorf("the driver was given KeepAlive %v", d.options.KeepAlive)
	}
}
