package main

import (
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/miekg/dns"

	"github.com/axle/axle/internal/testserver"
)

// A dnsCase is how the server answers for one name, after its first answers. The name under the search domain does not exist.
type dnsCase struct {
	recordType string
	code       int
	records    []string
	edit       func(*dns.Msg)
	searched   bool    // the records are under the search domain, and the bare name gets the code
	differs    *string // see job
}

const firstSRV, firstTarget = "SRV 0 0 9 first.test.", "first.test:9"

func dnsCases() map[string]dnsCase {
	var many []string
	for i := range 300 {
		many = append(many, fmt.Sprintf("SRV 0 0 %d host-%[1]d.test.", 1000+i))
	}
	one := []string{"SRV 0 0 1 a.test."}
	return map[string]dnsCase{
		"srv":                {records: []string{"SRV 0 0 1 a.test.", "SRV 5 5 2 B.Test.", "SRV 9 9 1 a.test."}},
		"a":                  {recordType: "A", records: []string{"CNAME other.test.", "A 127.0.0.1", "A 127.0.0.2"}},
		"aaaa":               {recordType: "AAAA", records: []string{"AAAA ::1", "AAAA ::ffff:127.0.0.1"}},
		"mx":                 {recordType: "MX", records: []string{"MX 10 mail.test."}},
		"too-long-for-udp":   {records: many},
		"port-zero":          {records: []string{"SRV 0 0 0 a.test."}},
		"odd-host":           {records: []string{"SRV 0 0 1 a.test.", "SRV 0 0 2 under_score.test.", "SRV 0 0 3 127.0.0.1."}},
		"no-such-name":       {code: dns.RcodeNameError},
		"no-such-records":    {},
		"server-fails":       {code: dns.RcodeServerFailure},
		"refused":            {code: dns.RcodeRefused},
		"search":             {code: dns.RcodeNameError, records: one, searched: true},
		"refused-and-search": {code: dns.RcodeRefused, records: one, searched: true},
		"empty-and-search":   {records: one, searched: true},
		"wrong-id":           {records: one, edit: func(m *dns.Msg) { m.Id++ }},

		"no-service":     {records: []string{"SRV 0 0 0 ."}, differs: new("")},
		"other-type":     {records: []string{"A 127.0.0.1", "SRV 0 0 1 a.test."}, differs: new("a.test:1")},
		"other-question": {records: one, edit: func(m *dns.Msg) { m.Question[0].Name = "else.test." }, differs: new(firstTarget)},
		"referral": {differs: new(firstTarget), edit: func(m *dns.Msg) {
			m.Ns = []dns.RR{&dns.NS{Hdr: dns.RR_Header{Name: "test.", Rrtype: dns.TypeNS, Class: dns.ClassINET}, Ns: "ns.test."}}
		}},
	}
}

func (c dnsCase) answer(t *testing.T, query *dns.Msg, underSearchDomain bool) *dns.Msg {
	reply := new(dns.Msg).SetRcode(query, c.code)
	switch {
	case underSearchDomain && !c.searched:
		return reply.SetRcode(query, dns.RcodeNameError)
	case underSearchDomain:
		reply.Rcode = dns.RcodeSuccess
	case c.searched:
		return reply
	}
	for _, text := range c.records {
		record, err := dns.NewRR(query.Question[0].Name + " " + text)
		if err != nil {
			t.Error(err)
		}
		reply.Answer = append(reply.Answer, record)
	}
	if c.edit != nil {
		c.edit(reply)
	}
	return reply
}

// serveDNS answers on the port that resolv.conf implies, and asks nobody else.
func serveDNS(t *testing.T, answer func(*dns.Msg) *dns.Msg) {
	handler := dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		reply := answer(query)
		if _, udp := w.LocalAddr().(*net.UDPAddr); udp {
			reply.Truncate(dns.DefaultMsgSize)
		}
		_ = w.WriteMsg(reply) // the client has gone
	})
	for _, network := range []string{"udp", "tcp"} {
		started := make(chan error, 2)
		server := &dns.Server{Addr: "127.0.0.1:53", Net: network, Handler: handler, NotifyStartedFunc: func() { started <- nil }}
		go func() { started <- server.ListenAndServe() }()
		if err := <-started; err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = server.Shutdown() })
	}
}

func TestDNSSourcesGiveWhatTheyGivePrometheus(t *testing.T) {
	t.Parallel()
	testserver.Slow(t)
	if testserver.InNamespace(t) == nil {
		return
	}
	var changed atomic.Bool
	cases := dnsCases()
	serveDNS(t, func(query *dns.Msg) *dns.Msg {
		name, domain, _ := strings.Cut(query.Question[0].Name, ".")
		c := cases[name]
		if !changed.Load() && c.recordType == "" {
			c = dnsCase{records: []string{firstSRV}}
		}
		return c.answer(t, query, domain != "test.")
	})
	var jobs []job
	for name, c := range cases {
		settings := "type: SRV"
		if c.recordType != "" {
			settings = "port: 7, type: " + c.recordType
		}
		keys := fmt.Sprintf("dns_sd_configs: [{names: [%s.test], refresh_interval: 1s, %s}]", name, settings)
		if c.differs == nil {
			keys += ", relabel_configs: [{regex: '__meta_dns_(.*)', action: labelmap}]"
		}
		jobs = append(jobs, job{name, keys, c.differs})
	}
	// Each program sees this file as /etc/resolv.conf, in a mount namespace of its own.
	settings := newFile(t, "resolv.conf", "nameserver 127.0.0.1\nsearch search.test\n")
	p := newPair(t, jobs, testserver.Program(t, "unshare"), "--mount", "sh", "-c", `mount --bind "$0" /etc/resolv.conf && exec "$@"`, settings)
	p.begin()
	changed.Store(true)
	p.agree()
}
