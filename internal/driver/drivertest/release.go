package drivertest

import (
	"bytes"
	"strconv"

	"github.com/axle/axle/internal/driver"
)

// The loop itself fails a test when a completion follows Release.
var releaseTests = []test{
	{"ReleaseWhileReceivingEndsTheStream", releaseWhileReceivingEndsTheStream},
	{"ReleaseWhileSendingCutsTheStreamCleanly", releaseWhileSendingCutsTheStreamCleanly},
	{"ReleaseWhileConnecting", releaseWhileConnecting},
	{"ReleaseFreesAListenersAddressAtOnce", releaseFreesAListenersAddressAtOnce},
	{"ReleaseTurnsUnacceptedClientsAway", releaseTurnsUnacceptedClientsAway},
	{"ReleaseDropsUntakenCompletions", releaseDropsUntakenCompletions},
	{"ReusedNumberInheritsNothing", reusedNumberInheritsNothing},
	{"NumbersStaySmall", numbersStaySmall},
	{"CloseReleasesEverySocket", closeReleasesEverySocket},
}

func releaseWhileReceivingEndsTheStream(l *loop) {
	client, server := l.pair()
	server.receive(true)
	l.idle()
	server.release(false)
	client.expectEOF()

	// The peer hears of it although this driver is never called again.
	if l.network.kind == driver.TCP {
		far, near := l.across()
		defer far.l.close()
		near.receive(true)
		l.idle()
		near.release(false)
		far.expectEOF()
	}
}

func releaseWhileSendingCutsTheStreamCleanly(l *loop) {
	client, server := l.pair()
	sent := client.clog()
	client.release(false)
	talk(l.pair())
	if err := server.end(); !bytes.HasPrefix(sent, server.data) {
		l.Errorf("before %v, %d bytes arrived that are not the first of those sent", err, len(server.data))
	}
}

func releaseWhileConnecting(l *loop) {
	listener, at := l.listen()
	for i := range 20 {
		s := l.dial(at, driver.Options{})
		if i%2 == 0 {
			l.wait(driver.Poll)
		}
		s.release(i%4 < 2)
	}
	// Those that got through are closed again.
	listener.receive(true)
	l.idle()
	for len(listener.children) > 0 {
		_ = listener.accept().end()
	}
}

func releaseFreesAListenersAddressAtOnce(l *loop) {
	listener, at := l.listen()
	for range 10 {
		talk(l.connect(at, driver.Options{}), listener.accept())
		l.turn(driver.Poll)
		listener.release(false)
		listener, _ = l.listenAt(at, driver.Options{})
	}
}

func releaseTurnsUnacceptedClientsAway(l *loop) {
	listener, at := l.listen()
	var clients []*socket
	for range 5 {
		clients = append(clients, l.connect(at, driver.Options{}))
	}
	listener.receive(true)
	l.wait(l.now() + waitLimit)
	listener.release(false)
	for _, c := range clients {
		_ = c.try([]byte("hello?")) // A client that only listens may never find out.
		_ = c.end()
	}
}

func releaseDropsUntakenCompletions(l *loop) {
	clients, servers := l.pairs(8)
	for _, c := range clients {
		c.send("dropped")
	}
	l.idle()
	for _, s := range servers {
		s.receive(true)
	}
	l.wait(l.now() + waitLimit)
	l.step()
	for _, s := range servers[1:] {
		s.release(false)
	}
	servers[0].expect("dropped")
	l.idle()
}

func reusedNumberInheritsNothing(l *loop) {
	listener, at := l.listen()
	client, server := l.connect(at, driver.Options{}), listener.accept()
	for i := range 40 {
		// Leave operations held back, under way, or complete and untaken.
		for _, s := range []*socket{client, server} {
			s.receive(true)
			s.start([]byte("stale"))
		}
		for range i % 3 {
			l.wait(driver.Poll)
		}
		client.release(i%2 == 0)
		server.release(i%4 < 2)

		client, server = l.connect(at, driver.Options{}), listener.accept()
		fresh := "fresh " + strconv.Itoa(i)
		client.send(fresh)
		server.send(fresh)
		client.expect(fresh)
		server.expect(fresh)
		if client.receiveErr != nil || server.receiveErr != nil {
			l.Fatalf("new sockets ended with %v and %v", client.receiveErr, server.receiveErr)
		}
	}
}

func numbersStaySmall(l *loop) {
	const rounds = 100
	listener, at := l.listen()
	for range rounds {
		client, server := l.connect(at, driver.Options{}), listener.accept()
		if highest := max(client.id, server.id); highest >= listener.id+rounds {
			l.Fatalf("with three sockets open, the numbers went from %d to %d", listener.id, highest)
		}
		client.receive(true)
		server.receive(true)
		l.turn(driver.Poll)
		client.release(true)
		server.release(true)
	}
}

func closeReleasesEverySocket(l *loop) {
	// Each kind of operation is left pending, for the factory's leak check.
	clients, servers := l.pairs(2)
	clients[0].clog()
	servers[1].receive(true)
	listener, at := l.listen()
	listener.receive(true)
	l.idle()
	l.dial(at, driver.Options{})
	l.wait(driver.Poll)
	if l.network.kind != driver.TCP {
		return
	}
	far, near := l.across()
	defer far.l.close()
	near.receive(true)
	l.idle()
	l.close()
	far.expectEOF()
	far.l.wantError(far.l.connectError(at, driver.Options{}), refused, at)
}
