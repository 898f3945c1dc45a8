package axle_test

import (
	"crypto/tls"
	"net"
	"net/http/httptest"
	"testing"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
)

func TestLookUpAndHandshakeDoNotWaitForBusyWorkers(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	_, number, err := net.SplitHostPort(server.Listener.Addr().String())
	check(t, err)

	f := newFixture(t, axle.Options{Workers: 2})
	for range 4 {
		axle.Offload(f.Loop, untilCancelled, func(int, error) {})
	}
	port.Dial(f.Loop, "tcp", "localhost:"+number, func(e port.Event) bool {
		if e.Kind == port.Connect || e.Kind == port.Failed {
			f.record(e.Err)
			f.Stop()
		}
		return false
	}, port.Options{TLS: &tls.Config{InsecureSkipVerify: true}})
	f.run()
	f.saw("<nil>")
}
