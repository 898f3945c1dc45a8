package discovery

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
	"github.com/axle/axle/internal/testserver"
)

func envWith(server string, search ...string) Env {
	host, port, _ := net.SplitHostPort(server)
	return Env{Net: probe.System(nil), resolver: &dns.ClientConfig{Servers: []string{host}, Port: port, Search: search, Ndots: 1}}
}

// askDNS returns the addresses that a source gives first, or its error.
func askDNS(t *testing.T, env Env, settings string, portless bool) string {
	t.Helper()
	kind := dnsConfigs{decode[DNS](t, settings)}
	kind.Bind(setting.Block{}, "", &Check{Portless: portless})
	return regexp.MustCompile(` __meta[^;]*`).ReplaceAllString(first(kind.Origins(env)[0]), "")
}

func TestFailureOnTheSearchListIsNotTakenForAnEmptyAnswer(t *testing.T) {
	// The server refuses every name outside its zone.
	env := envWith(testserver.Unbound(t, "_web._tcp.lab.test. SRV 0 0 80 a.test.", "_bare._tcp.lab.test. TXT x", "xn--bcher-kva.test. A 127.0.0.9").Addr, "test")
	for settings, want := range map[string]string{
		"names: [_web._tcp.lab]":                   "a.test:80",
		"names: [_web._tcp.elsewhere]":             "error: lookup _web._tcp.elsewhere. on SERVER: the server answered REFUSED",
		"names: [_bare._tcp.lab]":                  "error: lookup _bare._tcp.lab. on SERVER: the server answered REFUSED",
		"names: [_gone._tcp.test]":                 "",
		"{names: [bücher.test], type: A, port: 1}": "127.0.0.9:1",
	} {
		want = strings.Replace(want, "SERVER", "127.0.0.1:"+env.resolver.Port, 1)
		if got := askDNS(t, env, settings, false); got != want {
			t.Errorf("%s gave %q, want %q", settings, got, want)
		}
	}
}

func TestSystemWithoutAResolverFileStillHasNameServers(t *testing.T) {
	if hosts := serversOfGo(t.Context()); len(hosts) == 0 {
		t.Error("Go's resolver named no server")
	}
}

func TestDNSSourceOnARealServer(t *testing.T) {
	records := []string{
		"_web._tcp.test. SRV 0 0 8443 b.test.", "_web._tcp.test. SRV 1 0 443 a.test.", "_none._tcp.test. SRV 0 0 0 .",
		"a.test. A 127.0.0.3", "a.test. A 127.0.0.2", "a.test. AAAA ::1", "alias.test. CNAME a.test.", "test. MX 10 mail.test.",
	}
	for i := range 300 {
		records = append(records, fmt.Sprintf("_many._tcp.test. SRV 0 0 %d host-%d.test.", 1000+i, i))
	}
	server := testserver.Unbound(t, records...)
	env := envWith(server.Addr)
	ask := func(settings string, portless bool) string {
		return askDNS(t, env, settings, portless)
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
