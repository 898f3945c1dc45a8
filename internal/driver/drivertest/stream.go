package drivertest

import (
	"net/netip"
	"strconv"
	"time"

	"github.com/axle/axle/internal/driver"
)

var streamTests = []test{
	{"StreamCarriesBytesBothWays", func(l *loop) { talk(l.pair()) }},
	{"NothingIsAcceptedBeforeReceive", nothingIsAcceptedBeforeReceive},
	{"NothingIsReceivedBeforeReceive", nothingIsReceivedBeforeReceive},
	{"AcceptingPausesAndLosesNobody", acceptingPausesAndLosesNobody},
	{"LastBytesComeBeforeTheEnd", lastBytesComeBeforeTheEnd},
	{"ShutdownEndsOneDirection", shutdownEndsOneDirection},
	{"EndOfStreamIsRepeatedIfAskedFor", endOfStreamIsRepeatedIfAskedFor},
	{"ConnectingToNobodyFails", connectingToNobodyFails},
	{"AddressInUseIsRefused", addressInUseIsRefused},
	{"SendingToAVanishedPeerFails", sendingToAVanishedPeerFails},
	{"SettledOnceAllIsDelivered", settledOnceAllIsDelivered},
	{"NotSettledWithInputWaiting", notSettledWithInputWaiting},
}

var tcpTests = []test{
	{"EndsKnowTheirAddresses", endsKnowTheirAddresses},
	{"ResetReachesAReceiver", resetReachesAReceiver},
	{"ResetOnTheHeelsOfDataIsNoticed", resetOnTheHeelsOfDataIsNoticed},
	{"ResetEndsAPendingSend", resetEndsAPendingSend},
	{"ReusePortSharesAnAddress", reusePortSharesAnAddress},
	{"ListenerReturnsWhileOldConnectionsLinger", listenerReturnsWhileOldConnectionsLinger},
	{"AnyKeepAliveIsTaken", anyKeepAliveIsTaken},
	{"SubmitStartsWhatWasHeldBack", submitStartsWhatWasHeldBack},
}

func nothingIsAcceptedBeforeReceive(l *loop) {
	listener, at := l.listen()
	client := l.connect(at, driver.Options{})
	client.send("early")
	l.idle()
	listener.accept().expect("early")
}

func nothingIsReceivedBeforeReceive(l *loop) {
	client, server := l.pair()
	client.send("to the server")
	server.send("to the client")
	l.idle()
	server.expect("to the server")
	client.expect("to the client")
}

func acceptingPausesAndLosesNobody(l *loop) {
	const clients = 100
	listener, at := l.listen()
	for i := range clients {
		listener.receive(i%10 < 3)
		l.connect(at, driver.Options{}).send(strconv.Itoa(100 + i))
	}
	seen := map[string]bool{}
	for range clients {
		s := listener.accept()
		s.receive(true)
		l.until("a client's number", func() bool { return len(s.data) == 3 })
		seen[string(s.data)] = true
	}
	if len(seen) != clients {
		l.Errorf("%d of %d clients were accepted", len(seen), clients)
	}
}

func lastBytesComeBeforeTheEnd(l *loop) {
	for _, early := range []bool{false, true} {
		client, server := l.pair()
		server.receive(early)
		l.idle()
		client.send("goodbye")
		client.release(false)
		server.expect("goodbye")
		server.expectEOF()
	}
}

func shutdownEndsOneDirection(l *loop) {
	client, server := l.pair()
	client.receive(true)
	client.send("question")
	l.Driver.Shutdown(client.id)
	server.expect("question")
	server.expectEOF()
	server.send("answer")
	l.Driver.Shutdown(server.id)
	client.expect("answer")
	client.expectEOF()
}

func endOfStreamIsRepeatedIfAskedFor(l *loop) {
	client, server := l.pair()
	l.Driver.Shutdown(client.id)
	server.expectEOF()
	l.idle()
	server.receiveErr = nil
	server.expectEOF()
}

func connectingToNobodyFails(l *loop) {
	listener, at := l.listen()
	listener.release(false)
	want := refused
	if at.Network == driver.Unix {
		want = missing
	}
	l.wantError(l.connectError(at, driver.Options{}), want, at)
}

func addressInUseIsRefused(l *loop) {
	listener, at := l.listen()
	_, err := l.Driver.Listen(at, driver.Options{})
	l.wantError(err, inUse, at)
	talk(l.connect(at, driver.Options{}), listener.accept())
}

func sendingToAVanishedPeerFails(l *loop) {
	listener, at := l.listen()
	client := l.connect(at, driver.Options{})
	listener.accept().release(false)
	for deadline := l.now() + waitLimit; client.try([]byte("anyone?")) == nil && l.now() < deadline; {
		l.idle()
	}
	l.wantError(client.sendErr, broken, at)
}

