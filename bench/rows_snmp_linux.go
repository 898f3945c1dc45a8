package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/axle/axle/internal/testserver"
)

const (
	snmpExporterName = "snmp_exporter 0.30.1"

	// switchSeries is what if_mib gives for 49 interfaces, without the series about the scrape.
	switchSeries = 49*38 + 1

	// With pingPeriod, this many switches make 100 walks a second.
	scheduledSwitches = 20
)

func init() {
	register(
		row{
			id: "poller/snmp/asked", work: "A walk of `if_mib` over 49 interfaces, through `/snmp`", pinned: true, slices: 12,
			ours: askedWalks(startAxleForSNMP, "public_v2"), peers: []peer{{snmpExporterName, 5, askedWalks(startSNMPExporter, "public_v2")}},
		},
		row{
			id: "poller/snmp/scheduled", work: "The same walk, scheduled", pinned: true, slices: 12,
			ours: scheduledWalks("public_v2"), peers: []peer{{snmpExporterName, 8, askedWalks(startSNMPExporter, "public_v2")}},
		},
		row{
			id: "poller/snmp/v3", work: "The same with version 3, SHA and AES, scheduled", pinned: true, slices: 12,
			ours: scheduledWalks("bench"), peers: []peer{{snmpExporterName, 6, askedWalks(startSNMPExporter, "bench")}},
		},
		row{
			id: "poller/snmp/memory", work: "Resident memory with 1,000 walks through `/snmp` under way", unit: asBytes, slices: 3,
			ours: stalledWalks(startAxleForSNMP), peers: []peer{{snmpExporterName, 3, stalledWalks(startSNMPExporter)}},
		},
		row{
			id: "poller/accuracy/snmp", work: "Accuracy, 10,000 switches of 49 interfaces every 60 s",
			ours: manySwitches, unit: asPercent, slices: 1,
		},
	)
}

// switches are simulated ones in one process, which counts their walks, so that all sides are counted alike.
type switches struct {
	b       *bench
	addrs   []string
	process *process
	counts  *bufio.Reader
}

func startSwitches(b *bench, n int, flags ...string) *switches {
	s := &switches{b: b}
	port := testserver.Port(testserver.ClosedAddr(b))
	for ip := netip.MustParseAddr("127.32.0.1"); len(s.addrs) < n; ip = ip.Next() {
		s.addrs = append(s.addrs, net.JoinHostPort(ip.String(), port))
	}
	program := buildCommand(b, "switches", "./cmd/axle/internal/fakeagent/switches")
	cmd := exec.Command(program, append(flags, "-first="+s.addrs[0], fmt.Sprint("-switches=", n))...)
	output, input, err := os.Pipe()
	b.check(err)
	defer input.Close()
	cmd.Stdout, cmd.Stderr = input, os.Stderr
	s.process, s.counts = b.start(cmd), bufio.NewReader(output)
	s.walks() // It answers once it listens.
	return s
}

func (s *switches) walks() (finished, stalled int) {
	_, err := io.WriteString(s.process.stdin, "\n")
	s.b.check(err)
	_, err = fmt.Fscanln(s.counts, &finished, &stalled)
	s.b.check(err)
	return finished, stalled
}

func (s *switches) finished() int {
	n, _ := s.walks()
	return n
}

// snmpFile is snmp_exporter's own, with a user for version 3 and a timeout that outlasts a side's pauses.
func snmpFile(b *bench) string {
	text, err := os.ReadFile(filepath.Join(filepath.Dir(testserver.Program(b, "snmp_exporter")), "snmp.yml"))
	b.check(err)
	const user = "  bench: {version: 3, username: bench, security_level: authPriv, auth_protocol: SHA, password: benchmark, priv_protocol: AES, priv_password: benchmark}\n"
	return strings.NewReplacer("\nauths:\n", "\nauths:\n"+user, "\n  if_mib:\n", "\n  if_mib:\n    timeout: 100s\n").Replace(string(text))
}

func startSNMPExporter(b *bench) *poller {
	return startPoller(b, testserver.Program(b, "snmp_exporter"), snmpFile(b))
}

func startAxleForSNMP(b *bench) *poller { return startWithSNMPFile(b, walkModule("public_v2")) }

func startWithSNMPFile(b *bench, configuration string) *poller {
	file := filepath.Join(scratchFolder(b), "snmp.yml")
	b.check(os.WriteFile(file, []byte(snmpFile(b)), 0o600))
	return startPoller(b, buildAxle(b), configuration, "--snmp.config.file="+file)
}

func walkModule(auth string) string {
	return "modules: {walk: {prober: snmp, timeout: 100s, snmp: {modules: [if_mib], auth: " + auth + "}}}\n"
}

func wantSwitchSeries(b *bench, metrics string, switches int) {
	if got := strings.Count(metrics, "\nif"); got != switches*switchSeries {
		b.Fatalf("%d series, want %d", got, switches*switchSeries)
	}
}

