package drivertest

import (
	"net/netip"
	"slices"

	"github.com/axle/axle/internal/driver"
)

var addressTests = []test{
	{"NoAddressMeansBothFamilies", noAddressMeansBothFamilies},
	{"DatagramsOfBothFamiliesAreAnswered", datagramsOfBothFamiliesAreAnswered},
	{"V6OnlyTakesNoIPv4", v6OnlyTakesNoIPv4},
	{"IPv4WildcardTakesNoIPv6", ipv4WildcardTakesNoIPv6},
	{"SourceChoosesTheLocalAddress", sourceChoosesTheLocalAddress},
	{"AbstractSocketsConnect", abstractSocketsConnect},
	{"ResolveGivesPlainAddresses", resolveGivesPlainAddresses},
}

// families returns the host's address of each family that it has.
func (l *loop) families() []netip.Addr {
	return slices.DeleteFunc([]netip.Addr{l.IPv4, l.IPv6}, func(ip netip.Addr) bool { return !ip.IsValid() })
}

// via returns the endpoint with another IP address.
func via(e driver.Endpoint, ip netip.Addr) driver.Endpoint {
	e.Addr = netip.AddrPortFrom(ip, e.Addr.Port())
	return e
}

func noAddressMeansBothFamilies(l *loop) {
	listener, at := l.listenAt(driver.Endpoint{Network: driver.TCP}, driver.Options{})
	if !at.Addr.Addr().IsUnspecified() {
		l.Errorf("it is bound to %v", at.Addr)
	}
	for _, ip := range l.families() {
		client, server := l.connect(via(at, ip), driver.Options{}), listener.accept()
		if got, want := l.Driver.Local(server.id), via(at, ip).Addr; got != want {
			l.Errorf("the server's end is at %v, want %v", got, want)
		}
		if want := l.Driver.Local(client.id); server.peer != want {
			l.Errorf("the server's peer is %v, want %v", server.peer, want)
		}
	}
}

func datagramsOfBothFamiliesAreAnswered(l *loop) {
	server, at := l.listenAt(driver.Endpoint{Network: driver.UDP}, driver.Options{})
	for _, ip := range l.families() {
		client := l.connect(via(at, ip), driver.Options{})
		client.send("question")
		server.expectFrom("question", l.Driver.Local(client.id))
		server.sendTo("answer", l.Driver.Local(client.id))
		client.expectFrom("answer", via(at, ip).Addr)
	}
}

// takesOnly checks that a wildcard listener takes clients at one address, and
// leaves its port free at the other, which is of the other family.
func (l *loop) takesOnly(wildcard netip.Addr, o driver.Options, taken, left netip.Addr) {
	l.need(l.IPv6.IsValid(), "IPv6")
	var err error
	for range 10 { // Another program may hold the port in the other family.
		listener, at := l.listenAt(via(driver.Endpoint{Network: driver.TCP}, wildcard), o)
		if at.Addr.Addr() != wildcard {
			l.Fatalf("a listener on %v is at %v", wildcard, at.Addr)
		}
		talk(l.connect(via(at, taken), driver.Options{}), listener.accept())
		_, err = l.Driver.Listen(via(at, left), driver.Options{})
		if err == nil {
			return
		}
	}
	l.Errorf("a listener on %v also holds %v: %v", wildcard, left, err)
}

func v6OnlyTakesNoIPv4(l *loop) {
	l.takesOnly(netip.IPv6Unspecified(), driver.Options{V6Only: true}, l.IPv6, l.IPv4)
}

func ipv4WildcardTakesNoIPv6(l *loop) {
	l.takesOnly(netip.IPv4Unspecified(), driver.Options{}, l.IPv4, l.IPv6)
}

func sourceChoosesTheLocalAddress(l *loop) {
	l.need(l.Source.IsValid(), "second address")
	o := driver.Options{Source: l.Source}
	listener, at := l.listen()
	l.connect(at, o)
	if got := listener.accept().peer.Addr(); got != l.Source {
		l.Errorf("the connection came from %v, want %v", got, l.Source)
	}

	l.network = udp4
	server, at := l.listen()
	client := l.connect(at, o)
	client.send("hello")
	server.expectFrom("hello", netip.AddrPortFrom(l.Source, l.Driver.Local(client.id).Port()))
}

func abstractSocketsConnect(l *loop) {
	l.need(l.Abstract != "", "abstract sockets")
	for range 2 {
		listener, at := l.listenAt(driver.Endpoint{Network: driver.Unix, Path: l.Abstract}, driver.Options{})
		client, server := l.connect(at, driver.Options{}), listener.accept()
		talk(client, server)
		listener.release(false)
	}
}

func resolveGivesPlainAddresses(l *loop) {
	l.need(l.Name != "", "name")
	for _, network := range []string{"ip", "ip4"} {
		var addrs []netip.Addr
		var err error
		done := make(chan struct{}, 1)
		l.Driver.Offload(func() { addrs, err = l.Driver.Resolve(l.Context(), network, l.Name) }, func() bool {
			done <- struct{}{}
			return l.wakeAndEnd()
		})
		l.until("Resolve", func() bool { return len(done) > 0 })
		<-done
		if err != nil || !slices.Contains(addrs, l.IPv4) || network == "ip4" && slices.ContainsFunc(addrs, netip.Addr.Is6) {
			l.Errorf("Resolve(%q, %q) = %v, %v; want %v", network, l.Name, addrs, err, l.IPv4)
		}
	}
}
