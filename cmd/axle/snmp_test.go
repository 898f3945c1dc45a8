package main

import (
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/fakeagent"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/internal/testserver"
)

// newSwitch serves a switch with two ports until the test ends.
func newSwitch(t *testing.T, community string) (address string) {
	t.Helper()
	return newSlowSwitch(t, community, 0)
}

// newSlowSwitch is newSwitch with a delay before each answer.
func newSlowSwitch(t *testing.T, community string, delay time.Duration) (address string) {
	t.Helper()
	loop, err := axle.New(axle.Options{})
	if err != nil {
		t.Fatal(err)
	}
	agent := &fakeagent.Agent{Objects: fakeagent.Switch(2), Community: community, Started: time.Now()}
	agent.Tamper = func(_, _ *codec.Message) bool {
		time.Sleep(delay)
		return true
	}
	listener, err := agent.Listen(loop, "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address = listener.LocalAddr().String()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = loop.Run(t.Context()) // ends with the test
		loop.Close()
	}()
	t.Cleanup(func() { <-ended })
	return address
}

// firstSwitch is the example of the manual, for another address and period.
func firstSwitch(t *testing.T, address, every string) string {
	t.Helper()
	page, err := os.ReadFile("../../docs/poller/snmp.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(page), "```yaml")
	example, _, _ = strings.Cut(example, "```")
	return newFile(t, "axle.yml", strings.NewReplacer("192.0.2.1", "'"+address+"'", "1m", every).Replace(example))
}

func TestFirstSwitchNeedsOnlyTheManualsExample(t *testing.T) {
	t.Parallel()
	address := newSwitch(t, "public")
	file := firstSwitch(t, address, "1m")
	finish(t, exitOK, "--config.check", "--config.strict", "--config.file="+file)
	stdout, _ := finish(t, exitOK, "check", "--verbose", file)
	has(t, stdout, "1 passed", "interfaces: 83 values")
	p := start(t, file)
	p.shows("/metrics", "# TYPE ifHCInOctets counter", `ifAlias="server 2",ifDescr="GigabitEthernet1/0/2",ifIndex="2",ifName="Gi1/0/2"} 1`+"\n")
	p.shows("/target?check=switch&target="+address, "Gi1/0/2", "2 of 2 up")
}

const servicesModule = "modules: {services: {get: [1.3.6.1.2.1.1.7.0], metrics: [{name: %s, oid: 1.3.6.1.2.1.1.7, type: gauge}]}}"

func TestExportersFilesAloneAreServedAndReloaded(t *testing.T) {
	t.Parallel()
	walk := "/snmp?module=services&target=" + newSwitch(t, "public")
	file := newFile(t, "first.yml", fmt.Sprintf(servicesModule, "before"))
	flag := "--snmp.config.file=" + filepath.Join(filepath.Dir(file), "*.yml")
	finish(t, exitOK, "--config.check", flag)
	p := start(t, flag, "--config.enable-auto-reload", "--config.auto-reload-interval=1", "--snmp.module-concurrency=2")
	has(t, fetch(p.url+walk), "\nbefore 2\n")
	lacks(t, fetch(p.url+"/"), "demo")
	has(t, p.log(), "snmp.module-concurrency")

	replace(t, file, fmt.Sprintf(servicesModule, "after"))
	p.shows(walk, "\nafter 2\n")
	replace(t, filepath.Join(filepath.Dir(file), "second.yml"), "modules: {services: {}}")
	p.prints("is also in")
	has(t, fetch(p.url+walk), "\nafter 2\n")

	_, stderr := finish(t, exitBadInput, "--config.check", "--config.file="+newFile(t, "snmp.yml", "auths: {a: {}}\nmodules: {m: {walk: []}}"))
	has(t, stderr, "--snmp.config.file")
}

func TestReloadGivesChecksTheNewModule(t *testing.T) {
	t.Parallel()
	address, file := newSwitch(t, "public"), newFile(t, "snmp.yml", fmt.Sprintf(servicesModule, "before"))
	p := start(t, "--snmp.config.file="+file, newFile(t, "axle.yml",
		"modules: {m: {prober: snmp, timeout: 30s, snmp: {modules: [services]}}}\nchecks: [{module: m, every: 100ms, targets: ['"+address+"']}]"))
	p.shows("/metrics", sample("before", "m", address, "2"))
	replace(t, file, fmt.Sprintf(servicesModule, "after"))
	p.signal(syscall.SIGHUP)
	p.shows("/metrics", sample("after", "m", address, "2"))
}

func TestSecretAuthGoesOnlyWhereTheFlagSays(t *testing.T) {
	t.Parallel()
	address := newSwitch(t, "hunter2")
	flag := "--snmp.config.file=" + newFile(t, "snmp.yml",
		"auths: {own: {community: hunter2}, user: {version: 3, username: a, security_level: authNoPriv, password: hunter2-too}}")
	walk := func(p *process, auth string) string {
		return fetch(p.url + "/snmp?module=system&auth=" + auth + "&target=" + address)
	}
	closed, elsewhere, open := start(t, flag), start(t, flag, "--allow-targets=192.0.2.0/24"), start(t, flag, "--allow-targets=127.0.0.0/8")
	has(t, closed.log(), "--allow-targets")
	for _, p := range []*process{closed, elsewhere} {
		has(t, walk(p, "own"), "is refused", "--allow-targets")
		has(t, walk(p, "user"), "is refused")
	}
	has(t, fetch(closed.url+"/snmp?module=system&target="+newSwitch(t, "public")), "sysName")
	has(t, walk(open, "own"), "sysName")
	has(t, fetch(open.url+"/config"), "own:", "community: <secret>")
	page := fetch(open.url + "/target?module=system@own&target=" + address)
	has(t, page, "system: 7 values")
	lacks(t, fetch(open.url+"/config")+page+open.log(), "hunter2")
}

func TestRelabellingGivesEachSwitchItsOwnCommunity(t *testing.T) {
	t.Parallel()
	east, west := newSwitch(t, "east-secret"), newSwitch(t, "west-secret")
	targets := newFile(t, "targets.json", fmt.Sprintf(`[{"targets": [%q], "labels": {"site": "east"}}, {"targets": [%q], "labels": {"site": "west"}}]`, east, west))
	stdout, _ := finish(t, exitOK, "check", "--snmp.config.file="+newFile(t, "snmp.yml", "auths: {east: {community: east-secret}, west: {community: west-secret}}"),
		newFile(t, "axle.yml", `modules: {m: {prober: snmp}}
checks:
  - module: m
    target_files: ['`+targets+`']
    allow_auths: [east, west]
    relabel_configs: [{source_labels: [site], target_label: __param_auth}]
`))
	has(t, stdout, "2 passed")
}

// With the scrapes' times in place of the polls', this counter would seem to stand still and then to leap.
func TestPrometheusComputesTheTrueRateFromPollsAtAnotherPeriod(t *testing.T) {
	t.Parallel()
	prometheus, address := testserver.Program(t, "prometheus"), testserver.ClosedAddr(t)
	p := start(t, firstSwitch(t, newSwitch(t, "public"), "1700ms"))
	file := newFile(t, "prometheus.yml", fmt.Sprintf(
		"scrape_configs: [{job_name: axle, scrape_interval: 500ms, static_configs: [{targets: [%q]}]}]", strings.TrimPrefix(p.url, "http://")))
	testserver.Command(t, address, prometheus, "--config.file="+file, "--web.listen-address="+address, "--storage.tsdb.path=data")
	query := func(expression string, at float64) float64 {
		var answer struct {
			Data struct{ Result []struct{ Value [2]any } }
		}
		_ = json.Unmarshal([]byte(fetch(fmt.Sprintf("http://%s/api/v1/query?time=%.3f&query=%s", address, at, url.QueryEscape(expression)))), &answer)
		if len(answer.Data.Result) != 1 {
			return math.NaN()
		}
		value, _ := strconv.ParseFloat(fmt.Sprint(answer.Data.Result[0].Value[1]), 64)
		return value
	}
	const counter, want = `ifHCInOctets{ifName="Gi1/0/2"}`, 2 * fakeagent.OctetsPerSecond
	now := func() float64 { return float64(time.Now().UnixMilli()) / 1000 }
	// A busy machine can hold up an answer on its way, and so spoil a window. Times that are wrong would spoil every window.
	p.await("a window in which rate and irate are within 1% of the truth", func() bool {
		last := query("timestamp("+counter+")", now())
		near := func(expression string) bool { return math.Abs(query(expression, last)/want-1) < 0.01 }
		return query("count_over_time("+counter+"[4s])", last) == 3 && query("count_over_time("+counter+"[1h])", last) > 3 &&
			near("rate("+counter+"[4s])") && near("irate("+counter+"[4s])")
	})
}
