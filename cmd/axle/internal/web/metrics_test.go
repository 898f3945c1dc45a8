package web

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/store"
	"github.com/axle/axle/internal/testserver"
)

// mixed has targets that pass and fail, with several probers and awkward text.
func mixed(t *testing.T) (r *rig, good, bad string) {
	good, bad = saying(t, `+OK "a\b" {x}`), testserver.ClosedAddr(t)
	return newRig(t, fmt.Sprintf(`
modules:
  banner:
    prober: tcp
    tcp: {query_response: [{expect: '^\+OK (.*)', labels: [{name: banner, value: '${1}'}]}]}
  http_2xx: {prober: http}
  depth: {prober: file, file: {metric: queue_depth}}
checks:
  - {name: "mail \"1\"", module: banner, targets: ['%s', '%s'], labels: {team: "a\nb"}}
  - {module: http_2xx, targets: ['%[2]s']}
  - {module: depth, targets: ['%s'], target_files: ['%s']}
`, good, bad, writeFile(t, "number", "42\n"), writeFile(t, "none.json", "[]"))).polled(), good, bad
}

func TestMetricsGiveEachTargetsLatestSamples(t *testing.T) {
	r, good, bad := mixed(t)
	series := func(address string) string { return `{check="mail \"1\"",target="` + address + `",team="a\nb"` }
	has(t, r.get("/metrics", http.StatusOK),
		"\nprobe_success"+series(good)+"} 1\n", "\nprobe_success"+series(bad)+"} 0\n",
		"\naxle_check_up"+series(good)+"} 1\n", "\naxle_check_up"+series(bad)+"} 0\n",
		"\nprobe_expect_info"+series(good)+`,banner="\"a\\b\" {x}"} 1`,
		"\nprobe_failure_info"+series(bad)+`,reason="refused"`,
		"\naxle_check_runs_total"+series(bad)+`,result="failure"} 1`,
		"\naxle_check_runs_total"+series(bad)+`,result="success"} 0`,
		"\nqueue_depth{check=\"depth\"", "\ngo_goroutines ",
	)
}

func TestEachMetricIsWrittenInOnePiece(t *testing.T) {
	r, _, _ := mixed(t)
	current, seen := "", map[string]bool{}
	for line := range strings.Lines(r.get("/metrics", http.StatusOK)) {
		fields := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '{' })
		switch {
		case strings.HasPrefix(line, "# TYPE"):
			current = fields[2]
			if seen[current] {
				t.Errorf("%s has two headers", current)
			}
			seen[current] = true
		case fields[0] != "#" && !slices.Contains([]string{current, current + "_bucket", current + "_sum", current + "_count"}, fields[0]):
			t.Errorf("under %s stands %s", current, line)
		}
	}
}

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	r, good, bad := mixed(t)
	for _, path := range []string{"/metrics", "/probe?module=banner&target=" + good, "/probe?target=" + bad} {
		cmd := exec.Command(testserver.Program(t, "promtool"), "check", "metrics")
		cmd.Stdin = strings.NewReader(r.get(path, http.StatusOK))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", path, err, out)
		}
	}
}

func TestOwnMetricNamesAreKeptForGood(t *testing.T) {
	r, _, _ := mixed(t)
	r.handler = New(Options{Engine: r.engine, StoreStatus: func() store.Status { return store.Status{Path: "health.db"} }})
	var got []string
	for _, m := range regexp.MustCompile(`(?m)^# TYPE ((?:axle|blackbox)_.*)`).FindAllStringSubmatch(r.get("/metrics", http.StatusOK), -1) {
		got = append(got, m[1])
	}
	slices.Sort(got)
	const want = `axle_build_info gauge
axle_check_changes_total counter
axle_check_down_since_timestamp_seconds gauge
axle_check_duration_seconds histogram
axle_check_last_run_timestamp_seconds gauge
axle_check_listed_targets gauge
axle_check_runs_total counter
axle_check_targets gauge
axle_check_up gauge
axle_config_last_reload_success_timestamp_seconds gauge
axle_config_last_reload_successful gauge
axle_log_lines_lost_total counter
axle_probes_in_flight gauge
axle_probes_in_flight_limit gauge
axle_probes_skipped_total counter
axle_scheduler_accuracy_ratio gauge
axle_scheduler_evictions_total counter
axle_scheduler_lateness_seconds gauge
axle_scheduler_missed_runs_total counter
axle_storage_damaged_files gauge
axle_storage_errors gauge
axle_target_file_errors gauge
blackbox_exporter_config_last_reload_success_timestamp_seconds gauge
blackbox_exporter_config_last_reload_successful gauge
blackbox_module_unknown_total counter`
	if text := strings.Join(got, "\n"); text != want {
		t.Errorf("the poller's own metrics are:\n%s", text)
	}
	reference, err := os.ReadFile("../../../../docs/poller/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, metric := range got {
		if name, _, _ := strings.Cut(metric, " "); !strings.Contains(string(reference), "`"+name) {
			t.Errorf("the reference lacks %s", name)
		}
	}
}

