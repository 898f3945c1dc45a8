package dns

import (
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
	"github.com/axle/axle/stream"
)

const (
	server  = "10.0.0.53"
	wantsA7 = `query_name: web.test, query_type: A, validate_answer_rrs: {fail_if_none_matches_regexp: ['\.7$']}`
)

// answerTo returns the packed answer, with an address that ends in last, after change.
func answerTo(t *testing.T, query []byte, last byte, change func(*dns.Msg)) []byte {
	var q dns.Msg
	if err := q.Unpack(query); err != nil {
		t.Error(err)
	}
	m := new(dns.Msg).SetReply(&q)
	m.Answer = []dns.RR{&dns.A{Hdr: dns.RR_Header{Name: "web.test.", Rrtype: dns.TypeA, Class: dns.ClassINET}, A: net.IPv4(192, 0, 2, last)}}
	if change != nil {
		change(m)
	}
	packed, err := m.Pack()
	if err != nil {
		t.Error(err)
	}
	return packed
}

func listen(t *testing.T, l *axle.Loop, address string, heard func(p *port.Port, from netip.AddrPort)) *port.Port {
	p, err := port.Listen(l, "udp", address, func(e port.Event) bool {
		if e.Kind == port.Read {
			heard(e.Port, e.From)
		}
		return false
	}, port.Options{})
	if err != nil || p.SetReceiving(true) != nil {
		t.Fatal(err)
	}
	return p
}

func simulate(t *testing.T, w *sim.World, settings string) *probetest.Simulation {
	m := probetest.Module(t, probe.Table{"dns": New}, "{prober: dns, dns: {"+settings+"}}")
	return probetest.Simulate(t, w, m, server)
}

func TestOnlyTheAnswerToTheQueryCounts(t *testing.T) {
	type forger func(t *testing.T, query []byte) []byte
	changed := func(change func(*dns.Msg)) forger {
		return func(t *testing.T, query []byte) []byte { return answerTo(t, query, 6, change) }
	}
	for name, tc := range map[string]struct {
		from  string // empty: the server
		forge forger
	}{
		"wrong id":       {"", changed(func(m *dns.Msg) { m.Id++ })},
		"wrong name":     {"", changed(func(m *dns.Msg) { m.Question[0].Name = "other.test." })},
		"wrong type":     {"", changed(func(m *dns.Msg) { m.Question[0].Qtype = dns.TypeMX })},
		"wrong address":  {"10.0.0.66:53", changed(nil)},
		"wrong port":     {server + ":54", changed(nil)},
		"the query":      {"", func(_ *testing.T, query []byte) []byte { return query }},
		"half a header":  {"", func(_ *testing.T, query []byte) []byte { return query[:6] }},
		"nothing at all": {"", func(*testing.T, []byte) []byte { return nil }},
	} {
		for then, want := range map[string]probe.Reason{"the answer": probe.None, "silence": probe.Timeout} {
			t.Run(name+" and then "+then, func(t *testing.T) {
				sim.Test(t, sim.Options{Runs: 5}, func(t *testing.T, w *sim.World) {
					w.SetFaults(sim.Faults{Latency: time.Millisecond, Jitter: time.Millisecond})
					l := w.Host(server, axle.Options{})
					var forging *port.Port
					honest := listen(t, l, server+":53", func(p *port.Port, client netip.AddrPort) {
						_, _ = forging.WriteToAddrPort(tc.forge(t, p.Data()), client)
						if answer := answerTo(t, p.Data(), 7, nil); want == probe.None {
							l.After(10*time.Millisecond, func() { _, _ = p.WriteToAddrPort(answer, client) })
						}
					})
					forging = honest
					if tc.from != "" {
						host, _, _ := net.SplitHostPort(tc.from)
						forging = listen(t, w.Host(host, axle.Options{}), tc.from, nil)
					}
					result := simulate(t, w, wantsA7).Once(time.Second)
					probetest.WantReason(t, result, want, 0)
					answered := probe.OneIf(want == probe.None)
					probetest.WantSeries(t, result, map[string]float64{"probe_dns_query_succeeded": answered, "probe_dns_answer_rrs": answered})
				})
			})
		}
	}
}

