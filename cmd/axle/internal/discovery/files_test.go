package discovery

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// An openJudge lets every target be probed.
type openJudge struct{}

func (openJudge) Refusal(Target, bool) string { return "" }
func (openJudge) AddressFault(Target) error   { return nil }

func openCheck() *Check {
	return &Check{Name: "test", Rules: Rules{Reserved: probe.CheckLabels, Judge: openJudge{}}}
}

// A directory holds target files, and the source that follows them.
type directory struct {
	t      *testing.T
	path   string
	source *pattern
}

func newDirectory(t *testing.T, namesAndTexts ...string) *directory {
	d := &directory{t: t, path: filepath.Join(t.TempDir(), "sd")}
	d.must(os.Mkdir(d.path, 0o700))
	for pair := range slices.Chunk(namesAndTexts, 2) {
		d.write(pair[0], pair[1])
	}
	d.source = &pattern{check: openCheck(), text: filepath.Join(d.path, "*.json")}
	d.source.load(&Loading{Report: new(setting.Report)})
	return d
}

func (d *directory) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *directory) write(name, text string) {
	d.must(os.WriteFile(filepath.Join(d.path, name), []byte(text), 0o600))
}

// gives expects an update. Targets of "kept" stand for an update that leaves the last ones.
func (d *directory) gives(targets, problem string) {
	d.t.Helper()
	u, changed := d.source.refresh()
	got := describe(u.Targets)
	if u.Err != nil && !u.Partial {
		got = "kept"
	}
	if !changed || got != targets || (u.Err == nil) != (problem == "") || !strings.Contains(fmt.Sprint(u.Err), problem) {
		d.t.Fatalf("got %q and %v (changed: %v), want %q and %q", got, u.Err, changed, targets, problem)
	}
	if u, changed := d.source.refresh(); changed {
		d.t.Fatalf("without a change it gave %+v", u)
	}
}

func groupWith(address string) string { return fmt.Sprintf(`[{"targets": [%q]}]`, address) }

func TestBrokenFileFreezesOnlyItself(t *testing.T) {
	d := newDirectory(t, "1.json", groupWith("a:1"), "2.json", groupWith("b:1"))
	d.write("1.json", "[\n{\"target\": [\"c:1\"]}]")
	d.gives("a:1; b:1", `1.json:2: unknown key "target"`)
	d.write("2.json", groupWith("b:22"))
	d.gives("a:1; b:22", "1.json:2")
	d.write("3.json", "[")
	d.gives("a:1; b:22", "3.json:1")
	d.must(os.Remove(filepath.Join(d.path, "3.json")))
	d.write("1.json", groupWith("c:1"))
	d.gives("c:1; b:22", "")
	d.must(os.Remove(filepath.Join(d.path, "1.json")))
	d.gives("b:22", "")
}

func TestDirectoryThatCannotBeReadKeepsItsTargets(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows takes a file in place of a directory for a path that does not exist")
	}
	d := newDirectory(t, "1.json", groupWith("a:1"))
	d.must(os.Rename(d.path, d.path+".away"))
	d.must(os.WriteFile(d.path, nil, 0o600)) // stops root too, as permissions would not
	d.gives("kept", "not a directory")
	d.must(os.Remove(d.path))
	d.must(os.Rename(d.path+".away", d.path))
	d.gives("a:1", "")
	d.must(os.RemoveAll(d.path))
	d.gives("", "")
}

func TestTargetsStopSoonAfterTheLimit(t *testing.T) {
	list := newLocalList(openCheck(), &Loading{Report: new(setting.Report)}, "more.yml")
	list.targets = make([]Target, MaxTargets-1)
	list.add(setting.Addresses{{Text: "a"}, {Text: "b"}, {Text: "c"}}, new(Group), 0)
	if len(list.targets) != MaxTargets+1 {
		t.Fatalf("kept %d targets", len(list.targets))
	}
}

