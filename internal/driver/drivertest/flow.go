package drivertest

import (
	"bytes"
	"time"

	"github.com/axle/axle/internal/driver"
)

var flowTests = []test{
	{"LargeSendsCrossIntact", largeSendsCrossIntact},
	{"EverySizeArrivesWhole", everySizeArrivesWhole},
	{"SlowReceiverHoldsTheSenderUp", slowReceiverHoldsTheSenderUp},
	{"OverrunIsBoundedAndNothingIsLost", overrunIsBoundedAndNothingIsLost},
	{"ReceivingIsIdempotent", receivingIsIdempotent},
	{"UntakenCompletionsAreKept", untakenCompletionsAreKept},
	{"DataOutlastsOtherCalls", dataOutlastsOtherCalls},
	{"BusySocketStarvesNobody", busySocketStarvesNobody},
	{"PollingAloneMakesProgress", pollingAloneMakesProgress},
	{"ManyStreamsAtOnce", manyStreamsAtOnce},
	{"CallsInAnyOrderKeepStreamsIntact", callsInAnyOrderKeepStreamsIntact},
}

func largeSendsCrossIntact(l *loop) {
	client, server := l.pair()
	up, down := noise(5<<20, 1), noise(1<<20+1, 2)
	client.start(up)
	server.start(down)
	client.receive(true)
	server.expectBytes(up)
	client.expectBytes(down)
}

func everySizeArrivesWhole(l *loop) {
	client, server := l.pair()
	server.receive(true)
	for size := 1; size <= 2*driver.MaxReceive; size *= 2 {
		for _, n := range []int{size, size + 1} {
			text := string(noise(n, byte(n)))
			client.send(text)
			server.expect(text)
		}
	}
}

func slowReceiverHoldsTheSenderUp(l *loop) {
	client, server := l.pair()
	talk(client, server)
	server.receive(false)
	sent := client.clog()
	server.send("the other way is free")
	client.expect("the other way is free")
	server.expectBytes(sent)
	l.until("the send to end", func() bool { return !client.pending })
	talk(client, server)
}

// The loop itself fails a test when more than Overrun arrives.
func overrunIsBoundedAndNothingIsLost(l *loop) {
	client, server := l.pair()
	sent := noise(2<<20, 3)
	client.start(sent)
	for pauses := 0; len(server.data) < len(sent); pauses++ {
		server.receive(true)
		for had, deadline := len(server.data), l.now()+waitLimit; len(server.data) == had; {
			if l.now() >= deadline {
				l.Fatalf("receiving did not resume after %d bytes", had)
			} else if !l.step() {
				l.wait(deadline)
			}
		}
		server.receive(false)
		if pauses < 3 {
			l.idle()
		} else if pauses%2 == 0 {
			l.turn(driver.Poll)
		}
	}
	server.expectBytes(sent)
}

func receivingIsIdempotent(l *loop) {
	client, server := l.pair()
	for _, settings := range [][]bool{{false, false}, {true, true}, {false, true, false, true}, {false}} {
		for _, on := range settings {
			server.receive(on)
		}
		l.turn(driver.Poll)
		talk(client, server)
	}
}

// pairs returns the ends of n streams.
func (l *loop) pairs(n int) (clients, servers []*socket) {
	l.Helper()
	listener, at := l.listen()
	for range n {
		clients = append(clients, l.connect(at, driver.Options{}))
		servers = append(servers, listener.accept())
	}
	listener.release(false)
	return clients, servers
}

// received counts the bytes that the sockets hold.
func received(sockets []*socket) (n int) {
	for _, s := range sockets {
		n += len(s.data)
	}
	return n
}

func untakenCompletionsAreKept(l *loop) {
	clients, servers := l.pairs(8)
	for i, s := range servers {
		clients[i].send("kept")
		s.expect("kept")
		s.receive(false)
	}
	for _, c := range clients {
		c.start([]byte("kept"))
	}
	for _, s := range servers {
		s.receive(true)
	}
	// Each Wait must return for what is left, although nothing new happens.
	for deadline := l.now() + waitLimit; received(servers) < len(servers)*len("kept"); l.step() {
		l.wait(deadline)
		if l.now() >= deadline {
			l.Fatalf("only %d bytes were kept", received(servers))
		}
		l.wait(driver.Poll)
	}
	for _, s := range servers {
		s.expect("kept")
	}
}

func dataOutlastsOtherCalls(l *loop) {
	clients, servers := l.pairs(2)
	sent := bytes.Repeat([]byte("a"), 1000)
	clients[0].send(string(sent))
	talk(clients[1], servers[1])
	servers[0].receive(true)
	var c driver.Completion
	for deadline := l.now() + waitLimit; !l.Driver.Next(&c); l.wait(deadline) {
		if l.now() >= deadline {
			l.Fatal("nothing was received")
		}
	}
	servers[0].release(false)
	clients[1].start(bytes.Repeat([]byte("b"), 1000))
	l.Driver.Submit()
	l.Driver.Settled(servers[1].id)
	clients[0].release(false)
	if len(c.Data) == 0 || !bytes.HasPrefix(sent, c.Data) {
		l.Errorf("the data became %.20q", c.Data)
	}
}

func busySocketStarvesNobody(l *loop) {
	const share = 4 << 20
	clients, servers := l.pairs(2)
	flood, sink, block := clients[0], servers[0], noise(256<<10, 4)
	refill := func() {
		if !flood.pending {
			flood.start(block)
		}
	}
	sink.receive(true)
	servers[1].receive(true)
	for deadline, asked := l.now()+waitLimit, false; len(servers[1].data) == 0; {
		sink.data = sink.data[:0]
		refill()
		for l.wait(deadline); len(sink.data) <= share && l.step(); {
			refill()
		}
		if len(sink.data) > share || l.now() >= deadline {
			l.Fatalf("one socket received %d bytes in a turn, and the other none", len(sink.data))
		}
		if len(sink.data) > 0 && !asked {
			asked = true
			clients[1].start([]byte("me too"))
		}
	}
}

func pollingAloneMakesProgress(l *loop) {
	client, server := l.pair()
	server.receive(true)
	l.idle()
	client.start([]byte("polled"))
	for deadline := l.now() + waitLimit; len(server.data) < len("polled"); l.turn(driver.Poll) {
		if l.now() >= deadline {
			l.Fatal("polling brought nothing")
		}
		time.Sleep(100 * time.Microsecond)
	}
}

// More is in flight here than a driver is likely to have buffers for.
func manyStreamsAtOnce(l *loop) {
	const streams, size = 100, 40 << 10
	clients, servers := l.pairs(streams)
	sent := noise(size+streams, 5)
	for i := range streams {
		clients[i].start(sent[i:][:size])
		servers[i].receive(true)
	}
	for i, s := range servers {
		s.expectBytes(sent[i:][:size])
	}
}
