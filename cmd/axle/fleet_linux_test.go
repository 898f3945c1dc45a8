package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/url"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle/internal/testserver"
)

// The scenarios spend their time waiting, so at the default size they run side
// by side, however few cores there are.
func TestFleet(t *testing.T) {
	t.Parallel()
	size := sizeOfFleet(t)
	var running sync.WaitGroup
	for name, scenario := range map[string]func(*testing.T, fleetSize){
		"MembersComeAndGo": membersComeAndGo, "EtcdFails": etcdFails, "OneAlertOutlivesItsMember": oneAlertOutlivesItsMember,
		"ListsDiffer": listsDiffer, "MemberLacksASecret": memberLacksASecret,
		"CrashLoop": crashLoop, "EtcdIsWiped": etcdIsWiped, "MemberDiesWithEtcdsLeader": memberDiesWithEtcdsLeader, "RollOutFromTheLastRelease": rollOutFromTheLastRelease,
	} {
		running.Go(func() { t.Run(name, func(t *testing.T) { scenario(t, size) }) })
		if size.targets > 1000 {
			running.Wait()
		}
	}
	running.Wait()
}

func membersComeAndGo(t *testing.T, size fleetSize) {
	f := newFleet(t, size, testserver.EtcdOptions{Members: 3})
	f.add("a", "b", "c")
	three, _ := f.settle("a", "b", "c")

	f.add("d")
	four, moved := f.settlesWithGapsOf(2*f.period, "a fourth member came", "a", "b", "c", "d"), 0.0
	shares := map[string]int{}
	for target, owner := range four {
		shares[owner]++
		if owner == "d" {
			moved++
		} else if owner != three[target] {
			t.Errorf("%v moved from %s to %s", target, three[target], owner)
		}
	}
	quarter := float64(f.targets) / 4
	t.Logf("it took %v of %d targets", moved, f.targets)
	if math.Abs(moved-quarter) > 5*math.Sqrt(quarter) {
		t.Error("that is not a quarter")
	}
	for name, p := range f.members {
		if series := strings.Count(fetch(p.url+"/metrics"), "\naxle_check_up{"); series != shares[name] {
			t.Errorf("%s polls %d targets, and has series for %d", name, shares[name], series)
		}
		f.members["a"].shows("/metrics", fmt.Sprintf("\naxle_cluster_member_targets{member=%q} %d\n", name, shares[name]))
	}

	documented(t, fetch(f.members["a"].url+"/metrics"), "axle_cluster_")

	f.members["d"].signal(syscall.SIGTERM)
	f.members["d"].exits(0)
	if !maps.Equal(f.settlesWithGapsOf(2*f.period, "SIGTERM", "a", "b", "c"), three) {
		t.Error("the targets did not go back to their old owners")
	}

	f.members["c"].signal(syscall.SIGSTOP)
	f.settlesWithGapsOf(f.ttl+2*f.period, "SIGSTOP", "a", "b")
	f.members["c"].signal(syscall.SIGCONT)
	f.settlesWithGapsOf(2*f.period, "SIGCONT", "a", "b", "c")

	f.members["b"].signal(syscall.SIGKILL)
	f.settlesWithGapsOf(f.ttl+2*f.period, "SIGKILL", "a", "c")
}

