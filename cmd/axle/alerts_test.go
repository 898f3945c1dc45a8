package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/internal/testserver"
)

// ruleMinute is what a minute of the shipped rules lasts in the test.
const ruleMinute = 2 * time.Second

// quickRules returns the shipped rules with shorter times, and nothing else changed.
func quickRules(t *testing.T) string {
	minutes := regexp.MustCompile(`(\[|for: )(\d+)m\b`)
	return minutes.ReplaceAllStringFunc(readShipped(t, "alerts.yml"), func(text string) string {
		m := minutes.FindStringSubmatch(text)
		n, _ := strconv.Atoi(m[2])
		return fmt.Sprint(m[1], n*int(ruleMinute.Seconds()), "s")
	})
}

// An onCall watches the alerts of a real Prometheus.
type onCall struct {
	t          *testing.T
	prometheus string

	// began holds when each alert that must go on firing became active. One that resolves, however briefly, gets a new time.
	began map[string]time.Time
}

type activeAlert struct {
	Labels, Annotations map[string]string
	State               string
	ActiveAt            time.Time
}

// firing returns the alerts on checks, by their name, check, and part or target.
func (o *onCall) firing() map[string]activeAlert {
	var answer struct {
		Data struct{ Alerts []activeAlert }
	}
	_ = json.Unmarshal([]byte(fetch(o.prometheus+"/api/v1/alerts")), &answer) // It has none until it is ready.
	alerts := map[string]activeAlert{}
	for _, a := range answer.Data.Alerts {
		key := strings.TrimSpace(a.Labels["alertname"] + " " + a.Labels["check"] + " " + cmp.Or(a.Labels["sensor"], a.Labels["component"], a.Labels["target"]))
		if a.State == "firing" && a.Labels["check"] != "" {
			if _, twice := alerts[key]; twice {
				o.t.Fatalf("%s fires twice", key)
			}
			alerts[key] = a
		}
	}
	return alerts
}

// until waits for a condition, during which no alert in o.began may resolve.
func (o *onCall) until(what string, met func(firing map[string]activeAlert) bool) {
	o.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		firing := o.firing()
		for key, at := range o.began {
			if !firing[key].ActiveAt.Equal(at) {
				o.t.Fatalf("%s resolved before its fault, in the wait for %s", key, what)
			}
		}
		if met(firing) {
			return
		}
		if time.Now().After(deadline) {
			o.t.Fatalf("waited in vain for %s; firing: %q", what, slices.Sorted(maps.Keys(firing)))
		}
	}
}

func (o *onCall) fires(keys ...string) {
	o.t.Helper()
	for _, key := range keys {
		o.until(key, func(firing map[string]activeAlert) bool { return firing[key].State != "" })
		o.began[key] = o.firing()[key].ActiveAt
	}
}

// query waits until an expression has a result.
func (o *onCall) query(expression string) {
	o.t.Helper()
	o.until(expression, func(map[string]activeAlert) bool {
		return strings.Contains(fetch(o.prometheus+"/api/v1/query?query="+url.QueryEscape(expression)), `"value":[`)
	})
}

func (o *onCall) pass(d time.Duration) {
	o.t.Helper()
	end := time.Now().Add(d)
	o.until("time to pass", func(map[string]activeAlert) bool { return time.Now().After(end) })
}

// revive serves a greeting at an address that was closed, until stop is called.
func revive(t *testing.T, address string) (stop func()) {
	l, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			_, _ = io.WriteString(conn, "+OK\n")
			_, _ = io.Copy(io.Discard, conn)
			conn.Close()
		}
	}()
	stop = func() { l.Close() }
	t.Cleanup(stop)
	return stop
}