// The parser's tree is what took the memory, so the largest piece is what counts.
func TestLargeFileIsParsedInSmallPieces(t *testing.T) {
	for name, text := range map[string]string{
		"JSON":          "[" + strings.Repeat(`{"targets": ["a:1"], "labels": {"rack": "7"}},`, 20_000) + "{}]",
		"YAML":          "# targets\n---\n" + strings.Repeat("- targets:\n  - a:1\n  labels: {rack: 7}\n", 20_000),
		"indented YAML": strings.Repeat("  - targets:\r\n      - a:1\r\n", 20_000),
	} {
		pieces := 0
		for _, piece := range piecesOf([]byte(text)) {
			pieces++
			if len(piece) > 2*pieceSize {
				t.Errorf("%s has a piece of %d bytes", name, len(piece))
			}
		}
		if groups, ok := decodeInPieces(new(setting.Report), "t", []byte(text)); !ok || len(groups) < 20_000 {
			t.Errorf("%s gave %d groups in %d pieces", name, len(groups), pieces)
		}
	}
}

func TestFileMeansTheSameInPiecesAsWhole(t *testing.T) {
	long := strings.Repeat("x", pieceSize)
	yamlItems := []string{
		"- targets: [a:1]\n", "- targets:\n  - b:1\n  - ''\n  labels:\n    __x: y\n", "- targets: &both [c:1]\n", "- targets: *both\n",
		"- labels: {a: \"one\n- two\"}\n", "- labels:\n    a: |\n      - text\n", "-\n  targets: [d:1]\n", "---\n", "- 7\n", "key: value\n",
		"# " + long + "\n", "- labels: {a: '" + long + "\n- b'}\n", "- targets: [e:1] # " + long + "\n",
	}
	jsonItems := []string{`{"Targets": ["a:1", ""]}`, "{\n\"labels\": {\"a\": 1}}", "null", `{"other": 1}`, `{"labels": {"a": "` + long + `"}}`, "\r\n{\"targets\": [\"" + long + "\"]}"}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(yamlItems), 4, 8).Draw(t, "YAML"), "")
		if rapid.Bool().Draw(t, "as JSON") {
			text = "\n[" + strings.Join(rapid.SliceOfN(rapid.SampledFrom(jsonItems), 4, 8).Draw(t, "JSON"), ",\n") + "]"
		}
		var inPieces, whole setting.Report
		got, ok := decodeInPieces(&inPieces, "t", []byte(text))
		if !ok {
			return
		}
		var want groupList
		setting.Decode(&whole, "t", []byte(text), &want, "a target file")
		want.shareLabels(recent[string, *Group]{})
		same := func(a, b writtenGroup) bool {
			return slices.Equal(a.Targets, b.Targets) && a.labelsLine == b.labelsLine && a.group.equal(b.group)
		}
		if !slices.EqualFunc(got, want, same) || fmt.Sprint(inPieces.Errors(), inPieces.Warnings()) != fmt.Sprint(whole.Errors(), whole.Warnings()) {
			t.Fatalf("in pieces: %.200v %v\nwhole: %.200v %v %v", got, inPieces.Warnings(), want, whole.Errors(), whole.Warnings())
		}
	})
}

func FuzzTargetFile(f *testing.F) {
	f.Add([]byte(`[{"targets": ["b:1", "c:1"], "labels": {"room": "é", "target": "x"}}]`))
	f.Add([]byte("- targets:\n    - d:1\n  labels:\n    rack: 007\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		for range piecesOf(text) { // must end, and not panic
		}
		for _, target := range parseTargetFile(openCheck(), &Loading{Report: new(setting.Report)}, "targets.yml", text) {
			for _, l := range target.Labels {
				if probe.LabelNameFault(l.Name) != "" || l.Name == "target" || l.Value == "" {
					t.Errorf("target %q has label %+v", target.Address, l)
				}
			}
		}
	})
}
