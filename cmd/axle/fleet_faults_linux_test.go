package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle/internal/testserver"
)

func listsDiffer(t *testing.T, size fleetSize) {
	const refresh = 500 * time.Millisecond
	f := newFleet(t, size, testserver.EtcdOptions{})
	var shownToC atomic.Int64
	shownToC.Store(int64(size.targets))
	source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		groups := []map[string][]string{{"targets": f.addresses}}
		if n := shownToC.Load(); r.Header.Get("Member") == "c" && n == 0 {
			groups = groups[:0]
		} else if r.Header.Get("Member") == "c" {
			groups[0]["targets"] = f.addresses[:n]
		}
		_ = json.NewEncoder(w).Encode(groups) // the member has gone
	}))
	t.Cleanup(source.Close)
	f.source = fmt.Sprintf("http_sd_configs: [{url: '%s', refresh_interval: %v, http_headers: {Member: {files: [name]}}}]", source.URL, refresh)
	f.add("a", "b", "c")
	f.settle("a", "b", "c")

	bound := f.ttl + 2*f.period + 3*refresh
	shownToC.Store(int64(size.targets / 2))
	f.keepsGapsWithin(bound, "a header selects half of the targets", f.passPeriod)
	shownToC.Store(0)
	f.keepsGapsWithin(bound, "a source answers []", f.passPeriod)
	f.members["a"].shows("/metrics", "\naxle_cluster_member_unshared_checks{member=\"c\"} 1\n", "\naxle_cluster_member_unshared_checks{member=\"b\"} 0\n")
}

func memberLacksASecret(t *testing.T, size fleetSize) {
	f := newFleet(t, size, testserver.EtcdOptions{})
	f.add("a", "b", "c")
	f.settle("a", "b", "c")

	d := f.command("d")
	for _, name := range []string{"c", "d"} {
		if err := os.Remove(f.secrets[name]); err != nil {
			t.Fatal(err)
		}
	}
	f.members["d"] = launch(t, d).listening()
	f.keepsGapsWithin(f.ttl+2*f.period, "one member has lost a secret and one never had it", f.passPeriod)
	f.members["a"].shows("/metrics", "\naxle_cluster_member_unproven_checks{member=\"c\"} 1\n", "\naxle_cluster_member_unproven_checks{member=\"d\"} 1\n")

	replace(t, f.secrets["c"], "c")
	f.settlesWithGapsOf(2*f.period, "the secret came back", "a", "b", "c")
}

func crashLoop(t *testing.T, size fleetSize) {
	testserver.Slow(t)
	size.period, size.ttl = 15*time.Second, 10*time.Second
	f := newFleet(t, size, testserver.EtcdOptions{})
	f.add("a", "b")
	f.keepsGapsWithin(f.ttl+2*f.period, "a member is killed 1s after each start", func() {
		f.add("c")
		time.Sleep(time.Second)
		f.members["c"].signal(syscall.SIGKILL)
		time.Sleep(5 * time.Second)
	})
}

func etcdIsWiped(t *testing.T, size fleetSize) {
	testserver.Slow(t)
	size.ttl = 30 * time.Second // so that only the watch brings news in time
	f := newFleet(t, size, testserver.EtcdOptions{})
	ask := func(method, request string) string {
		response, err := client.Post(f.etcd.URLs()[0]+"/v3/kv/"+method, "application/json", strings.NewReader(request))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		var answer struct{ Count string }
		_ = json.NewDecoder(response.Body).Decode(&answer) // an error counts nothing
		return answer.Count
	}
	for range 200 { // The new etcd will not catch up with these revisions.
		ask("put", `{"key": "AA=="}`)
	}
	f.add("a", "b", "c")
	f.settle("a", "b", "c")
	f.etcd.StartEmpty()
	f.members["a"].await("three records", func() bool { return ask("range", `{"key": "AA==", "range_end": "AA==", "count_only": true}`) == "3" })
	f.settlesWithGapsOf(2*f.period, "the wipe", "a", "b", "c")
	f.members["c"].signal(syscall.SIGTERM)
	f.settlesWithGapsOf(2*f.period+f.period/10, "SIGTERM", "a", "b")
}

func memberDiesWithEtcdsLeader(t *testing.T, size fleetSize) {
	testserver.Slow(t)
	size.period, size.ttl = time.Second, 10*time.Second
	f := newFleet(t, size, testserver.EtcdOptions{Members: 3})
	f.add("a", "b", "c")
	f.settle("a", "b", "c")
	leader := f.etcd.Leader()
	f.members["c"].signal(syscall.SIGKILL)
	leader.Stop()
	f.settlesWithGapsOf(f.ttl+2*f.period, "both died", "a", "b")
}

// lastRelease builds the command of the last release, from the repository's history.
func lastRelease(t *testing.T) string {
	const commit = "d9437ad"
	dir := t.TempDir()
	archive := exec.Command(testserver.Program(t, "git"), "-C", "../..", "archive", "--output", filepath.Join(dir, "release.tar"), commit)
	if out, err := archive.CombinedOutput(); err != nil && os.Getenv("CI") != "true" {
		t.Skipf("this copy lacks the history: %v: %s", err, out)
	}
	build := exec.Command("sh", "-c", "tar xf release.tar && GOWORK=off go build -o release ./cmd/axle")
	build.Dir = dir
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("cannot build %s, which needs a clone with its history: %v\n%s", commit, err, out)
	}
	return filepath.Join(dir, "release")
}

func rollOutFromTheLastRelease(t *testing.T, size fleetSize) {
	testserver.Slow(t)
	release, names := lastRelease(t), []string{"a", "b", "c"}
	f := newFleet(t, size, testserver.EtcdOptions{})
	present := f.program
	f.program = release
	f.add(names...)
	f.program = present
	f.settle(names...)
	for _, name := range names {
		f.members[name].signal(syscall.SIGTERM)
		f.members[name].exits(0)
		f.add(name)
		f.allShow("/metrics", "\naxle_cluster_members 3\n", "\naxle_cluster_records_skipped 0\n")
		f.keepsGapsWithin(2*f.period+f.period/10, name+" is the latest to run this release", f.passPeriod)
		f.members[name].shows("/fleet", fmt.Sprintf(`<b id="targets">%d</b>`, f.targets))
	}
	f.settlesWithGapsOf(2*f.period, "the roll-out", names...)
}
