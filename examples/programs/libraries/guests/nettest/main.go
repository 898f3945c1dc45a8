// Nettest runs golang.org/x/net's conformance suite for net.Conn. It takes the flags of a test binary.
package main

import (
	"net"
	"regexp"
	"testing"

	"golang.org/x/net/nettest"
)

func main() {
	testing.Main(regexp.MatchString, []testing.InternalTest{{Name: "TestConn", F: testConn}}, nil, nil)
}

func testConn(t *testing.T) {
	for _, network := range []string{"tcp4", "tcp6", "unix"} {
		t.Run(network, func(t *testing.T) {
			nettest.TestConn(t, func() (near, far net.Conn, stop func(), err error) { return connect(network) })
		})
	}
}

func connect(network string) (near, far net.Conn, stop func(), err error) {
	listener, err := nettest.NewLocalListener(network)
	if err != nil {
		return nil, nil, nil, err
	}
	defer listener.Close()
	near, err = net.Dial(network, listener.Addr().String())
	if err != nil {
		return nil, nil, nil, err
	}
	far, err = listener.Accept()
	return near, far, func() { _, _ = near.Close(), far.Close() }, err
}
