package drivertest

import (
	"errors"
	"net/netip"
	"os"
	"strconv"
	"syscall"

	"github.com/axle/axle/internal/driver"
)

// ipTests are for UDP, and groupTests need a network that is the test's own.
var (
	ipTests = []test{
		{"TTLArrivesAsItWasSent", ttlArrivesAsItWasSent},
		{"OverflowIsCounted", overflowIsCounted},
		{"PausedListenerKeepsItsDatagramsToItself", pausedListenerKeepsItsDatagramsToItself},
		{"BatchStopsAtADatagramThatCannotGo", batchStopsAtADatagramThatCannotGo},
	}
	groupTests = []test{
		{"GroupReachesItsMembersAlone", groupReachesItsMembersAlone},
		{"MemberAlsoHearsUnicast", memberAlsoHearsUnicast},
		{"BroadcastReachesEveryListener", broadcastReachesEveryListener},
	}
	icmpTests = []test{
		{"EchoRequestIsAnswered", echoRequestIsAnswered},
	}
	unixgramTests = []test{
		{"SenderIsAnsweredByItsName", senderIsAnsweredByItsName},
		{"FullReceiverHoldsItsPeerUp", fullReceiverHoldsItsPeerUp},
		{"FullReceiverDoesNotHoldAListenerUp", fullReceiverDoesNotHoldAListenerUp},
		{"PathIsFreeAfterRelease", pathIsFreeAfterRelease},
	}
)

// next returns the next datagram.
func (s *socket) next() message {
	s.l.Helper()
	s.receive(true)
	s.l.until("a datagram", func() bool { return len(s.messages) > 0 })
	m := s.messages[0]
	s.messages = s.messages[1:]
	return m
}

func ttlArrivesAsItWasSent(l *loop) {
	l.need(!l.NoTTL, "TTL of datagrams")
	server, at := l.listenAt(driver.Endpoint{Network: driver.UDP}, driver.Options{})
	for _, ttl := range []int{1, 7, 255} {
		l.connect(via(at, l.endpoint().Addr.Addr()), driver.Options{TTL: ttl}).send("hello")
		if got := server.next().ttl; int(got) != ttl {
			l.Errorf("a datagram sent with TTL %d came with %d", ttl, got)
		}
	}
}

func overflowIsCounted(l *loop) {
	l.need(!l.NoTTL, "count of dropped datagrams")
	server, at := l.listen()
	client := l.connect(at, driver.Options{})
	sent := 0
	for text := string(noise(8<<10, 3)); l.Driver.Dropped(server.id) < 10; sent++ {
		if sent == 10_000 {
			l.Fatalf("none of %d datagrams was dropped", sent)
		}
		client.send(text)
		l.turn(driver.Poll)
	}
	server.receive(true)
	l.until("each datagram to be received or counted", func() bool { return len(server.messages)+l.Driver.Dropped(server.id) == sent })
}

// A driver may have read further than the loop has taken.
func pausedListenerKeepsItsDatagramsToItself(l *loop) {
	const count, taken = 40, 5
	client, from := l.listen()
	fill := func(name string) *socket {
		s, at := l.listen()
		for i := range count {
			client.sendTo(name+strconv.Itoa(i), at.Addr)
		}
		return s
	}
	pause := func(s *socket) {
		l.idle()
		for s.receive(true); len(s.messages) < taken; {
			if !l.step() {
				l.wait(l.now() + waitLimit)
			}
		}
		s.receive(false)
	}
	drain := func(s *socket, name string) {
		for i := range count {
			s.expectFrom(name+strconv.Itoa(i), from.Addr)
		}
	}
	paused := fill("paused")
	pause(paused)
	drain(fill("other"), "other")
	drain(paused, "paused")

	released := fill("released")
	pause(released)
	released.release(false)
	drain(fill("successor"), "successor")
}

func batchStopsAtADatagramThatCannotGo(l *loop) {
	server, at := l.listen()
	client, from := l.listen()
	var batch []driver.Datagram
	for _, data := range [][]byte{[]byte("one"), {}, noise(9000, 1), noise(70_000, 2), []byte("too late")} {
		batch = append(batch, driver.Datagram{Data: data, To: at.Addr})
	}
	sent := l.Driver.SendBatch(client.id, batch)
	if sent > 3 {
		l.Fatalf("%d datagrams went", sent)
	}
	client.sendTo("alone", at.Addr)
	for _, g := range batch[:sent] {
		server.expectFrom(string(g.Data), from.Addr)
	}
	server.expectFrom("alone", from.Addr)
}

// group returns the nth multicast group of the test's family.
func (l *loop) group(n int, port uint16) driver.Endpoint {
	l.need(l.Interface != "", "network for multicast")
	prefix := "239.1.2."
	if l.network.v6 {
		prefix = "ff15::"
	}
	return driver.Endpoint{Network: driver.UDP, Addr: netip.AddrPortFrom(netip.MustParseAddr(prefix+strconv.Itoa(n)), port)}
}

// wildcard returns every address of the test's family.
func (l *loop) wildcard() driver.Endpoint {
	if l.network.v6 {
		return via(l.endpoint(), netip.IPv6Unspecified())
	}
	return via(l.endpoint(), netip.IPv4Unspecified())
}

