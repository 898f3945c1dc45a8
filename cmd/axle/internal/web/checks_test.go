package web

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// rackModule reads sensors from the document that rack serves.
const rackModule = `
modules:
  rack:
    prober: json
    timeout: 50s
    json:
      values:
        - {metric: sensor_temperature_celsius, each: sensors, value: celsius, labels: {sensor: name}}
        - {metric: sensor_healthy, each: sensors, value: ok, labels: {sensor: name}}
`

func rack(t *testing.T) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"sensors": [{"name": "Inlet", "celsius": 36.5, "ok": 1}, {"name": "CPU", "celsius": 105, "ok": 0}]}`)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (r *rig) listed(query string) (page apiPage) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.get("/api/v1/targets?"+query, http.StatusOK)), &page); err != nil {
		r.t.Fatal(err)
	}
	return page
}

func TestConditionFailsTheRunAndLeavesTheProbesSamples(t *testing.T) {
	const celsius = "metric: sensor_temperature_celsius, "
	url := rack(t)
	for conditions, want := range map[string]string{
		"{" + celsius + "labels: {sensor: Inlet}, above: 35}":               `sensor_temperature_celsius{sensor="Inlet"} is 36.5, above 35`,
		"{" + celsius + "labels: {sensor: Inlet}, above: 36.5}":             "",
		"{" + celsius + "above: 100}":                                       `sensor_temperature_celsius{sensor="CPU"} is 105, above 100`,
		"{" + celsius + "above: 200, below: 40}":                            `sensor_temperature_celsius{sensor="Inlet"} is 36.5, below 40`,
		"{metric: nothing, below: 1, optional: true}, {sensor_fault: true}": "CPU is not healthy",
		"{metric: probe_http_status_code, above: 199}":                      "probe_http_status_code is 200, above 199",
		"{metric: probe_http_status_code, labels: {x: y}, above: 199}":      `the probe did not give probe_http_status_code{x="y"}`,
	} {
		r := newRig(t, rackModule+fmt.Sprintf("checks: [{module: rack, targets: ['%s'], fail_if: [%s]}]", url, conditions)).polled()
		run, up := r.listed("").Targets[0].LastRun, truth(want == "")
		if run.Message != want || run.Success != (want == "") || (run.Reason == "condition") == run.Success {
			t.Errorf("%s gave %+v, want %q", conditions, run, want)
		}
		series := `{check="rack",target="` + url + `"`
		metrics := r.get("/metrics", http.StatusOK)
		has(t, metrics, fmt.Sprint("axle_check_up", series, "} ", up), "probe_success"+series+"} 1", series+`,sensor="CPU"} 105`)
		lacks(t, metrics, "probe_failure_info")
	}
}

func TestOptionalConditionWithoutAValueShowsAndDoesNotHold(t *testing.T) {
	address := saying(t, "+OK")
	r := newRig(t, greeting+fmt.Sprintf(`checks: [{module: greeting, targets: ['%s'], fail_if: [
		{metric: depth, labels: {queue: a}, below: 1, optional: true}, {sensor_fault: true}, {certificate_expires_within: 14d}]}]`, address)).polled()
	target := r.listed("").Targets[0]
	if got := strings.Join(target.LastRun.Missing, "|"); target.Health != "up" || got != `depth{queue="a"}|the health of a sensor|a certificate's expiry` {
		t.Errorf("the target is %s, without %s", target.Health, got)
	}
	for _, path := range []string{"/", "/target?check=greeting&target=" + address} {
		has(t, r.get(path, http.StatusOK), "condition without a value", "the probe did not give depth{")
	}
}

func TestCheckSendsItsHostnameAndJudgesTheCertificate(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "example.com" || r.TLS.ServerName != "example.com" {
			w.WriteHeader(http.StatusMisdirectedRequest)
		}
	}))
	t.Cleanup(server.Close)
	ca := writeFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	expiry := server.Certificate().NotAfter
	days := int(time.Until(expiry).Hours() / 24)
	r := newRig(t, fmt.Sprintf(`
modules: {https: {prober: http, timeout: 50s, http: {tls_config: {ca_file: '%s'}}}}
checks:
  - {name: bare, module: https, targets: ['%[2]s']}
  - {name: early, module: https, targets: ['%[2]s'], hostname: example.com, fail_if: [{certificate_expires_within: %[3]dd}]}
  - {name: late, module: https, targets: ['%[2]s'], hostname: example.com, fail_if: [{certificate_expires_within: %[4]dd}]}
`, ca, server.URL, days-1, days+1)).polled()
	for check, want := range map[string]string{"bare": "status", "early": "", "late": "condition"} {
		run := r.listed("q=check%3D" + check).Targets[0].LastRun
		if run.Reason != want || want == "condition" && !strings.Contains(run.Message, expiry.Format(time.RFC3339)) {
			t.Errorf("%s gave %+v, want %q", check, run, want)
		}
	}
}

