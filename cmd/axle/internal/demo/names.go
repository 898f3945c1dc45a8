package demo

import (
	"net"

	"github.com/miekg/dns"

	"github.com/axle/axle/port"
)

// serveNames starts a name server that knows one name, and asks no other server.
func (d *Demo) serveNames(name string) error {
	listener, err := port.Listen(d.loop, "udp", anyPort, func(e port.Event) bool {
		var query dns.Msg
		if e.Kind == port.Read && query.Unpack(e.Port.Data()) == nil && !query.Response {
			if packed, err := answerTo(&query).Pack(); err == nil {
				_, _ = e.Port.WriteToAddrPort(packed, e.From) // a lost answer shows as down
			}
		}
		return false
	}, port.Options{})
	if err != nil {
		return err
	}
	d.values[name] = listener.LocalAddr().String()
	return listener.SetReceiving(true)
}

func answerTo(query *dns.Msg) *dns.Msg {
	known := dns.Question{Name: "shop.example.", Qtype: dns.TypeA, Qclass: dns.ClassINET}
	if len(query.Question) != 1 || query.Question[0] != known {
		return new(dns.Msg).SetRcode(query, dns.RcodeRefused)
	}
	answer := new(dns.Msg).SetReply(query)
	header := dns.RR_Header{Name: known.Name, Rrtype: known.Qtype, Class: known.Qclass, Ttl: 300}
	answer.Answer = []dns.RR{&dns.A{Hdr: header, A: net.IPv4(127, 0, 0, 1)}}
	return answer
}
