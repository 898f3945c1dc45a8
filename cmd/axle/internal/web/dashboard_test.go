package web

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
)

var (
	checkOfRow = regexp.MustCompile(`</a><small>(\S+) · `)
	nextLink   = regexp.MustCompile(`rel="next" href="\.([^"]*)"`)
)

func checksOn(page string) (names []string) {
	for _, m := range checkOfRow.FindAllStringSubmatch(page, -1) {
		names = append(names, m[1])
	}
	return names
}

func TestPagesListEveryTargetOnceWithTheFailingFirst(t *testing.T) {
	r := crowd(t, 2*pageSize+9)
	var names []string
	for path := "/"; ; {
		page := r.get(path, http.StatusOK)
		names = append(names, checksOn(page)...)
		next := nextLink.FindStringSubmatch(page)
		if next == nil {
			has(t, page, "101–110 of 110", "<title>109 down · axle</title>")
			break
		}
		path = html.UnescapeString(next[1])
	}
	if len(names) != 110 || names[109] != "Healthy" {
		t.Fatalf("the pages list %v", names)
	}
	for i, name := range names[:109] {
		if name != fmt.Sprintf("closed%d.", i) {
			t.Fatalf("the pages list %v", names)
		}
	}
	for query, want := range map[string]int{
		"page=99999999999999999999": 10, "page=-1": 50, "page=x": 50, "show=up": 1, "show=unknown": 0, "show=odd": 50,
		"q=healthy": 1, "q=RACK%3Db7": 1, "q=refused+closed10": 10, "q=refused+healthy": 0, "q=greeting&show=down&page=3": 9,
	} {
		if got := checksOn(r.get("/?"+query, http.StatusOK)); len(got) != want {
			t.Errorf("%s lists %d targets, want %d", query, len(got), want)
		}
	}
}

func TestTargetsOfProbeAreOnTheDashboardButNotInTheMetrics(t *testing.T) {
	r, address := newRig(t, greeting), saying(t, "-ERR busy")
	has(t, r.get("/", http.StatusOK), "No targets yet")
	r.get("/probe?module=greeting&target="+address, http.StatusOK)
	has(t, r.get("/", http.StatusOK), address, "rejected at step 1")
	has(t, r.get("/target?module=greeting&target="+address, http.StatusOK), "&lt; -ERR busy")
	lacks(t, r.get("/metrics", http.StatusOK), address)
	has(t, r.get("/target?check=greeting&target="+address, http.StatusNotFound), "no such target")
}

func TestWhatATargetSaysStaysText(t *testing.T) {
	address := saying(t, `-ERR "><script>alert(1)</script>`+"\x1b[2J\u202e\xff")
	r := newRig(t, greeting+fmt.Sprintf("checks: [{name: <i>, module: greeting, targets: ['%s'], labels: {x: <u>}}]", address)).polled()
	for _, path := range []string{"/", "/?q=%3Ci%3E", "/target?check=%3Ci%3E&target=" + address} {
		response := r.do(http.MethodGet, path)
		has(t, response.Header().Get("Content-Security-Policy"), "default-src 'none'")
		has(t, response.Body.String(), "&lt;script&gt;alert(1)")
		lacks(t, response.Body.String(), "<script>alert", "<i>", "<u>", "\x1b", "\u202e", "\xff")
	}
}

func TestTargetPageShowsReadingsWithUnits(t *testing.T) {
	bmc := httptest.NewServer(fakebmc.New(fakebmc.Options{}))
	t.Cleanup(bmc.Close)
	r := newRig(t, fmt.Sprintf("modules: {bmc: {prober: redfish}}\nchecks: [{module: bmc, targets: ['%s']}]", bmc.URL)).polled()
	has(t, r.get("/target?check=bmc&target="+bmc.URL, http.StatusOK), " °C<", " rpm<", "40 %<", `<span class="pill up">ok`)
}

func TestReadingsOfOneSensorShareALineAndFaultsComeFirst(t *testing.T) {
	sample := func(metric, name string, value float64) probe.Sample {
		return probe.Sample{Desc: &probe.Desc{Name: metric}, Labels: []probe.Label{{Name: "sensor", Value: name}}, Value: value}
	}
	got := ""
	for _, r := range readingsOf([]probe.Sample{
		sample(sensor.Power, "PSU1", 270), sample(sensor.Voltage, "PSU1", 230), sample(sensor.Healthy, "PSU1", 1),
		sample(sensor.Healthy, "PSU2", 0), sample("depth", "x", 1500000), sample("sensor_power_upper_critical_watts", "PSU1", 300),
	}) {
		got += fmt.Sprint(*r)
	}
	if want := "{PSU2   [] [] false true false}{PSU1   [270 W 230 V] [upper limit 300 W] true false false}{depth sensor=x  [1,500,000] [] false false false}"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestFiguresReadWell(t *testing.T) {
	got := []string{countText(0), countText(999), countText(uint64(1234567))}
	for _, d := range []time.Duration{123 * time.Microsecond, 1260 * time.Microsecond, 9990 * time.Microsecond, 999900 * time.Microsecond} {
		got = append(got, durationText(d))
	}
	got = append(got, ageText(time.Now().Add(time.Hour)), ageText(time.Now().Add(-90*time.Minute)), ageText(time.Now().Add(-49*time.Hour)))
	if text, want := strings.Join(got, "|"), "0|999|1,234,567|0.12 ms|1.3 ms|10 ms|1.0 s|0s|1h 30m|2d 1h"; text != want {
		t.Errorf("got %s, want %s", text, want)
	}
}

func TestNumbersAreWrittenForPeople(t *testing.T) {
	for value, want := range map[float64]string{
		0: "0", 2.5e12: "2,500,000,000,000", -1234.56789: "-1,234.57", 0.1 + 0.2: "0.3", 999999.7: "1,000,000", 4e-5: "0.00004", 1e30: "1e+30",
	} {
		if got := numberText(value); got != want {
			t.Errorf("%v is written %s, want %s", value, got, want)
		}
	}
}

func TestRequestsForADisabledModuleShowOnTheDashboard(t *testing.T) {
	r := newRig(t, "modules: {lookup: {prober: dns, dns: {query_nam: a.test}}}")
	lacks(t, r.get("/", http.StatusOK), "is disabled")
	r.get("/probe?module=lookup&target=127.0.0.1", http.StatusBadRequest)
	has(t, r.get("/", http.StatusOK), "The module lookup is disabled", "has a mistake on line 1", "refused 1 request for it")
}