// eventually is until, for a condition that no completion announces.
func (l *loop) eventually(what string, done func() bool) {
	l.Helper()
	for deadline := l.now() + waitLimit; !done(); l.turn(l.now() + time.Millisecond) {
		if l.now() >= deadline {
			l.Fatalf("waited %v for %s", waitLimit, what)
		}
	}
}

func settledOnceAllIsDelivered(l *loop) {
	client, server := l.pair()
	client.receive(true)
	sent := client.clog()
	if l.Driver.Settled(client.id) {
		l.Fatal("settled, with bytes that the peer has no room for")
	}
	server.expectBytes(sent)
	l.need(!l.NoSettled, "way to tell that a stream has settled")
	l.eventually("Settled", func() bool { return l.Driver.Settled(client.id) })
}

func notSettledWithInputWaiting(l *loop) {
	client, server := l.pair()
	server.send("unread")
	l.eventually("input to unsettle the stream", func() bool { return !l.Driver.Settled(client.id) })
	client.expect("unread")
	l.need(!l.NoSettled, "way to tell that a stream has settled")
	l.eventually("Settled", func() bool { return l.Driver.Settled(client.id) })

	// Input that the driver holds waits to be received just as much.
	client.receive(false)
	server.send("ahead")
	l.eventually("the server to settle, or the input to show", func() bool {
		return l.Driver.Settled(server.id) || !l.Driver.Settled(client.id)
	})
	if len(client.data) == 0 && l.Driver.Settled(client.id) {
		l.Error("settled, with input acknowledged and not received")
	}
}

func endsKnowTheirAddresses(l *loop) {
	listener, at := l.listen()
	if want := l.endpoint().Addr.Addr(); at.Addr.Addr() != want || at.Addr.Port() == 0 {
		l.Fatalf("a listener on %v is at %v", want, at.Addr)
	}
	client, server := l.connect(at, driver.Options{}), listener.accept()
	if got := l.Driver.Local(server.id); got != at.Addr {
		l.Errorf("the server's end is at %v, want %v", got, at.Addr)
	}
	if got := l.Driver.Local(client.id); got != server.peer || got == (netip.AddrPort{}) {
		l.Errorf("the client's end is at %v, and the server sees %v", got, server.peer)
	}
}

func resetReachesAReceiver(l *loop) {
	listener, at := l.listen()
	client, server := l.connect(at, driver.Options{}), listener.accept()
	talk(client, server)
	l.idle()
	server.release(true)
	l.wantError(client.end(), reset, at)
}

func resetOnTheHeelsOfDataIsNoticed(l *loop) {
	for _, early := range []bool{false, true} {
		listener, at := l.listen()
		client, server := l.connect(at, driver.Options{}), listener.accept()
		client.receive(early)
		l.idle()
		server.start([]byte("last"))
		server.release(true)
		l.wantError(client.end(), reset, at)
	}
}

func resetEndsAPendingSend(l *loop) {
	listener, at := l.listen()
	client, server := l.connect(at, driver.Options{}), listener.accept()
	client.clog()
	server.release(true)
	l.until("the send to end", func() bool { return !client.pending })
	if client.sendErr == nil { // The last of it had found room after all.
		_ = client.try(noise(8<<20, 0))
	}
	l.wantError(client.sendErr, broken, at)
}

func reusePortSharesAnAddress(l *loop) {
	l.need(!l.NoReusePort, "ReusePort")
	shared := driver.Options{ReusePort: true}
	first, at := l.listenAt(l.endpoint(), shared)
	second, _ := l.listenAt(at, shared)
	first.receive(true)
	second.receive(true)
	const clients = 10
	for range clients {
		l.connect(at, driver.Options{})
	}
	l.until("every client", func() bool { return len(first.children)+len(second.children) == clients })
	first.release(false)
	second.children = nil
	talk(l.connect(at, driver.Options{}), second.accept())
}

func listenerReturnsWhileOldConnectionsLinger(l *loop) {
	listener, at := l.listen()
	client := l.connect(at, driver.Options{})
	listener.accept().release(false)
	client.expectEOF()
	client.release(false)
	listener.release(false)
	listener, _ = l.listenAt(at, driver.Options{})
	talk(l.connect(at, driver.Options{}), listener.accept())
}

func anyKeepAliveIsTaken(l *loop) {
	for _, idle := range []time.Duration{1, 15 * time.Second, driver.Never} {
		o := driver.Options{KeepAlive: idle}
		listener, at := l.listenAt(l.endpoint(), o)
		talk(l.connect(at, o), listener.accept())
	}
}

// across connects a second loop, which the caller closes, to l.
func (l *loop) across() (far, near *socket) {
	listener, at := l.listen()
	other := l.another()
	return other.connect(at, driver.Options{}), listener.accept()
}

func submitStartsWhatWasHeldBack(l *loop) {
	if l.ShortSends {
		l.Skip("the driver cuts sends short")
	}
	far, near := l.across()
	defer far.l.close()
	near.start([]byte("parting words"))
	l.Driver.Submit()
	far.expect("parting words")
}