// shakyBMC has a dead fan until it is mended, and fails every request in one of five periods.
func shakyBMC(t *testing.T, period time.Duration, mended *atomic.Bool) (url string) {
	bmc := fakebmc.New(fakebmc.Options{Model: func(now time.Time) map[string]string {
		return fakebmc.WholeRack(now, !mended.Load())
	}})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !mended.Load() && time.Now().UnixNano()/int64(period)%5 == 0 {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		bmc.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func runNow(p *process, check, target string) {
	p.t.Helper()
	response, err := client.Post(p.url+"/-/run?"+url.Values{"check": {check}, "target": {target}}.Encode(), "", nil)
	if err != nil {
		p.t.Fatal(err)
	}
	response.Body.Close()
}

func TestEveryFaultAlertsAndNoAlertResolvesBeforeItsFault(t *testing.T) {
	testserver.Slow(t)
	t.Parallel()
	prometheus, etcd := testserver.Program(t, "prometheus"), testserver.Etcd(t, testserver.EtcdOptions{})
	var mended atomic.Bool
	guarded, dead, steady := testserver.ClosedAddr(t), testserver.ClosedAddr(t), newGreeter(t, "+OK\n").address
	killGuarded, bmc := revive(t, guarded), shakyBMC(t, 500*time.Millisecond, &mended)
	listed := `[{"targets": ["` + steady + `"]}]`
	secret, targetFile := newFile(t, "secret", "hunter2"), newFile(t, "targets.json", listed)
	const nightly = "schedule: '0 3 29 2 *'"
	modules := greeting + fmt.Sprintf(`  login: {prober: tcp, timeout: 5s, tcp: {query_response: [{send_secret_file: '%s'}, {expect: OK}]}}
  bmc: {prober: redfish, timeout: 10s, redfish: {components: all}}
`, secret)
	alone := []string{"--storage.path=" + t.TempDir(), "--web.listen-address=" + testserver.ClosedAddr(t), newFile(t, "axle.yml", modules+fmt.Sprintf(`checks:
  - {name: login, module: login, every: 500ms, targets: ['%s']}
  - {name: mail, module: greeting, every: 500ms, targets: ['%[2]s', '%[3]s']}
  - {name: nightly, module: greeting, %s, targets: ['%[2]s']}
  - {name: bmc, module: bmc, every: 500ms, fall: 4, targets: ['%[5]s']}
  - {name: listed, module: greeting, every: 500ms, target_files: ['%s']}
`, guarded, dead, steady, nightly, bmc, targetFile))}
	p := launch(t, command(t, alone...)).listening()
	runNow(p, "nightly", dead)

	shared := newFile(t, "fleet.yml", modules+fmt.Sprintf(`checks:
  - {name: shared, module: greeting, every: 500ms, targets: ['%s', '%s']}
  - {name: shared-nightly, module: greeting, %s, targets: ['%[1]s']}
`, dead, steady, nightly))
	join := func(name, address string) *process {
		return launch(t, command(t, shared, "--cluster.etcd="+etcd.URLs()[0], "--cluster.member="+name, "--web.listen-address="+address)).listening()
	}
	oldAddress, newAddress, address := testserver.ClosedAddr(t), testserver.ClosedAddr(t), testserver.ClosedAddr(t)
	old := join("old", oldAddress)
	old.shows("/api/v1/targets", `"total":3`)
	runNow(old, "shared-nightly", dead)
	testserver.Command(t, address, prometheus, "--web.listen-address="+address, "--storage.tsdb.path=data", "--config.file="+newFile(t, "prometheus.yml", fmt.Sprintf(`
global: {scrape_interval: 500ms, evaluation_interval: 250ms}
rule_files: ['%s']
scrape_configs:
  - {job_name: axle, static_configs: [{targets: ['%s']}, {targets: ['%s', '%s'], labels: {axle_fleet: axle}}]}
`, newFile(t, "alerts.yml", quickRules(t)), strings.TrimPrefix(p.url, "http://"), oldAddress, newAddress)))
	o := &onCall{t: t, prometheus: "http://" + address, began: map[string]time.Time{}}
	o.query(`axle_check_up{check="login"} == 1`)

	t.Log("A secret is removed and its target killed, and a target file is emptied.")
	if err := os.Remove(secret); err != nil {
		t.Fatal(err)
	}
	p.shows("/api/v1/targets?q=check%3Dlogin", `"skipped"`)
	killGuarded()
	replace(t, targetFile, "[]")
	o.fires("CheckDown mail "+dead, "CheckDown nightly "+dead, "CheckDown shared "+dead, "CheckDown shared-nightly "+dead,
		"SensorUnhealthy bmc Supply fan", "CheckHasNoTargets listed", "CheckBlind login "+guarded)
	o.query(`axle_check_runs_total{check="bmc", result="failure"} >= 2`)
	firing := o.firing()
	has(t, firing["CheckDown mail "+dead].Annotations["reason"]+" "+firing["CheckDown shared "+dead].Annotations["reason"], "refused refused")
	has(t, firing["CheckBlind login "+guarded].Labels["reason"], "secret")

	t.Log("One poller is killed and comes back, and a fleet's only member hands over to a new one.")
	_ = p.cmd.Process.Kill()
	successor := join("new", newAddress)
	o.query(`axle_cluster_members == 2`)
	old.stop()
	o.pass(ruleMinute)
	p = launch(t, command(t, alone...)).listening()
	o.pass(11 * ruleMinute) // longer than the rules bridge

	t.Log("Every fault is mended.")
	clear(o.began)
	replace(t, secret, "hunter2")
	replace(t, targetFile, listed)
	mended.Store(true)
	revive(t, guarded)
	revive(t, dead)
	runNow(p, "nightly", dead)
	runNow(successor, "shared-nightly", dead)
	o.until("every alert to resolve", func(firing map[string]activeAlert) bool { return len(firing) == 0 })
	o.query(fmt.Sprintf(`absent_over_time(ALERTS{alertstate="firing", target=%q}[1h]) and on () absent_over_time(ALERTS{alertname="CheckFlapping"}[1h])`, steady))
}
