package main

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/axle/axle/internal/testserver"
)

func TestPrometheusScrapesWithTheShippedConfiguration(t *testing.T) {
	t.Parallel()
	prometheus, address := testserver.Program(t, "prometheus"), testserver.ClosedAddr(t)
	ssh := newGreeter(t, "SSH-2.0-test\r\n").address
	shipped := func(name string, pairs ...string) string {
		text, err := os.ReadFile(filepath.Join("../../deploy", name))
		if err != nil {
			t.Fatal(err)
		}
		return strings.NewReplacer(append(pairs, "127.0.0.1:22", ssh, "15s", "1s")...).Replace(string(text))
	}
	p := start(t, newFile(t, "axle.yml", shipped("axle.yml")))
	text := shipped("prometheus.yml", "127.0.0.1:9115", strings.TrimPrefix(p.url, "http://"), "alerts.yml", newFile(t, "alerts.yml", shipped("alerts.yml")))
	const tracking = "    track_timestamps_staleness: true\n"
	has(t, text, tracking)
	if version, _ := exec.Command(prometheus, "--version").CombinedOutput(); regexp.MustCompile(`version 2\.([0-3]?\d|4[0-7])\.`).Match(version) {
		text = strings.Replace(text, tracking, "", 1) // as the file's comment says
	}
	file := newFile(t, "prometheus.yml", text)
	testserver.Command(t, address, prometheus, "--config.file="+file, "--web.listen-address="+address, "--storage.tsdb.path=data")

	for _, query := range []string{
		`probe_success{job="axle",check="ssh",target="` + ssh + `"}`, `probe_success{job="axle_probe",instance="` + ssh + `"}`,
		`axle_check_up`, `min(up)`,
	} {
		p.await(query, func() bool {
			return strings.Contains(fetch("http://"+address+"/api/v1/query?query="+url.QueryEscape(query)), `,"1"]`)
		})
	}
	has(t, fetch("http://"+address+"/api/v1/rules"), "CheckDown")
}

func TestShippedAlertsPassTheirTests(t *testing.T) {
	t.Parallel()
	cmd := exec.Command(testserver.Program(t, "promtool"), "test", "rules", "alerts_test.yml", "alerts_fleet_test.yml")
	cmd.Dir = "../../deploy"
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestShippedUnitUsesValidCommandLines(t *testing.T) {
	unit, err := os.ReadFile("../../deploy/axle.service")
	if err != nil {
		t.Fatal(err)
	}
	has(t, string(unit), "\nStateDirectory=axle\n")
	lines := regexp.MustCompile(`(?m)^Exec\w+=\S+/axle (.*)`).FindAllStringSubmatch(string(unit), -1)
	if len(lines) != 2 {
		t.Fatalf("the unit runs axle in %d places", len(lines))
	}
	for _, line := range lines {
		if f := newFlags(); f.parse(strings.Fields(line[1])) != nil || f.file != "/etc/axle/axle.yml" {
			t.Errorf("%s does not name the configuration", line[0])
		}
	}
}
