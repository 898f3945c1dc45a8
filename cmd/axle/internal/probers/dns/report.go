package dns

import (
	"github.com/miekg/dns"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

var (
	descPhase      = &probe.Desc{Name: "probe_dns_duration_seconds", Help: "Time in each phase of the query."}
	descAnswered   = &probe.Desc{Name: "probe_dns_query_succeeded", Help: "1 if an answer came, whatever it says."}
	descAnswers    = &probe.Desc{Name: "probe_dns_answer_rrs", Help: "Records in the answer section."}
	descAuthority  = &probe.Desc{Name: "probe_dns_authority_rrs", Help: "Records in the authority section."}
	descAdditional = &probe.Desc{Name: "probe_dns_additional_rrs", Help: "Records in the additional section."}
	descSerial     = &probe.Desc{Name: "probe_dns_serial", Help: "Serial number of the zone, or 0 if the answer has none."}

	resolvePhase, connectPhase, requestPhase = probe.Labels("phase", "resolve"), probe.Labels("phase", "connect"), probe.Labels("phase", "request")
)

func (s *settings) report(r *probe.Report, x *exchange) {
	if !x.answered {
		x.answer = dns.Msg{}
	}
	r.Add(descPhase, x.resolve.Seconds(), resolvePhase...)
	r.Add(descPhase, x.connect.Seconds(), connectPhase...)
	r.Add(descPhase, x.request.Seconds(), requestPhase...)
	r.Add(descAnswered, probe.OneIf(x.answered))
	r.Add(descAnswers, float64(len(x.answer.Answer)))
	r.Add(descAuthority, float64(len(x.answer.Ns)))
	r.Add(descAdditional, float64(len(x.answer.Extra)))
	if x.answered && s.question.Qtype == dns.TypeSOA {
		r.Add(descSerial, float64(serialIn(x.answer.Answer)))
	}
}

func serialIn(records []dns.RR) (serial uint32) {
	for _, record := range records {
		if zone, ok := record.(*dns.SOA); ok {
			serial = zone.Serial
		}
	}
	return serial
}

// Gives implements probe.Predictable.
func (*settings) Gives(metric string) bool {
	return probe.Among(metric, probe.ConnectionMetrics, []*probe.Desc{descPhase, descAnswered, descAnswers, descAuthority, descAdditional, descSerial})
}
