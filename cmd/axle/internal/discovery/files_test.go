package discovery

import (
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/unix"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

func TestTargetsStopAtTheLimit(t *testing.T) {
	var r setting.Report
	files := &Files{Kind: unix.New()}
	s := targetSet{check: files, report: &r, seen: map[string]struct{}{}, targets: make([]Target, MaxTargets-1)}
	s.add("more.yml", setting.Addresses{{Text: "a"}, {Text: "b"}, {Text: "c"}}, nil)
	if len(s.targets) != MaxTargets+1 {
		t.Fatalf("kept %d targets", len(s.targets))
	}
	if files.Count(&r, MaxTargets); r.Errors() != nil {
		t.Errorf("a million targets were refused")
	}
	if files.Count(&r, len(s.targets)); !strings.Contains(r.Errors().Error(), "more than 1000000 targets") {
		t.Errorf("got %v", r.Errors())
	}
}

func FuzzTargetFile(f *testing.F) {
	f.Add([]byte(`[{"targets": ["b:1", "c:1"], "labels": {"room": "é", "target": "x"}}]`))
	f.Add([]byte("- targets:\n    - d:1\n  labels:\n    rack: 007\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		s := targetSet{check: &Files{Kind: unix.New(), Reserved: probe.CheckLabels}, report: new(setting.Report), seen: map[string]struct{}{}}
		s.addFile("targets.yml", text)
		for _, target := range s.targets {
			for _, l := range target.Labels {
				if probe.LabelNameFault(l.Name) != "" || l.Name == "target" || l.Value == "" {
					t.Errorf("target %q has label %+v", target.Address, l)
				}
			}
		}
	})
}