func etcdFails(t *testing.T, size fleetSize) {
	f := newFleet(t, size, testserver.EtcdOptions{Members: 3, TLS: true, Password: "open sesame"})
	f.add("a", "b", "c")
	before, _ := f.settle("a", "b", "c")

	f.etcd.Leader().Stop()
	f.settlesWithGapsOf(2*f.period, "the death of etcd's leader", "a", "b", "c")
	f.allShow("/metrics", "\naxle_cluster_connected 1\n", "\naxle_cluster_members 3\n")

	f.etcd.Stop()
	f.allShow("/metrics", "\naxle_cluster_connected 0\n")
	f.allShow("/", "cannot use etcd")
	f.settlesWithGapsOf(2*f.period, "the death of etcd", "a", "b", "c")

	// A member that starts now polls everything, until it hears of the others.
	f.add("d")
	f.members["d"].shows("/metrics", fmt.Sprintf("\naxle_check_targets{check=\"hello\"} %d\n", f.targets))

	f.etcd.StartEmpty()
	f.allShow("/metrics", "\naxle_cluster_connected 1\n", "\naxle_cluster_members 4\n")
	for target, owner := range f.settlesWithGapsOf(2*f.period, "etcd came back empty", "a", "b", "c", "d") {
		if owner != "d" && owner != before[target] {
			t.Errorf("%v moved from %s to %s", target, before[target], owner)
		}
	}
	for _, p := range f.members {
		lacks(t, p.stderr.String()+fetch(p.url+"/config")+fetch(p.url+"/fleet"), "sesame")
	}
}

// An alert is one of Prometheus's, as its API gives it.
type alert struct {
	Labels   map[string]string
	State    string
	ActiveAt time.Time
}

func oneAlertOutlivesItsMember(t *testing.T, size fleetSize) {
	program, address := testserver.Program(t, "prometheus"), testserver.ClosedAddr(t)
	file := newFile(t, "axle.yml", fmt.Sprintf("modules: {tcp: {prober: tcp}}\nchecks: [{module: tcp, every: 500ms, targets: ['%s']}]", testserver.ClosedAddr(t)))
	args := []string{file, "--cluster.etcd=" + testserver.Etcd(t, testserver.EtcdOptions{}).URLs()[0], "--cluster.ttl=" + size.ttl.String()}
	owner, other := start(t, args...), start(t, args...)
	polls := func(p *process) bool { return strings.Contains(fetch(p.url+"/metrics"), "\naxle_check_up{") }
	other.shows("/metrics", "\naxle_cluster_members 2\n")
	other.await("one owner", func() bool { return polls(owner) != polls(other) })
	if polls(other) {
		owner, other = other, owner
	}

	shipped, err := os.ReadFile("../../deploy/alerts.yml")
	if err != nil {
		t.Fatal(err)
	}
	testserver.Command(t, address, program, "--web.listen-address="+address, "--storage.tsdb.path=data", "--config.file="+newFile(t, "prometheus.yml", fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 250ms}
rule_files: [%q]
scrape_configs:
  - job_name: axle
    honor_labels: true
    http_sd_configs: [{url: '%s/api/v1/members', refresh_interval: 1s}, {url: '%s/api/v1/members', refresh_interval: 1s}]
`, newFile(t, "alerts.yml", strings.ReplaceAll(string(shipped), "for: 1m", "for: 1s")), owner.url, other.url)))
	checksDown := func() (found []alert) {
		var answer struct{ Data struct{ Alerts []alert } }
		_ = json.Unmarshal([]byte(fetch("http://"+address+"/api/v1/alerts")), &answer) // no answer holds no alert
		for _, a := range answer.Data.Alerts {
			if a.Labels["alertname"] == "CheckDown" {
				found = append(found, a)
			}
		}
		return found
	}
	var first []alert
	other.await("the alert", func() bool {
		first = checksDown()
		return len(first) > 0 && first[0].State == "firing"
	})

	owner.signal(syscall.SIGKILL)
	query := fmt.Sprintf(`count_over_time(axle_check_up{instance=%q}[1m]) > bool 3`, strings.TrimPrefix(other.url, "http://"))
	other.await("the new owner's samples", func() bool {
		if now := checksDown(); len(now) != 1 || now[0].State != "firing" || !now[0].ActiveAt.Equal(first[0].ActiveAt) {
			t.Fatalf("the alerts are %+v, and were %+v", now, first)
		}
		time.Sleep(100 * time.Millisecond)
		return strings.Contains(fetch("http://"+address+"/api/v1/query?query="+url.QueryEscape(query)), `,"1"]`)
	})
}
