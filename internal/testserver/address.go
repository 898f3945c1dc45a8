package testserver

import (
	"net/netip"
	"strconv"
)

// ClosedAddr returns a "127.0.0.1:port" that refuses TCP connections.
//
// On Linux the port is held until the test ends, so the kernel gives it to
// nobody else. The test may still listen on it by name, as often as it likes,
// with anything that sets SO_REUSEADDR; Go's net and most servers do.
func ClosedAddr(t T) string {
	t.Helper()
	port, release, err := reservePort()
	check(t, err)
	t.Cleanup(release)
	return "127.0.0.1:" + strconv.Itoa(port)
}

// Port returns the port of an address that this package gave, for programs
// that take it apart from the host.
func Port(addr string) string {
	return strconv.Itoa(int(netip.MustParseAddrPort(addr).Port()))
}
