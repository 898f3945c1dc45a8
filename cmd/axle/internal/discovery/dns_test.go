package discovery

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/axle/axle/internal/testserver"
)

func TestDNSSourceOnARealServer(t *testing.T) {
	records := []string{
		"_web._tcp.test. SRV 0 0 8443 b.test.", "_web._tcp.test. SRV 1 0 443 a.test.", "_none._tcp.test. SRV 0 0 0 .",
		"a.test. A 127.0.0.3", "a.test. A 127.0.0.2", "a.test. AAAA ::1", "alias.test. CNAME a.test.", "test. MX 10 mail.test.",
	}
	for i := range 300 {
		records = append(records, fmt.Sprintf("_many._tcp.test. SRV 0 0 %d host-%d.test.", 1000+i, i))
	}
	server := testserver.Unbound(t, records...)
	env := Env{Resolver: &net.Resolver{PreferGo: true, StrictErrors: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Addr)
	}}}
	ask := func(settings string, portless bool) string {
		d := decode[DNS](t, settings)
		d.Bind(portless)
		return first(d.Origins(env)[0])
	}

	for settings, want := range map[string]string{
		"names: [_web._tcp.test.]":                   "a.test:443; b.test:8443",
		"names: [_none._tcp.test.]":                  "",
		"names: [_missing._tcp.test.]":               "",
		"{names: [a.test.], type: A, port: 22}":      "127.0.0.2:22; 127.0.0.3:22",
		"{names: [alias.test.], type: a, port: 22}":  "127.0.0.2:22; 127.0.0.3:22",
		"{names: [a.test.], type: AAAA, port: 22}":   "[::1]:22",
		"{names: [ns.test.], type: AAAA, port: 22}":  "",
		"{names: [test.], type: MX, port: 25}":       "mail.test:25",
		"{names: [test.], type: NS, port: 53}":       "ns.test:53",
		"{names: [missing.test.], type: A, port: 1}": "",
	} {
		if got := ask(settings, false); got != want {
			t.Errorf("%s gave %q, want %q", settings, got, want)
		}
	}
	if got := ask("{names: [a.test.], type: A}", true); got != "127.0.0.2; 127.0.0.3" {
		t.Errorf("for a module without ports it gave %q", got)
	}
	if got := ask("names: [_many._tcp.test.]", false); strings.Count(got, ".test:") != 300 {
		t.Errorf("an answer too long for UDP gave %q", got)
	}
	if got := ask("names: [_web._tcp.refused.example.]", false); !strings.HasPrefix(got, "error: lookup _web._tcp.refused.example.") {
		t.Errorf("a refusal gave %q", got)
	}
	server.Stop()
	if got := ask("{names: [a.test.], type: A, port: 22}", false); !strings.HasPrefix(got, "error: ") {
		t.Errorf("a dead server gave %q", got)
	}
}
