package config

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/discovery"
	"github.com/axle/axle/cmd/axle/internal/probers"
)

func describe(targets []discovery.Target) string {
	var out []string
	for _, target := range targets {
		text := target.Address
		for _, l := range target.Labels {
			text += " " + l.Name + "=" + l.Value
		}
		out = append(out, text)
	}
	return strings.Join(out, "; ")
}

func TestTargetFilesAddTargetsWithTheirLabels(t *testing.T) {
	path := folder(t, "axle.yml", `
modules: {m: {prober: tcp}}
checks: [{module: m, targets: ['a:1'], target_files: ['*.json', more.yml], labels: {team: x, site: y}}]`,
		"one.json", `[{"targets": ["b:1", "a:1"],
			"labels": {"team": "z", "site": "", "rack": 7, "target": "t", "__meta": "m"}}]`,
		".editor.json", "half a file",
		"more.yml", "- targets:\n  - no-port\n  - ''\n")
	c, err := Load(path, probers.Table)
	if err != nil {
		t.Fatal(err)
	}
	check := c.Checks[0]
	if got, want := describe(check.Targets), "a:1 site=y team=x; b:1 exported_target=t rack=7 team=z; no-port site=y team=x"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	wantProblems(t, c.Warnings, `1: already has target "a:1"`, `2: "__meta" is left out`, `2: becomes "exported_target"`,
		`2: must be host:port`, `3: empty target`)
}

func TestJSONTargetFileIsReadAsPrometheusReadsIt(t *testing.T) {
	const text = `[{"Targets": ["a:1"], "Labels": {"Rack": "1", "site": "old", "site": "new"}}]`
	load := func(name, text string) (*Config, error) {
		return Load(folder(t, "axle.yml", "modules: {m: {prober: tcp}}\nchecks: [{module: m, target_files: ["+name+"]}]", name, text), probers.Table)
	}
	c, err := load("t.json", text)
	if err != nil {
		t.Fatal(err)
	}
	if got := describe(c.Checks[0].Targets); got != "a:1 Rack=1 site=new" {
		t.Errorf("got %s", got)
	}
	_, err = load("t.yml", "# YAML\n"+text)
	wantProblems(t, err, `2: did you mean "labels"?`, `2: did you mean "targets"?`)
}

func TestProblemsAreBounded(t *testing.T) {
	c := parse(t, "modules: {m: {prober: unix}}\nchecks:\n- module: m\n  targets:\n"+strings.Repeat("  - a\n", 1001))
	if last := c.Warnings[len(c.Warnings)-1]; len(c.Warnings) != 500+1 || last.Message != "and 500 more" {
		t.Errorf("%d warnings, the last %v", len(c.Warnings), last)
	}
}

func BenchmarkLoadTargetFile(b *testing.B) {
	for _, n := range []int{10_000, 100_000, discovery.MaxTargets} {
		var list strings.Builder
		for i := range n {
			fmt.Fprintf(&list, ",\n\"10.%d.%d.%d:6379\"", i>>16, i>>8&255, i&255)
		}
		for _, name := range []string{"t.json", "t.yml"} {
			b.Run(name+"/"+strconv.Itoa(n), func(b *testing.B) {
				comment := map[string]string{"t.yml": "# not JSON\n"}[name]
				path := folder(b, "axle.yml", "modules: {m: {prober: tcp}}\nchecks: [{module: m, target_files: ["+name+"]}]",
					name, comment+`[{"targets": [`+list.String()[1:]+`]}]`)
				for b.Loop() {
					if c, err := Load(path, probers.Table); err != nil || len(c.Checks[0].Targets) != n {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
