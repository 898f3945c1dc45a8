package drivertest

import (
	"net/netip"
	"strconv"

	"github.com/axle/axle/internal/driver"
)

var datagramTests = []test{
	{"DatagramsKeepTheirBoundsAndSender", datagramsKeepTheirBoundsAndSender},
	{"DatagramsWaitForReceive", datagramsWaitForReceive},
	{"DatagramOverrunIsBounded", datagramOverrunIsBounded},
	{"ConnectedSocketHearsOnlyItsPeer", connectedSocketHearsOnlyItsPeer},
	{"OversizedDatagramFailsAlone", oversizedDatagramFailsAlone},
	{"RefusalTurnsReceivingOff", refusalTurnsReceivingOff},
	{"DatagramAddressIsExclusiveUntilRelease", datagramAddressIsExclusiveUntilRelease},
}

func (s *socket) sendTo(text string, to netip.AddrPort) {
	s.l.Helper()
	s.to = to
	s.send(text)
}

func (s *socket) expectFrom(text string, from netip.AddrPort) {
	s.l.Helper()
	if m := s.next(); m.data != text || m.from != from {
		s.l.Fatalf("received %d bytes, %.20q, from %v; want %d bytes, %.20q, from %v",
			len(m.data), m.data, m.from, len(text), text, from)
	}
}

func datagramsKeepTheirBoundsAndSender(l *loop) {
	server, at := l.listen()
	client := l.connect(at, driver.Options{})
	from := l.Driver.Local(client.id)
	texts := []string{"one", "", "three", string(noise(9000, 6)), ""}
	for _, text := range texts {
		client.send(text)
	}
	for _, text := range texts {
		server.expectFrom(text, from)
		server.sendTo(text, from)
		client.expectFrom(text, at.Addr)
	}
}

func datagramsWaitForReceive(l *loop) {
	server, at := l.listen()
	client, from := l.listen()
	for round := range 2 {
		for i := range 80 {
			client.sendTo(strconv.Itoa(round+i), at.Addr)
		}
		l.idle()
		for i := range 80 {
			server.expectFrom(strconv.Itoa(round+i), from.Addr)
		}
		server.receive(false)
	}
}

func datagramOverrunIsBounded(l *loop) {
	server, at := l.listen()
	client := l.connect(at, driver.Options{})
	client.send("first")
	server.expectFrom("first", l.Driver.Local(client.id))
	server.receive(false)
	text := string(noise(8<<10, 7))
	for range 2 * driver.Overrun / len(text) {
		client.send(text)
		l.turn(driver.Poll)
	}
	l.idle()
	server.expectFrom(text, l.Driver.Local(client.id))
}

func connectedSocketHearsOnlyItsPeer(l *loop) {
	server, at := l.listen()
	stranger, _ := l.listen()
	client := l.connect(at, driver.Options{})
	stranger.sendTo("psst", l.Driver.Local(client.id))
	server.sendTo("hello", l.Driver.Local(client.id))
	client.expectFrom("hello", at.Addr)
	l.idle()
	if len(client.messages) > 0 {
		l.Errorf("it also heard %v", client.messages)
	}
}

func oversizedDatagramFailsAlone(l *loop) {
	server, at := l.listen()
	client, from := l.listen()
	client.to = at.Addr
	l.wantError(client.try(make([]byte, 70_000)), tooLong, at)
	client.send("small")
	server.expectFrom("small", from.Addr)
}

func refusalTurnsReceivingOff(l *loop) {
	l.need(!l.NoUDPRefusal, "errors for refused datagrams")
	server, at := l.listen()
	client := l.connect(at, driver.Options{})
	server.release(false)
	client.receive(true)
	l.idle()
	client.send("anyone?")
	l.wantError(client.end(), refused, at)

	server, _ = l.listenAt(at, driver.Options{})
	server.sendTo("back", l.Driver.Local(client.id))
	l.idle()
	client.expectFrom("back", at.Addr)
}

func datagramAddressIsExclusiveUntilRelease(l *loop) {
	server, at := l.listen()
	_, err := l.Driver.Listen(at, driver.Options{})
	l.wantError(err, inUse, at)
	client, from := l.listen()
	for range 10 {
		client.sendTo("hello", at.Addr)
		server.expectFrom("hello", from.Addr)
		l.turn(driver.Poll)
		server.release(false)
		server, _ = l.listenAt(at, driver.Options{})
	}
}
