package icmp

import (
	"strconv"
	"time"

	"github.com/axle/axle/internal/poller/probe"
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

// phases are the times before the first request.
type phases struct{ resolve, setup time.Duration }

func report(r *probe.Report, p *ping, spent phases, counted bool) {
	trips := p.roundTrips()
	r.Add(descPhase, spent.resolve.Seconds(), resolvePhase...)
	r.Add(descPhase, spent.setup.Seconds(), setupPhase...)
	r.Add(descPhase, trips.mean.Seconds(), rttPhase...)
	if p.hopLimit > 0 {
		r.Add(descHopLimit, float64(p.hopLimit))
	}
	if len(p.packets) == 0 {
		return
	}
	r.Note("echo requests: " + strconv.Itoa(len(p.packets)))
	r.Note("replies: " + strconv.Itoa(p.replies))
	if !counted {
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