func TestOddAnswersGiveTheirReasons(t *testing.T) {
	truncate := func(m *dns.Msg) { m.Truncated = true }
	for name, tc := range map[string]struct {
		change  func(*dns.Msg)
		cut     int
		want    probe.Reason
		message string
	}{
		"truncated, with the record":      {truncate, 0, probe.None, ""},
		"truncated and empty":             {func(m *dns.Msg) { m.Truncated, m.Answer = true, nil }, 0, probe.Limit, "transport_protocol: tcp"},
		"truncated in a record":           {truncate, 2, probe.Limit, "transport_protocol: tcp"},
		"cut without saying so":           {nil, 2, probe.Parse, "malformed"},
		"refusal without a question":      {func(m *dns.Msg) { m.Rcode, m.Question, m.Answer = dns.RcodeRefused, nil, nil }, 0, probe.Status, "REFUSED"},
		"a header that claims more":       {nil, 14 + 24, probe.Parse, "holds 0 of the 1"},
		"a record that is missing":        {nil, 24, probe.Parse, "holds 0 of the 1"},
		"a header alone":                  {func(m *dns.Msg) { m.Question, m.Answer = nil, nil }, 0, probe.Parse, "does not repeat the question"},
		"refusal with the query's header": {func(m *dns.Msg) { m.Rcode, m.Answer = dns.RcodeRefused, nil }, 14, probe.Status, "REFUSED"},
		"another opcode":                  {func(m *dns.Msg) { m.Opcode = dns.OpcodeNotify }, 0, probe.Parse, "opcode 4"},
		"name in capitals":                {func(m *dns.Msg) { m.Question[0].Name = "WEB.test." }, 0, probe.None, ""},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
				listen(t, w.Host(server, axle.Options{}), server+":53", func(p *port.Port, client netip.AddrPort) {
					answer := answerTo(t, p.Data(), 7, tc.change)
					_, _ = p.WriteToAddrPort(answer[:len(answer)-tc.cut], client)
				})
				result := simulate(t, w, wantsA7).Once(time.Second)
				probetest.WantReason(t, result, tc.want, 0)
				if !strings.Contains(result.Message(), tc.message) {
					t.Errorf("the message is %q", result.Message())
				}
			})
		})
	}
}

func TestTruncatedAnswerPassesNoRuleAboutEveryRecord(t *testing.T) {
	for _, section := range []string{"answer", "authority", "additional"} {
		for _, rule := range []string{"fail_if_matches_regexp: [x]", "fail_if_not_matches_regexp: [.]", "fail_if_all_match_regexp: [.]"} {
			sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
				listen(t, w.Host(server, axle.Options{}), server+":53", func(p *port.Port, client netip.AddrPort) {
					_, _ = p.WriteToAddrPort(answerTo(t, p.Data(), 7, func(m *dns.Msg) { m.Truncated = true }), client)
				})
				probetest.WantReason(t, simulate(t, w, "query_name: web.test, validate_"+section+"_rrs: {"+rule+"}").Once(time.Second), probe.Limit, 0)
			})
		}
	}
}

func TestAnswerOnAStreamMayComeInPieces(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*dns.Msg)
		cut    int
		want   probe.Reason
	}{
		"whole":    {nil, 0, probe.None},
		"wrong id": {func(m *dns.Msg) { m.Id++ }, 0, probe.Parse},
		"cut":      {nil, 2, probe.Closed},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Test(t, sim.Options{Runs: 20}, func(t *testing.T, w *sim.World) {
				w.SetFaults(sim.Faults{Latency: time.Millisecond, Split: true})
				_, err := stream.Serve(w.Host(server, axle.Options{}), "tcp", ":53", port.Options{}, func(_ *coro.Co, conn *stream.Conn) error {
					query, err := (&dns.Conn{Conn: conn}).ReadMsgHeader(nil)
					if err == nil {
						answer := answerTo(t, query, 7, tc.change)
						_, err = conn.Write(append([]byte{0, byte(len(answer))}, answer[:len(answer)-tc.cut]...))
					}
					return err
				})
				if err != nil {
					t.Fatal(err)
				}
				probetest.WantReason(t, simulate(t, w, wantsA7+", transport_protocol: tcp").Once(time.Second), tc.want, 0)
			})
		})
	}
}

func TestLackOfSocketsIsNotTheServersFault(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		w.SetFaults(sim.Faults{Sockets: 1})
		w.Host(server, axle.Options{})
		s := simulate(t, w, wantsA7)
		listen(t, s.Loop, ":1", nil)
		probetest.WantReason(t, s.Once(time.Second), probe.Local, 0)
	})
}