func TestMetricsAreCompressedOnlyOnRequest(t *testing.T) {
	r := newRig(t, greeting)
	for _, accepted := range []string{"", "identity", "gzip;q=0", "br, gzip; q=0.0"} {
		has(t, r.get("/metrics", http.StatusOK, "Accept-Encoding", accepted), "axle_build_info")
	}
	for _, accepted := range []string{"gzip", "zstd, gzip;q=0.5"} {
		zipped, err := gzip.NewReader(r.do(http.MethodGet, "/metrics", "Accept-Encoding", accepted).Body)
		if err != nil {
			t.Fatal(err)
		}
		text, err := io.ReadAll(zipped)
		if err != nil {
			t.Fatal(err)
		}
		has(t, string(text), "axle_build_info")
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

// crowd has n targets on closed ports, and then one that is up.
func crowd(t *testing.T, n int) *rig {
	port, text := testserver.ClosedAddr(t), greeting+"checks:\n"
	text += fmt.Sprintf("  - {name: Healthy, module: greeting, targets: ['%s'], labels: {rack: B7}}\n", saying(t, "+OK"))
	for i := range n {
		text += fmt.Sprintf("  - {name: closed%d., module: greeting, targets: ['%s']}\n", i, port)
	}
	return newRig(t, text).polled()
}

func TestScrapeStreamsAndDoesNotAllocateForEachTarget(t *testing.T) {
	const targets = 1000
	entries, largest, writes := slices.Collect(crowd(t, targets).engine.Table().All()), 0, 0
	out := writerFunc(func(b []byte) (int, error) {
		largest = max(largest, len(b))
		return len(b), nil
	})
	if n := testing.AllocsPerRun(2, func() { _ = writeTargets(out, entries) }); n > targets/4 {
		t.Errorf("%v allocations for %d targets", n, targets)
	}
	if largest < 64<<10 || largest > 65<<10 {
		t.Errorf("the largest write was %d bytes", largest)
	}

	err := writeTargets(writerFunc(func([]byte) (int, error) {
		writes++
		return 0, errors.New("gone")
	}), entries)
	if writes != 1 || err == nil {
		t.Errorf("%d writes to a scraper that had gone, and then %v", writes, err)
	}
}

func TestMetricsServeAPart(t *testing.T) {
	r, good, bad := mixed(t)
	const own, mail, web = "axle_build_info", `probe_success{check="mail`, `probe_success{check="http_2xx"`
	for query, want := range map[string][3]int{
		"": {1, 2, 1}, "check=": {1, 0, 0}, "check=http_2xx": {0, 0, 1}, "check=&check=http_2xx": {1, 0, 1}, "target=" + bad: {0, 1, 1},
		"target=" + bad + "&target=" + good + "&target=" + good: {0, 2, 1}, "check=http_2xx&target=" + bad: {0, 0, 1},
	} {
		text := r.get("/metrics?"+query, http.StatusOK)
		if got := [3]int{strings.Count(text, "\n"+own), strings.Count(text, mail), strings.Count(text, web)}; got != want {
			t.Errorf("%s gave %v, want %v", query, got, want)
		}
	}
	has(t, r.get("/metrics?check=mail", http.StatusNotFound), `there is no check "mail"`)
	has(t, r.get("/metrics?check=http_2xx&target="+good, http.StatusNotFound), "there is no target")
}

func TestMetricsNeverShowPartOfTheTargetsForTheWhole(t *testing.T) {
	t.Parallel()
	address, answer := saying(t, "+OK"), make(chan struct{})
	source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		<-answer
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `[{"targets": [%q]}]`, address)
	}))
	t.Cleanup(source.Close)
	r := newRig(t, greeting+fmt.Sprintf("checks: [{module: greeting, targets: ['%s'], http_sd_configs: [{url: '%s'}]}]", saying(t, "+OK"), source.URL))
	has(t, r.get("/metrics", http.StatusServiceUnavailable), "does not know all its targets")
	has(t, r.get("/metrics?check=", http.StatusOK), "axle_build_info")
	close(answer)
	has(t, r.polled().get("/metrics", http.StatusOK), address, `axle_check_listed_targets{check="greeting"} 2`)
}
