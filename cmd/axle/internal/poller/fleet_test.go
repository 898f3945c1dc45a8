package poller

import (
	"cmp"
	"net"
	"testing"

	toolkit "github.com/prometheus/exporter-toolkit/web"
)

// A boundTo is a listener that only has an address.
type boundTo struct {
	net.Listener
	ip net.IP
}

func (b boundTo) Addr() net.Addr { return &net.TCPAddr{IP: b.ip, Port: 9115} }

func TestMemberTellsOthersAnAddressThatTheyCanReach(t *testing.T) {
	for _, c := range []struct{ listening, external, want string }{
		{"::", "", "host:9115 http://host:9115/"},
		{"192.0.2.1", "", "host:9115 http://192.0.2.1:9115/"},
		{"::", "https://me:xxxxx@proxy.test/a/", "host:9115 https://proxy.test/a/"},
		{"", "", "host "}, // the socket is systemd's
	} {
		s := &site{flags: &toolkit.FlagConfig{WebConfigFile: new("")}, url: c.external}
		if c.listening != "" {
			s.listeners = []net.Listener{boundTo{ip: net.ParseIP(c.listening)}}
			s.url = cmp.Or(s.url, s.localURL())
		}
		if name, address := s.identity("host"); name+" "+address != c.want {
			t.Errorf("on %q behind %q it is %s at %s, want %s", c.listening, c.external, name, address, c.want)
		}
	}
}

func TestGarbageGetsLessRoomAsTheHeapGrows(t *testing.T) {
	for live, want := range map[uint64]int{0: 100, 90 << 20: 100, 192 << 20: 50, 10 << 30: 10} {
		if got := garbagePercent(live); got != want {
			t.Errorf("with %d MiB live it gets %d%%, want %d%%", live>>20, got, want)
		}
	}
}
