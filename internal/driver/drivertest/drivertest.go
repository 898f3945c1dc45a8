// Package drivertest is the conformance suite that every driver passes.
//
// Both ends of each connection are sockets of a driver, every wait is a
// driver's Wait, and addresses come from the factory. So the suite also runs
// on a simulated network inside a testing/synctest bubble.
package drivertest

import (
	"net/netip"
	"testing"

	"github.com/axle/axle/internal/driver"
)

// A Factory runs one test of the suite, in a bubble if it needs one, and fails
// it if anything leaks. Each call of open returns a new driver that can reach
// the others of that test. The test closes those that it opens, once each.
type Factory func(t *testing.T, test func(t *testing.T, open func() Host))

// Host is a driver and what the suite may assume about its machine. A test that
// needs an address or a name is skipped if that is left empty.
type Host struct {
	Driver driver.Driver

	IPv4, IPv6 netip.Addr // its own
	Source     netip.Addr // a further IPv4 address of its own
	Name       string     // resolves to IPv4, and perhaps to IPv6
	Path       string     // free for a unix socket
	Abstract   string     // likewise, and begins with @
	Interface  string     // leads to a network of the test's own, for multicast
	Broadcast  netip.Addr // of that network

	Cable func() Cable // plugs a new serial device in

	NoReusePort  bool // Options.ReusePort is refused
	NoSettled    bool // Settled cannot tell
	ShortSends   bool // even a small send may need a Wait to finish
	NoTTL        bool // nor Dropped
	NoUDPRefusal bool // a datagram to a closed port brings no error back
}

// Run runs the suite as subtests of t.
func Run(t *testing.T, factory Factory) {
	run(t, factory, []group{
		{waitTests, []network{tcp4}},
		{streamTests, []network{tcp4, tcp6, unixFile}},
		{flowTests, []network{tcp4, unixFile}},
		{releaseTests, []network{tcp4, unixFile}},
		{tcpTests, []network{tcp4, tcp6}},
		{datagramTests, []network{udp4, udp6}},
		{ipTests, []network{udp4, udp6}},
		{groupTests, []network{udp4, udp6}},
		{icmpTests, []network{icmp4, icmp6}},
		{unixgramTests, []network{unixgram}},
		{serialTests, []network{tcp4}},
		{addressTests, []network{tcp4}},
	})
}

// group is some tests, and the networks that each runs on.
type group struct {
	tests    []test
	networks []network
}

func run(t *testing.T, factory Factory, groups []group) {
	for _, group := range groups {
		for _, test := range group.tests {
			for _, n := range group.networks {
				name := test.name
				if len(group.networks) > 1 {
					name += "/" + n.name
				}
				t.Run(name, func(t *testing.T) { test.on(t, factory, n) })
			}
		}
	}
}

type test struct {
	name string
	run  func(*loop)
}

func (test test) on(t *testing.T, factory Factory, n network) {
	factory(t, func(t *testing.T, open func() Host) {
		l := newLoop(t, open, n)
		defer l.close()
		test.run(l)
	})
}

// network is the kind of socket that a test runs on.
type network struct {
	name string
	kind driver.Network
	v6   bool
}

var (
	tcp4     = network{"tcp4", driver.TCP, false}
	tcp6     = network{"tcp6", driver.TCP, true}
	udp4     = network{"udp4", driver.UDP, false}
	udp6     = network{"udp6", driver.UDP, true}
	unixFile = network{"unix", driver.Unix, false}
	unixgram = network{"unixgram", driver.Unixgram, false}
	icmp4    = network{"icmp4", driver.ICMP4, false}
	icmp6    = network{"icmp6", driver.ICMP6, true}
)
