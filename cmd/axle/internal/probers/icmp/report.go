package icmp

import (
	"strconv"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

var (
	descPhase    = &probe.Desc{Name: "probe_icmp_duration_seconds", Help: "Time in each phase of the ping."}
	descHopLimit = &probe.Desc{Name: "probe_icmp_reply_hop_limit", Help: "TTL or hop limit of the last reply."}
	descSent     = &probe.Desc{Name: "probe_icmp_packets_sent", Help: "Echo requests that the probe sent."}
	descReceived = &probe.Desc{Name: "probe_icmp_packets_received", Help: "Echo requests that were answered in time."}
	descRTT      = &probe.Desc{Name: "probe_icmp_rtt_seconds", Help: "Round-trip times of the replies."}
	descJitter   = &probe.Desc{Name: "probe_icmp_jitter_seconds", Help: "Mean difference between one round-trip time and the next."}

	resolvePhase, setupPhase, rttPhase = probe.Labels("phase", "resolve"), probe.Labels("phase", "setup"), probe.Labels("phase", "rtt")
	minStat, meanStat, maxStat         = probe.Labels("stat", "min"), probe.Labels("stat", "mean"), probe.Labels("stat", "max")
)

func (p *ping) report() {
	r, trips := p.run, p.roundTrips()
	r.Add(descPhase, p.lookup.Seconds(), resolvePhase...)
	r.Add(descPhase, p.setup().Seconds(), setupPhase...)
	r.Add(descPhase, trips.mean.Seconds(), rttPhase...)
	if p.hopLimit > 0 {
		r.Add(descHopLimit, float64(p.hopLimit))
	}
	if len(p.packets) == 0 {
		return
	}
	r.Note("echo requests: " + strconv.Itoa(len(p.packets)))
	r.Note("replies: " + strconv.Itoa(p.replies))
	if p.Count == 1 {
		return
	}
	r.Add(descSent, float64(len(p.packets)))
	r.Add(descReceived, float64(p.replies))
	if p.replies > 0 {
		r.Add(descRTT, trips.least.Seconds(), minStat...)
		r.Add(descRTT, trips.mean.Seconds(), meanStat...)
		r.Add(descRTT, trips.most.Seconds(), maxStat...)
		r.Add(descJitter, trips.jitter.Seconds())
	}
}

// roundTrips are the times of a ping's replies.
type roundTrips struct {
	least, mean, most time.Duration
	jitter            time.Duration // the mean difference between one and the next
}

func (p *ping) roundTrips() (t roundTrips) {
	var previous, count time.Duration
	for _, packet := range p.packets {
		if packet.state != answered {
			continue
		}
		if count == 0 {
			t.least, previous = packet.rtt, packet.rtt
		}
		t.least, t.most = min(t.least, packet.rtt), max(t.most, packet.rtt)
		t.mean += packet.rtt
		t.jitter += (packet.rtt - previous).Abs()
		previous = packet.rtt
		count++
	}
	t.mean /= max(count, 1)
	t.jitter /= max(count-1, 1)
	return t
}

// Gives implements probe.Predictable.
func (*settings) Gives(metric string) bool {
	return probe.Among(metric, probe.ConnectionMetrics, []*probe.Desc{descPhase, descHopLimit, descSent, descReceived, descRTT, descJitter})
}
