package testserver

import (
	"context"
	"net"
	"slices"
	"testing"
)

func TestUnboundAnswersFromItsRecordsAlone(t *testing.T) {
	t.Parallel()
	s := Unbound(t, "web.test. A 127.0.0.7")
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, s.Addr)
	}}
	want := func(name string, addrs ...string) {
		t.Helper()
		if got, err := resolver.LookupHost(t.Context(), name); !slices.Equal(got, addrs) {
			t.Errorf("%s is %v (%v), want %v", name, got, err, addrs)
		}
	}
	want("web.test.", "127.0.0.7")
	want("other.test.")
	s.SetRecords("other.test. AAAA ::1")
	want("web.test.")
	want("other.test.", "::1")
}
