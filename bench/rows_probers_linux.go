package main

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/net/icmp"

	"github.com/axle/axle/internal/testserver"
)

// The long timeouts outlast a side's pauses.
const proberModules = `modules:
  icmp: {prober: icmp, timeout: 100s, icmp: {preferred_ip_protocol: ip4}}
  icmp_in_time: {prober: icmp, icmp: {preferred_ip_protocol: ip4}}
  dns:
    prober: dns
    timeout: 100s
    dns: {preferred_ip_protocol: ip4, query_name: web.test, query_type: A, validate_answer_rrs: {fail_if_not_matches_regexp: ['127\.0\.0\.1$']}}
`

// With pingPeriod, this many targets make 5,000 probes a second.
const scheduledTargets = 1000

func init() {
	register(
		row{
			id: "poller/icmp", work: "A scheduled ping", pinned: true,
			ours: scheduledProbes("icmp", pingedHosts),
			peers: []peer{
				{"fping 5.1, in one burst for each period", 0.8, fpingLoops(0)},
				{"fping 5.1, spread over half the period", 0.8, fpingLoops(pingPeriod / scheduledTargets / 2)},
				{blackboxName, 12, askedProbes("icmp", pingedHosts)},
			},
		},
		row{
			id: "poller/dns", work: "A scheduled DNS query over UDP", pinned: true,
			ours:  scheduledProbes("dns", nameServers),
			peers: []peer{{blackboxName, 8, askedProbes("dns", nameServers)}},
		},
		row{
			id: "poller/accuracy/icmp", work: "Accuracy, a million pings every 60 s",
			ours: millionPings, unit: asPercent, slices: 1,
		},
	)
}

// A herd sets up targets, which count the probes that reach them, so that all sides are counted alike.
type herd func(*bench) (targets []string, reached func() int)

func loopbackHosts(n int) (hosts []string) {
	for ip := netip.MustParseAddr("127.16.0.1"); len(hosts) < n; ip = ip.Next() {
		hosts = append(hosts, ip.String())
	}
	return hosts
}

func needPing(b *bench) {
	socket, err := icmp.ListenPacket("udp4", "127.0.0.1")
	if err != nil {
		socket, err = icmp.ListenPacket("ip4:icmp", "127.0.0.1")
	}
	if err != nil {
		b.Skipf("this user may not ping")
	}
	b.check(socket.Close())
}

func pingedHosts(b *bench) ([]string, func() int) {
	needPing(b)
	return loopbackHosts(scheduledTargets), func() int { return echoRequests(b) }
}

// echoRequests returns how many the kernel has received.
func echoRequests(b *bench) int {
	counters, err := os.ReadFile("/proc/net/snmp")
	b.check(err)
	_, section, _ := strings.Cut(string(counters), "Icmp:")
	names, values, _ := strings.Cut(section, "Icmp:")
	n, err := strconv.Atoi(strings.Fields(values)[slices.Index(strings.Fields(names), "InEchos")])
	b.check(err)
	return n
}

// nameServers answer from this process.
func nameServers(b *bench) (targets []string, reached func() int) {
	record, err := dns.NewRR("web.test. 300 A 127.0.0.1")
	b.check(err)
	var queries atomic.Int64
	answer := dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		queries.Add(1)
		m := new(dns.Msg).SetReply(query)
		m.Answer = []dns.RR{record}
		b.check(w.WriteMsg(m))
	})
	for _, host := range loopbackHosts(scheduledTargets) {
		socket, err := net.ListenPacket("udp", host+":0")
		b.check(err)
		go func() { b.check(dns.ActivateAndServe(nil, socket, answer)) }()
		targets = append(targets, socket.LocalAddr().String())
	}
	return targets, func() int { return int(queries.Load()) }
}

func scheduledProbes(module string, h herd) side {
	return func(b *bench) func() sample {
		targets, reached := h(b)
		return onSchedule(b, proberModules, module, targets, reached)
	}
}

func onSchedule(b *bench, modules, module string, targets []string, reached func() int) func() sample {
	p := startAxle(b, fmt.Sprintf("%schecks: [{module: %s, every: %v, targets: ['%s']}]", modules, module, pingPeriod, strings.Join(targets, "', '")))
	measure := scheduledWork(b, reached, p.pid)
	return func() sample {
		s := measure()
		if failures := sumOf(p.get("/metrics"), "axle_check_runs_total", `result="failure"`); failures > 0 {
			b.Fatalf("%v probes failed", failures)
		}
		return s
	}
}

// fpingLoops has fping leave gap between one request and the next. It keeps only counters.
func fpingLoops(gap time.Duration) side {
	milliseconds := func(d time.Duration) string { return fmt.Sprint(d.Seconds() * 1000) }
	args := []string{"--loop", "--quiet", "--size=28", "--period=" + milliseconds(pingPeriod), "--interval=" + milliseconds(gap)}
	return func(b *bench) func() sample {
		targets, reached := pingedHosts(b)
		p := b.start(exec.Command(testserver.Program(b, "fping"), append(args, targets...)...))
		if p.exitsWithin(pingPeriod) {
			b.Skipf("fping: %s", p.output) // Only root may ping so fast.
		}
		return scheduledWork(b, reached, p.pid)
	}
}

// askedProbes asks blackbox_exporter as eight scrapers would.
func askedProbes(module string, h herd) side {
	return func(b *bench) func() sample {
		targets, reached := h(b)
		return throughProbe(b, startBlackbox(b, proberModules), module, targets, reached)
	}
}

// millionPings looks at the poller once every target has had two runs.
func millionPings(b *bench) func() sample {
	needPing(b)
	targets, period := scaledTargets(b, 1_000_000, 1000), time.Duration(b.size(60_000, 1000))*time.Millisecond
	program, file := buildAxle(b), filepath.Join(scratchFolder(b), "targets.json")
	b.check(os.WriteFile(file, []byte(`[{"targets":["`+strings.Join(loopbackHosts(targets), `","`)+`"]}]`), 0o600))
	return withoutWarmUp(func() sample {
		p := startPoller(b, program, fmt.Sprintf("%schecks: [{module: icmp_in_time, every: %v, target_files: ['%s']}]", proberModules, period, file))
		defer p.end(0)
		p.get("/-/healthy")
		time.Sleep(2*period + period/5)
		resident := b.resident(p.pid)
		sums := p.sums("axle_check_up{", `axle_check_runs_total{*result="failure"`, `axle_check_runs_total{*result="success"`,
			"axle_scheduler_accuracy_ratio", `axle_scheduler_lateness_seconds{*"50"`, `axle_scheduler_lateness_seconds{*"99"`,
			"axle_scheduler_missed_runs_total", "axle_probes_skipped_total")
		up, lost, answered, accuracy, p50, p99, missed, skipped := sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6], sums[7]
		if int(up) != targets || lost > 0 {
			b.Fatalf("%v targets of %d are up, and %v pings were taken for lost", up, targets, lost)
		}
		return sample{Cost: 100 * accuracy, Note: fmt.Sprintf("lateness p50 %s, p99 %s; %s pings, none lost; %v missed, %v skipped; resident %s",
			asDuration(1e9*p50), asDuration(1e9*p99), grouped(int(answered)), missed, skipped, asBytes(resident))}
	})
}