func TestAPIPagesThroughTheDashboardsList(t *testing.T) {
	r := crowd(t, 24)
	var checks []string
	for number := 1; number <= 4; number++ {
		page := r.listed(fmt.Sprint("limit=10&page=", number))
		if page.Total != 25 || page.Pages != 3 || page.Page != number {
			t.Errorf("page %d is %d of %d, of %d targets", number, page.Page, page.Pages, page.Total)
		}
		for _, target := range page.Targets {
			checks = append(checks, target.Check)
		}
	}
	if got, want := strings.Join(checks, " "), strings.Join(checksOn(r.get("/", http.StatusOK)), " "); got != want {
		t.Errorf("the API lists %s\nthe dashboard  %s", got, want)
	}
	if page := r.listed("show=up&q=rack%3Db7"); page.Total != 1 || page.Targets[0].Labels["rack"] != "B7" {
		t.Errorf("the filters gave %+v", page)
	}
	for query, want := range map[string]string{"page=0": "page must be", "limit=1001": "from 1 to 1000", "limit=x": `not "x"`, "show=red": "all, down, faults"} {
		has(t, r.get("/api/v1/targets?"+query, http.StatusBadRequest), want)
	}
}

func TestKeysOfTheAPIAreKeptForGood(t *testing.T) {
	r := newRig(t, rackModule+fmt.Sprintf("checks: [{module: rack, targets: ['%s'], fail_if: [{metric: x, above: 1}]}]", rack(t))).polled()
	text := r.get("/api/v1/targets?show=faults", http.StatusOK)
	for key := range strings.FieldsSeq(`total page pages targets check module target labels health since last_run time duration_seconds
		success reason step message faults device name conditions_without_value read last_day last_month availability up_seconds
		down_seconds unwatched_seconds history kind start ongoing`) {
		has(t, text, `"`+key+`":`)
	}
}

func TestRunNowIsAPostFromNoOtherSite(t *testing.T) {
	address := saying(t, "+OK")
	r := newRig(t, greeting+fmt.Sprintf("checks: [{module: greeting, targets: ['%s']}]", address)).polled()
	path := "/-/run?check=greeting&target=" + address
	r.get(path, http.StatusMethodNotAllowed)
	for _, c := range []struct {
		path, site string
		want       int
	}{{path, "cross-site", http.StatusForbidden}, {path + "0", "same-origin", http.StatusNotFound}, {path, "same-origin", http.StatusSeeOther}} {
		if code := r.do(http.MethodPost, c.path, "Sec-Fetch-Site", c.site).Code; code != c.want {
			t.Errorf("a %s post to %s gave %d, want %d", c.site, c.path, code, c.want)
		}
	}
	const twice = `axle_check_duration_seconds_count{check="greeting"} 2`
	for deadline := time.Now().Add(patience); !strings.Contains(r.get("/metrics", http.StatusOK), twice); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("no second run")
		}
	}
	has(t, r.get("/metrics", http.StatusOK), `axle_check_duration_seconds_bucket{check="greeting",le="60"} 2`)
}

func TestLabelInASearchIsExact(t *testing.T) {
	address := saying(t, "+OK")
	r := newRig(t, greeting+fmt.Sprintf(`checks:
  - {name: a, module: greeting, targets: ['%s'], labels: {rack: '1', site: New York}}
  - {name: ab, module: greeting, targets: ['%[1]s'], labels: {rack: '12', site: New York 2, old_rack: '1'}}
`, address)).polled()
	for query, want := range map[string]int{
		"rack%3D1": 1, "rack%3D": 2, "rack%3D2": 0, "york": 2, "site%3D%22new+york%22": 1, "check%3Da": 1, "module%3Dgreeting": 2, "passed": 2, "%22": 2,
		"rack+%3D+1": 1, "rack%3D+1+york": 1, "site+%3D%22new+york%22": 1, "rack%3D1+up": 1, "rack%3D1+DOWN": 0, "%22up%22": 0, "flapping": 0, "%3D": 2,
	} {
		if got := r.listed("q=" + query).Total; got != want {
			t.Errorf("%s finds %d, want %d", query, got, want)
		}
	}
}
