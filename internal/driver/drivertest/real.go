package drivertest

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/leaktest"
)

// RunReal runs the suite on a driver of this machine's own sockets, over
// loopback, and checks each test for leaked goroutines and descriptors.
func RunReal(t *testing.T, open func() (driver.Driver, error)) {
	Run(t, func(t *testing.T, test func(*testing.T, func() Host)) {
		leaktest.Check(t)
		test(t, func() Host { return realHost(t, open) })
	})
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