// askedWalks asks as eight scrapers would, each on a connection that it keeps.
func askedWalks(start func(*bench) *poller, auth string) side {
	return func(b *bench) func() sample {
		s, p, each := startSwitches(b, 8), start(b), b.size(4, 1)
		return func() sample {
			return b.cpuOf(p.pid, func() int {
				before := s.finished()
				var scrapers sync.WaitGroup
				for _, addr := range s.addrs {
					scrapers.Go(func() {
						for range each {
							wantSwitchSeries(b, p.get("/snmp?module=if_mib&auth="+auth+"&target="+addr), 1)
						}
					})
				}
				scrapers.Wait()
				return s.finished() - before
			})
		}
	}
}

func scheduledWalks(auth string) side {
	return func(b *bench) func() sample {
		s := startSwitches(b, scheduledSwitches)
		p := startWithSNMPFile(b, walkModule(auth)+"checks:\n"+checksOn("walk", 1, pingPeriod, s.addrs))
		return func() sample {
			time.Sleep(pingPeriod) // for the runs that came due while the side was stopped
			measured := b.cpuOf(p.pid, func() int {
				before := s.finished()
				for s.finished() < before+2*scheduledSwitches {
					time.Sleep(pingPeriod / 4)
				}
				return s.finished() - before
			})
			wantSwitchSeries(b, p.get("/metrics"), scheduledSwitches)
			return measured
		}
	}
}

// stalledWalks has the switches stop answering at points that are spread evenly over the walk.
func stalledWalks(start func(*bench) *poller) side {
	return func(b *bench) func() sample {
		s, p := startSwitches(b, b.size(1000, 20), "-stall"), start(b)
		for i, addr := range s.addrs {
			c, err := net.Dial("tcp", p.addr)
			b.check(err)
			b.Cleanup(func() { c.Close() })
			_, err = fmt.Fprintf(c, "GET /snmp?module=if_mib&target=%s HTTP/1.1\r\nHost: poller\r\n\r\n", addr)
			b.check(err)
			s.awaitStalled(i + 1 - 50) // so that no socket overflows
		}
		s.awaitStalled(len(s.addrs))
		return func() sample { return sample{Cost: b.resident(p.pid)} }
	}
}

func (s *switches) awaitStalled(n int) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		_, stalled := s.walks()
		if stalled >= n {
			return
		}
		if time.Now().After(deadline) {
			s.b.Fatalf("%d walks are under way, want %d", stalled, n)
		}
	}
}

// manySwitches polls with the built-in modules. Its warm-up ends when every switch has been read.
func manySwitches(b *bench) func() sample {
	n, period := scaledTargets(b, 10_000, 20), time.Duration(b.size(60_000, 1000))*time.Millisecond
	s := startSwitches(b, n)
	p := startAxle(b, "modules: {walk: {prober: snmp, timeout: 30s}}\nchecks:\n"+checksOn("walk", 1, period, s.addrs))
	warm := false
	return func() sample {
		if !warm {
			for s.finished() < n {
				time.Sleep(period / 20)
			}
			warm = true
			return sample{}
		}
		cpu := b.cpuOf(p.pid, func() int {
			before := s.finished()
			time.Sleep(period)
			return s.finished() - before
		})
		own, resident := p.get("/metrics?check="), b.resident(p.pid)
		began := time.Now()
		if series, failures := scrapeSwitches(p); series != n*switchSeries || failures > 0 {
			b.Fatalf("%d series, want %d; %v polls failed", series, n*switchSeries, failures)
		}
		scrape := time.Since(began)
		late := func(percentile string) string {
			return asDuration(1e9 * sumOf(own, "axle_scheduler_lateness_seconds", `"`+percentile+`"`))
		}
		return sample{Cost: 100 * sumOf(own, "axle_scheduler_accuracy_ratio", ""), Note: fmt.Sprintf(
			"lateness p50 %s, p99 %s; %v missed, %v skipped, no false down; %s of CPU time for each; resident %s, and %s after a scrape of all %s series, which took %s",
			late("50"), late("99"), sumOf(own, "axle_scheduler_missed_runs_total", ""), sumOf(own, "axle_probes_skipped_total", ""),
			asDuration(cpu.Cost), asBytes(resident), asBytes(b.resident(p.pid)), grouped(n*switchSeries), asDuration(float64(scrape)))}
	}
}

// scrapeSwitches does not keep the text, which has gigabytes.
func scrapeSwitches(p *poller) (series int, failures float64) {
	response, err := p.client.Get("http://" + p.addr + "/metrics")
	p.b.check(err)
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		if bytes.HasPrefix(lines.Bytes(), []byte("if")) {
			series++
		} else {
			failures += sumOf(lines.Text(), "axle_check_runs_total", `result="failure"`)
		}
	}
	p.b.check(lines.Err())
	return series, failures
}
