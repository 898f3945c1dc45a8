package drivertest

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/internal/testserver"
)

// RunReal runs the suite on a driver of this machine's own sockets, over
// loopback, and checks each test for leaked goroutines and descriptors. It adds
// the tests that need a kernel, and so must not run in parallel with others.
// It skips if open says errors.ErrUnsupported.
func RunReal(t *testing.T, open func() (driver.Driver, error)) {
	if d, err := open(); errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	} else if err == nil {
		_ = d.Close() // Every test checks these two errors.
	}
	factory := func(t *testing.T, test func(*testing.T, func() Host)) {
		leaktest.Check(t)
		test(t, func() Host { return realHost(t, open) })
	}
	Run(t, factory)
	for _, test := range append(realTests, kernelTests...) {
		t.Run(test.name, func(t *testing.T) { test.on(t, factory, tcp4) })
	}
	if runtime.GOOS == "linux" {
		t.Run("InANamespace", func(t *testing.T) { runInNamespace(t, open) })
	}
}

// runInNamespace runs the tests that need a network of their own, and those of
// ICMP with each kind of socket.
func runInNamespace(t *testing.T, open func() (driver.Driver, error)) {
	ns := testserver.InNamespace(t)
	if ns == nil {
		return
	}
	Veth(ns)
	factory := func(t *testing.T, test func(*testing.T, func() Host)) {
		leaktest.Check(t)
		test(t, func() Host {
			h := realHost(t, open)
			h.Interface, h.Broadcast = "near", netip.MustParseAddr("10.9.0.255")
			return h
		})
	}
	pings := group{icmpTests, []network{icmp4, icmp6}}
	run(t, factory, []group{{groupTests, []network{udp4, udp6}}, pings})
	ns.AllowPingSockets()
	run(t, factory, []group{pings})
}

// Veth gives a namespace a cable from the interface "near", at 10.9.0.1 and
// fd09::1, to "far", at 10.9.1.1 and fd09:1::1.
func Veth(ns *testserver.Namespace) {
	ns.Sysctl("ipv6.conf.default.accept_dad", "0")
	// Each end hears the other, although the sender's address is a local one.
	ns.Sysctl("ipv4.conf.all.accept_local", "1")
	ns.Sysctl("ipv4.conf.all.rp_filter", "0")
	ns.Sysctl("ipv4.conf.default.rp_filter", "0")
	for _, command := range []string{
		"link add near type veth peer name far",
		"address add 10.9.0.1/24 broadcast + dev near", "address add fd09::1/64 dev near",
		"address add 10.9.1.1/24 broadcast + dev far", "address add fd09:1::1/64 dev far",
		"link set near up", "link set far up",
		// The kernel takes in that a link is up a moment later, or when it is asked.
		"link show near", "link show far",
	} {
		ns.Run("ip", strings.Fields(command)...)
	}
}

func terminalCable(t *testing.T, d driver.Driver) Cable {
	far, path := Terminal(t)
	return Cable{Path: path, Unplug: func() {}, Far: func() (driver.Socket, error) {
		defer far.Close()
		return d.Adopt(far, driver.Description{Network: driver.File}, driver.Options{})
	}}
}

var realTests = []test{
	{"SteadyTrafficDoesNotAllocate", steadyTrafficDoesNotAllocate},
	{"BadAddressesAreRefused", badAddressesAreRefused},
}

func steadyTrafficDoesNotAllocate(l *loop) {
	clients, servers := l.pairs(8)
	l.network = udp4
	server, at := l.listen()
	client, _ := l.listen()
	client.to = at.Addr
	clients, servers = append(clients, client), append(servers, server)
	for _, s := range servers {
		s.receive(true)
	}

	var c driver.Completion
	message := noise(512, 8)
	exchange := func() {
		missing, pending := len(clients)*len(message), 0
		for _, s := range clients {
			if _, err := l.Driver.Send(s.id, message, s.to); errors.Is(err, driver.ErrPending) {
				pending++
			}
		}
		for deadline := l.now() + waitLimit; missing > 0 || pending > 0; {
			if err := l.Driver.Wait(deadline); err != nil || l.now() >= deadline {
				l.Fatalf("%d bytes and %d sends are outstanding; Wait: %v", missing, pending, err)
			}
			for l.Driver.Next(&c) {
				missing -= len(c.Data)
				if c.Op == driver.Sent {
					pending--
				}
			}
		}
	}
	if n := testing.AllocsPerRun(100, exchange); n > 0 {
		l.Errorf("%d messages cost %v allocations", len(clients), n)
	}
}

func badAddressesAreRefused(l *loop) {
	for _, path := range []string{"", l.Path + strings.Repeat("x", 200)} {
		at := driver.Endpoint{Network: driver.Unix, Path: path}
		if _, err := l.Driver.Listen(at, driver.Options{}); !errors.Is(err, syscall.EINVAL) {
			l.Errorf("listening on a path of %d bytes: %v, want %v", len(path), err, syscall.EINVAL)
		}
		if err := l.connectError(at, driver.Options{}); !errors.Is(err, syscall.EINVAL) {
			l.Errorf("connecting to a path of %d bytes: %v, want %v", len(path), err, syscall.EINVAL)
		}
	}
	_, at := l.listen()
	if err := l.connectError(at, driver.Options{Source: netip.IPv6Loopback()}); err == nil {
		l.Error("an IPv6 source connected to an IPv4 address")
	}
	l.network = udp4
	s, at := l.listen()
	s.to = via(at, netip.IPv6Loopback()).Addr
	if s.try([]byte("astray")) == nil {
		l.Error("an IPv4 socket sent to an IPv6 address")
	}
}

func realHost(t *testing.T, open func() (driver.Driver, error)) Host {
	// The name of t.TempDir can be too long for a unix socket.
	folder, err := os.MkdirTemp("", "axle")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := os.Remove(folder); err != nil {
			t.Errorf("a unix listener left its file behind: %v", err)
		}
	})
	d, err := open()
	if err != nil {
		t.Fatal(err)
	}
	h := Host{
		Driver:       d,
		IPv4:         netip.AddrFrom4([4]byte{127, 0, 0, 1}),
		Name:         "localhost",
		Path:         filepath.Join(folder, "socket"),
		NoReusePort:  runtime.GOOS == "windows",
		Cable:        func() Cable { return terminalCable(t, d) },
		NoTTL:        runtime.GOOS != "linux",
		NoUDPRefusal: runtime.GOOS == "windows",
		NoSettled:    runtime.GOOS != "linux" && runtime.GOOS != "darwin",
	}
	if c, err := net.ListenPacket("udp6", "[::1]:0"); err == nil {
		h.IPv6 = netip.IPv6Loopback()
		c.Close()
	}
	if runtime.GOOS == "linux" {
		h.Source, h.Abstract = h.IPv4.Next(), "@"+folder
	}
	return h
}