func groupReachesItsMembersAlone(l *loop) {
	o := driver.Options{Interface: l.Interface}
	first, at := l.listenAt(l.group(1, 0), o)
	ours, theirs := l.group(1, at.Addr.Port()), l.group(2, at.Addr.Port())
	second, _ := l.listenAt(ours, o)
	outsider, _ := l.listenAt(theirs, o)
	sender, _ := l.listenAt(l.wildcard(), o)

	sender.sendTo("ours", ours.Addr)
	for _, member := range []*socket{first, second} {
		m := member.next()
		if m.data != "ours" || m.ttl != 1 {
			l.Errorf("a member heard %+v", m)
		}
		member.sendTo("here", m.from)
		if m := sender.next(); m.data != "here" || m.from.Addr().IsMulticast() || m.from.Port() != at.Addr.Port() {
			l.Errorf("the answer is %+v", m)
		}
	}
	l.connect(theirs, driver.Options{Interface: l.Interface, TTL: 9}).send("theirs")
	if m := outsider.next(); m.data != "theirs" || m.ttl != 9 {
		l.Errorf("the other group heard %+v", m)
	}
	l.idle()
	if len(first.messages)+len(second.messages) > 0 {
		l.Errorf("members also heard %v and %v", first.messages, second.messages)
	}
}

func memberAlsoHearsUnicast(l *loop) {
	member, at := l.listenAt(l.group(1, 0), driver.Options{Interface: l.Interface})
	client := l.connect(via(at, l.endpoint().Addr.Addr()), driver.Options{})
	client.send("just you")
	member.expectFrom("just you", l.Driver.Local(client.id))
}

func broadcastReachesEveryListener(l *loop) {
	l.need(l.Broadcast.IsValid() && !l.network.v6, "broadcast in that family")
	o := driver.Options{ReusePort: true}
	first, at := l.listenAt(l.wildcard(), o)
	second, _ := l.listenAt(at, o)
	sender, _ := l.listenAt(l.wildcard(), driver.Options{})
	sender.sendTo("everybody", via(at, l.Broadcast).Addr)
	if a, b := first.next(), second.next(); a.data != "everybody" || a != b {
		l.Errorf("the listeners heard %+v and %+v", a, b)
	}
}

func echoRequestIsAnswered(l *loop) {
	at := l.endpoint()
	request, reply := byte(8), byte(0)
	if l.network.v6 {
		request, reply = 128, 129
	}
	for _, source := range []driver.Endpoint{at, {Network: at.Network}} {
		id, err := l.Driver.Listen(source, driver.Options{})
		l.need(!errors.Is(err, os.ErrPermission) && !errors.Is(err, errors.ErrUnsupported), "permission to ping")
		l.must(err)
		s := l.add(id, at.Network)
		// An odd length tries the checksum's last byte.
		sent := append([]byte{request, 0, 0, 0, 0, 1, 0, 2}, "axle "+strconv.Itoa(1e7+os.Getpid())...)
		driver.SetChecksum(sent)
		s.sendTo(string(sent), at.Addr)
		m := s.next()
		for m.data[0] != reply || m.data[6:] != string(sent[6:]) { // A raw socket hears everything.
			m = s.next()
		}
		if m.from != at.Addr || m.ttl == 0 {
			l.Errorf("the reply came from %v with TTL %d", m.from, m.ttl)
		}
		s.release(false)
	}
}

func senderIsAnsweredByItsName(l *loop) {
	server, at := l.listen()
	client := l.connect(at, driver.Options{})
	for _, text := range []string{"one", "", string(noise(9000, 6))} {
		client.send(text)
		m := server.next()
		if m.data != text || driver.PeerPath(m.from) == "" {
			l.Fatalf("received %d bytes of %d, from %v", len(m.data), len(text), m.from)
		}
		server.sendTo(text, m.from)
		client.expectFrom(text, driver.PathPeer(at.Path))
	}
}

func fullReceiverHoldsItsPeerUp(l *loop) {
	server, at := l.listen()
	client := l.connect(at, driver.Options{})
	sent := 0
	for ; !client.pending; sent++ {
		if sent == 100_000 || client.sendErr != nil {
			l.Fatalf("%d datagrams went to a peer that is not receiving: %v", sent, client.sendErr)
		}
		client.start([]byte(strconv.Itoa(sent)))
	}
	for i := range sent {
		if m := server.next(); m.data != strconv.Itoa(i) {
			l.Fatalf("datagram %d is %q", i, m.data)
		}
	}
}

func fullReceiverDoesNotHoldAListenerUp(l *loop) {
	server, at := l.listen()
	l.connect(at, driver.Options{}).send("hello")
	server.to = server.next().from
	// Linux lets a socket's own peer fill it, up to that peer's buffer.
	for range 100_000 {
		server.start([]byte("answer"))
		if server.pending || server.sendErr != nil {
			break
		}
	}
	l.wantError(server.sendErr, []error{syscall.EAGAIN}, at)
}

func pathIsFreeAfterRelease(l *loop) {
	server, at := l.listen()
	_, err := l.Driver.Listen(at, driver.Options{})
	l.wantError(err, inUse, at)
	client := l.connect(at, driver.Options{})
	server.release(false)
	l.wantError(client.try([]byte("anyone?")), refused, at)
	l.wantError(l.connectError(at, driver.Options{}), missing, at)
	l.listenAt(at, driver.Options{})
}
